"""The Dataset and its parts: boxes and other geometries, attributes, findings and errors."""
