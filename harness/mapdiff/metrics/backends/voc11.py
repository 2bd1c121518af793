"""VOC 2007's AP: the mean, over 11 recall levels, of the best precision at that recall or beyond."""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.sampling import mean_on_grid
from mapdiff.metrics.curves import Curves

# 0.3, 0.6 and 0.7 come out one bit high, as they do in every Python port of the devkit.
LEVELS = np.linspace(0.0, 1.0, 11)


def average_precision(curves: Curves, tail: str) -> Floats:
    return mean_on_grid(curves, tail, LEVELS)


def on_decimal_levels(curves: Curves, tail: str) -> Floats:
    """With levels of k / 10, which a recall of exactly 0.3 does reach."""
    return mean_on_grid(curves, tail, np.arange(11) / 10)
