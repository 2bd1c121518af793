"""The real tools, each behind a small adapter in a subprocess. They check mapdiff, never serve it."""
