"""Settling the Reading and joining the two sides into one Dataset.

Facts decide: the options, then what the files declare, then the format's specification. How well
boxes fit picks only among the ways in which a format's own tools write it: see `layouts` and
`class_numbers`. Where two readings remain, the run stops with the `choices`.
"""

from mapdiff.io.joining.joined import Joined, join

__all__ = ["Joined", "join"]
