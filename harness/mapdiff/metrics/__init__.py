"""From a MatchTable to numbers: curves, metrics and AP backends."""
