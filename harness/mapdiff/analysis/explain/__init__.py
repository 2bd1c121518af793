"""The causes of the gap between two protocols."""
