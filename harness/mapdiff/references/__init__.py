"""The real tools, each behind a small adapter in a subprocess. They only check mapdiff's numbers.

Others import `reference` (running a tool), `releases` (the cache of releases) and `tools.Answer`.
"""
