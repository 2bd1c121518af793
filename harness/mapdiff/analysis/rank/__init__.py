"""Models in order, with intervals."""
