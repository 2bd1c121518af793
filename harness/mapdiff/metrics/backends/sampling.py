"""Weighted sums of the precision envelope on a grid of recalls, without sampling each curve.

The envelope is a staircase with one step for each hit. So a hit is worth its height times the
weight of the grid values that fall on its step.
"""

from typing import Literal

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets, run_starts
from mapdiff.metrics.backends.tails import tail_height
from mapdiff.metrics.curves import Curves, envelope_of


def hits_near(curves: Curves, grid: Floats) -> tuple[Ints, Ints]:
    """Hits and their curves, among which are all those whose step has a grid value on it."""
    hits = curves.hits
    if len(curves.rank) < 8 * len(hits) * len(grid):
        return np.arange(len(curves.rank)), curves.by_hit(np.arange(len(hits)))
    curve = np.flatnonzero(hits)
    below = np.outer(curves.objects[curve], np.append(0, grid)).astype(int)
    found = np.sort(np.hstack([below, below + 1, below + 2])).clip(1, hits[curve, None])
    at = (offsets(hits)[curve, None] + found - 1).ravel()
    distinct = run_starts(at)
    return at[distinct], np.repeat(curve, found.shape[1])[distinct]


def sample(
    curves: Curves, tail: str, grid: Floats, weights: Floats, edge: Literal["left", "right"]
) -> Floats:
    """The weighted mean of the samples. `edge` is the end of a step that belongs to it."""
    at, curve = hits_near(curves, grid)
    found = at + 1 - offsets(curves.hits)[curve]
    recall = found / curves.objects[curve]
    reached = np.append(0, np.cumsum(weights))[np.searchsorted(grid, recall, edge)]
    step = np.diff(reached, prepend=0)
    np.copyto(step, reached, where=found == 1)
    some = np.flatnonzero((step != 0) | (found == 1))
    worth = step[some] * envelope_of(np.maximum.reduceat(curves.precision, at[some]), curve[some])
    total = np.bincount(curve[some], worth, len(curves.hits)).astype(np.float64)
    if tail != "drop":
        beyond = np.arange(len(grid)) >= np.searchsorted(grid, curves.final_recall, edge)[:, None]
        total += (tail_height(curves, tail, grid) * beyond * weights).sum(axis=1)
    return total / weights.sum()


def mean_on_grid(curves: Curves, tail: str, grid: Floats) -> Floats:
    """The mean, over the grid, of the best precision at that recall or beyond."""
    return sample(curves, tail, grid, np.ones(len(grid)), "right")
