"""CrowdHuman's AP: trapezoids under the precision itself, between the curve's own points.

There is no point at recall 0, so a perfect result on n objects scores (n - 1) / n.
"""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.tails import tail_area
from mapdiff.metrics.curves import Curves


def average_precision(curves: Curves, tail: str) -> Floats:
    precision_before = (curves.tp_so_far - 1) / np.maximum(curves.rank - 1, 1)
    heights = np.where(curves.rank > 1, (precision_before + curves.precision) / 2, 0)
    return curves.total(heights) / np.maximum(curves.objects, 1) + tail_area(curves, tail)
