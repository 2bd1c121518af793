"""Watching a metric: baselines, checks of metric code, and evaluation in pieces."""
