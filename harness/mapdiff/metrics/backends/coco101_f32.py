"""COCO's AP on the 101 recall levels that PyTorch's float32 `linspace` gives."""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.sampling import mean_on_grid
from mapdiff.metrics.curves import Curves

# PyTorch steps up from 0 for the first half, and down from 1 for the second.
STEPS = np.arange(51) * float(np.float32(0.01))
LEVELS = np.concatenate([STEPS[:-1], 1 - STEPS[::-1]]).astype(np.float32).astype(np.float64)


def average_precision(curves: Curves, tail: str) -> Floats:
    return mean_on_grid(curves, tail, LEVELS)


def with_float32_recall(curves: Curves, tail: str) -> Floats:
    """For evaluators that never leave PyTorch, where recall is rounded as the levels are."""
    return mean_on_grid(curves, tail, LEVELS, np.float32)
