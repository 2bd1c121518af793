"""From a Dataset and a Protocol to a MatchTable."""
