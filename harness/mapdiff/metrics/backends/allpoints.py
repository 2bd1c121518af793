"""VOC's AP since 2010: the exact area under the precision envelope."""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.tails import tail_area
from mapdiff.metrics.curves import Curves


def average_precision(curves: Curves, tail: str) -> Floats:
    area = curves.streaks.areas(curves.streaks.tp_so_far, len(curves.tp))
    return area / np.maximum(curves.objects, 1) + tail_area(curves, tail)
