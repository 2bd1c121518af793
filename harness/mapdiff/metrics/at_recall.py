"""Curves read at given levels of recall, for callers that want the samples and not their mean."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, offsets
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.streaks import envelope_of


class AtRecall(NamedTuple):
    """Curves down, levels across."""

    tp: Ints  # the fewest true positives whose recall is at the level or beyond
    reached: Flags  # whether the curve has that many


def at_recall(curves: Curves, levels: Floats) -> AtRecall:
    """Where each curve reaches each level. For a curve without objects it means nothing."""
    distinct, of_curve = np.unique(np.maximum(curves.objects, 1), return_inverse=True)
    objects = distinct[:, None]
    tp = np.ceil(np.clip(levels, 0, 2) * objects).astype(np.int64)
    # The product and the quotient can round to different sides of a level, and the quotient decides.
    tp -= (tp > 0) & ((tp - 1) / objects >= levels)
    tp += tp / objects < levels
    return AtRecall(tp[of_curve], tp[of_curve] <= curves.tp[:, None])


def precision_at(curves: Curves, where: AtRecall, epsilon: float = 0.0) -> Floats:
    """The best precision at each level or beyond, or 0. `epsilon` is added to its denominator."""
    precision = curves.tp_so_far / (curves.rank + epsilon)
    return _read(envelope_of(precision, curves.by_tp(np.arange(len(curves.tp)))), curves, where)


def score_at(curves: Curves, where: AtRecall) -> Floats:
    """The score of the first true positive that reaches each level, or 0."""
    assert curves.sample is not None and curves.match is not None
    table = curves.sample.table
    return _read(table.detections.score[table.matches.detection[curves.match]], curves, where)


def _read(by_tp: Floats, curves: Curves, where: AtRecall) -> Floats:
    row = offsets(curves.tp)[:-1, None] + np.maximum(where.tp - 1, 0)
    row[~where.reached | (curves.tp == 0)[:, None]] = -1
    return np.append(by_tp, 0.0)[row]
