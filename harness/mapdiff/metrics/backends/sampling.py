"""Weighted sums of the precision envelope on a grid of recalls, without sampling each curve.

The envelope is a staircase with one step for each streak of true positives. So a streak is worth its
height times the weight of the grid values that fall on its step.
"""

from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from mapdiff.data.arrays import Floats, offsets, ranges
from mapdiff.metrics.backends.tails import tail_end, tail_height
from mapdiff.metrics.curves import Curves

_Edge = Literal["left", "right"]


def _weight_passed(
    curves: Curves, grid: Floats, weights: Floats, edge: _Edge, recall_type: DTypeLike
) -> Floats:
    """By streak: the weight of the grid values up to its end.

    That depends only on the counts of objects and of true positives, so it is looked up in a table
    of those, which many curves share.
    """
    objects, kind = np.unique(np.maximum(curves.objects, 1), return_inverse=True)
    rows = np.zeros(len(objects), int)
    np.maximum.at(rows, kind, curves.tp + 1)
    recall = ranges(np.zeros_like(rows), rows) / np.repeat(objects, rows)
    table = np.append(0, np.cumsum(weights))[
        np.searchsorted(grid, recall.astype(recall_type), edge)
    ]
    row = offsets(rows)[kind].take(curves.streaks.curve)
    row += curves.streaks.tp_so_far
    return table.take(row)


def _on_tail(
    curves: Curves, tail: str, grid: Floats, weights: Floats, edge: _Edge, recall_type: DTypeLike
) -> Floats:
    """The weighted sum of the samples on each tail. On a line, their mean recall stands for all."""
    first = np.searchsorted(grid, curves.final_recall.astype(recall_type), edge)
    stop = np.maximum(np.searchsorted(grid, tail_end(curves, tail)), first)
    running = np.pad(np.cumsum([weights, weights * grid], axis=1), [(0, 0), (1, 0)])
    weight, moment = running[:, stop] - running[:, first]
    mean_recall = moment / np.where(weight > 0, weight, 1)
    return weight * tail_height(curves, tail, mean_recall[:, None])[:, 0]


def sample(
    curves: Curves,
    tail: str,
    grid: Floats,
    weights: Floats,
    edge: _Edge,
    recall_type: DTypeLike = np.float64,
) -> Floats:
    """The weighted mean of the samples. `edge` is the end of a step that belongs to it.

    The grid starts at 0.
    """
    reach = _weight_passed(curves, grid, weights, edge, recall_type)
    total = curves.streaks.areas(reach, len(curves.tp))
    if tail != "drop":
        total += _on_tail(curves, tail, grid, weights, edge, recall_type)
    return total / weights.sum()


def mean_on_grid(
    curves: Curves, tail: str, grid: Floats, recall_type: DTypeLike = np.float64
) -> Floats:
    """The mean, over the grid, of the best precision at that recall or beyond."""
    return sample(curves, tail, grid, np.ones(len(grid)), "right", recall_type)
