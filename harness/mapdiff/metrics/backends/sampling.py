"""Weighted sums of the precision envelope on a grid of recalls, without sampling each curve.

The envelope is a staircase with one step for each true positive. So a true positive is worth its
height times the weight of the grid values that fall on its step. Which steps those are depends only on
the count of objects, which many curves share.
"""

from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from mapdiff.data.arrays import Floats, Ints, offsets, ranges, run_starts
from mapdiff.metrics.backends.tails import tail_end, tail_height
from mapdiff.metrics.curves import Curves

_Edge = Literal["left", "right"]


def _steps(
    objects: Ints, base: Ints, grid: Floats, weights: Floats, edge: _Edge, recall_type: DTypeLike
) -> tuple[Ints, Floats]:
    """The steps that have grid values on them, for each count of objects: their keys and weights.

    The key of the kth true positive's step is k plus the count's `base`, so the keys rise.
    """
    falls_short = np.less if edge == "right" else np.less_equal
    needed = (objects[:, None] * grid).astype(int)
    for _ in range(2):  # the product is at most two under the true positives that reach a value
        needed += falls_short((needed / objects[:, None]).astype(recall_type), grid)
    key = (base[:, None] + np.maximum(needed, 1)).ravel()
    starts = np.flatnonzero(run_starts(key))
    return key[starts], np.add.reduceat(np.tile(weights, len(objects)), starts)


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
    some = np.flatnonzero(curves.tp)
    objects, kind = np.unique(curves.objects[some], return_inverse=True)
    base = np.arange(len(objects)) << 40
    key, weight = _steps(objects, base, grid, weights, edge, recall_type)
    first = np.searchsorted(key, base)[kind]
    count = np.searchsorted(key, base[kind] + curves.tp[some], "right") - first

    step = ranges(first, count)
    at = key.take(step) + np.repeat(offsets(curves.tp)[some] - base[kind] - 1, count)
    total = np.zeros(len(curves.tp))
    total[some] = np.add.reduceat(weight.take(step) * curves.envelope_at(at), offsets(count)[:-1])
    if tail != "drop":
        total += _on_tail(curves, tail, grid, weights, edge, recall_type)
    return total / weights.sum()


def mean_on_grid(
    curves: Curves, tail: str, grid: Floats, recall_type: DTypeLike = np.float64
) -> Floats:
    """The mean, over the grid, of the best precision at that recall or beyond."""
    return sample(curves, tail, grid, np.ones(len(grid)), "right", recall_type)
