"""COCO's AP: the mean, over 101 recall levels, of the best precision at that recall or beyond."""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.sampling import mean_on_grid
from mapdiff.metrics.curves import Curves

# Ten of these lie one bit above their decimal, so a recall of exactly 0.35 does not reach its level.
LEVELS = np.linspace(0.0, 1.0, 101)


def average_precision(curves: Curves, tail: str) -> Floats:
    return mean_on_grid(curves, tail, LEVELS)
