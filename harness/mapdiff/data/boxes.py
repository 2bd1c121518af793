"""Axis-aligned boxes in pixels, kept as corners or as sizes, whichever their source gave.

x + (x2 - x) is not always x2 in floating point, and an IoU exactly on a threshold feels the last
bit. So neither form is converted until an evaluator's arithmetic asks for it.
"""

from dataclasses import dataclass

import numpy as np

from mapdiff.data.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Boxes:
    """`values` has four rows: x1, y1, then x2, y2 if `has_corners`, else width and height."""

    values: Floats
    has_corners: bool = False

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    def __getitem__(self, rows: Ints | slice) -> "Boxes":
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return Boxes(values, self.has_corners)

    @property
    def near(self) -> Floats:
        return self.values[:2]

    @property
    def far(self) -> Floats:
        return self.values[2:] if self.has_corners else self.near + self.values[2:]

    @property
    def sides(self) -> Floats:
        return self.values[2:] - self.near if self.has_corners else self.values[2:]

    @property
    def area(self) -> Floats:
        width, height = self.sides
        return width * height

    def xyxy(self) -> Floats:
        """One row a box."""
        return np.vstack([self.near, self.far]).T

    def xywh(self) -> Floats:
        """One row a box."""
        return np.vstack([self.near, self.sides]).T
