"""Weighted sums of the precision envelope on a grid of recalls, without sampling each curve.

The envelope is a staircase with one step for each hit. So a hit is worth its height times the
weight of the grid values that fall on its step.
"""

from typing import Literal

import numpy as np

from mapdiff.backends.tails import tail_height
from mapdiff.core.arrays import Floats
from mapdiff.core.curves import Curves


def sample(
    curves: Curves, tail: str, grid: Floats, weights: Floats, edge: Literal["left", "right"]
) -> Floats:
    """The weighted mean of the samples. `edge` is the end of a step that belongs to it."""
    recall = curves.found / curves.by_hit(curves.objects)
    reached = np.append(0, np.cumsum(weights))[np.searchsorted(grid, recall, edge)]
    step = np.diff(reached, prepend=0)
    np.copyto(step, reached, where=curves.found == 1)
    total = curves.total(step * curves.envelope)
    if tail != "drop":
        beyond = np.arange(len(grid)) >= np.searchsorted(grid, curves.final_recall, edge)[:, None]
        total += (tail_height(curves, tail, grid) * beyond * weights).sum(axis=1)
    return total / weights.sum()


def mean_on_grid(curves: Curves, tail: str, grid: Floats) -> Floats:
    """The mean, over the grid, of the best precision at that recall or beyond."""
    return sample(curves, tail, grid, np.ones(len(grid)), "right")
