"""Guarding a metric against a stored baseline."""
