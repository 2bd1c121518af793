"""Findings about the input."""
