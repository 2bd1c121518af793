"""Weighted sums of the precision envelope on a grid of recalls, without sampling each curve.

The envelope is a staircase with one step for each true positive. So a true positive is worth its
height times the weight of the grid values that fall on its step.
"""

from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from mapdiff.data.arrays import Floats, Ints, offsets, run_starts
from mapdiff.metrics.backends.tails import tail_height
from mapdiff.metrics.curves import Curves, envelope_of


def _tp_near(curves: Curves, grid: Floats) -> tuple[Ints, Ints]:
    """True positives and their curves, among which are all whose step has a grid value on it."""
    tp = curves.tp
    if len(curves.rank) < 8 * len(tp) * len(grid):
        return np.arange(len(curves.rank)), curves.by_tp(np.arange(len(tp)))
    curve = np.flatnonzero(tp)
    below = np.outer(curves.objects[curve], np.append(0, grid)).astype(int)
    tp_so_far = np.sort(np.hstack([below, below + 1, below + 2])).clip(1, tp[curve, None])
    at = (offsets(tp)[curve, None] + tp_so_far - 1).ravel()
    distinct = run_starts(at)
    return at[distinct], np.repeat(curve, tp_so_far.shape[1])[distinct]


def sample(
    curves: Curves,
    tail: str,
    grid: Floats,
    weights: Floats,
    edge: Literal["left", "right"],
    recall_type: DTypeLike = np.float64,
) -> Floats:
    """The weighted mean of the samples. `edge` is the end of a step that belongs to it."""
    at, curve = _tp_near(curves, grid)
    tp_so_far = at + 1 - offsets(curves.tp)[curve]
    recall = (tp_so_far / curves.objects[curve]).astype(recall_type, copy=False)
    reached = np.append(0, np.cumsum(weights))[np.searchsorted(grid, recall, edge)]
    step = np.diff(reached, prepend=0)
    np.copyto(step, reached, where=tp_so_far == 1)
    some = np.flatnonzero((step != 0) | (tp_so_far == 1))
    worth = step[some] * envelope_of(np.maximum.reduceat(curves.precision, at[some]), curve[some])
    total = np.bincount(curve[some], worth, len(curves.tp)).astype(np.float64)
    if tail != "drop":
        first_beyond = np.searchsorted(grid, curves.final_recall.astype(recall_type), edge)
        beyond = np.arange(len(grid)) >= first_beyond[:, None]
        total += (tail_height(curves, tail, grid) * beyond * weights).sum(axis=1)
    return total / weights.sum()


def mean_on_grid(
    curves: Curves, tail: str, grid: Floats, recall_type: DTypeLike = np.float64
) -> Floats:
    """The mean, over the grid, of the best precision at that recall or beyond."""
    return sample(curves, tail, grid, np.ones(len(grid)), "right", recall_type)
