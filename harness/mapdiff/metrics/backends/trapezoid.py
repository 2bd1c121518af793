"""YOLO's AP: the trapezoid rule over 101 samples of the precision envelope.

A sample that lands exactly on a step takes the height after it. So the sample at recall 1 belongs to
the tail, and a perfect result scores 0.995 unless the tail reaches past 1.
"""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.coco101 import LEVELS
from mapdiff.metrics.backends.sampling import sample
from mapdiff.metrics.curves import Curves

WEIGHTS = np.array([0.5, *[1.0] * 99, 0.5])


def average_precision(curves: Curves, tail: str) -> Floats:
    return sample(curves, tail, LEVELS, WEIGHTS, "left")
