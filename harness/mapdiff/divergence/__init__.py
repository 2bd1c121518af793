"""Where evaluators disagree: small scenes, a search through them, and fingerprints."""
