"""mapdiff inside other tools: training loops, clusters, pytest and models."""
