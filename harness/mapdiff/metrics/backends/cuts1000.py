"""WIDER FACE's AP: the area under the envelope of the curve's points at 1,000 even score cuts.

Scores are first scaled to run from 0 to 1 over all detections, of every class.
"""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends.tails import tail_area
from mapdiff.metrics.curves import Curves

CUTS = 1 - np.arange(1, 1001) / 1000


def average_precision(curves: Curves, tail: str) -> Floats:
    values, scored = tail_area(curves, tail), np.flatnonzero(curves.tp).tolist()
    each = [curves.in_full(index) for index in scored]
    if curves.sample is None:
        scores = np.concatenate([np.zeros(0), *(curve.score for curve in each)])
    else:
        scores = curves.sample.scores
    lowest, highest = scores.min(initial=1), scores.max(initial=0)  # as the script starts them
    for index, curve in zip(scored, each, strict=True):
        scaled = (curve.score - lowest) / ((highest - lowest) or 1)
        kept = np.searchsorted(-scaled, -CUTS, "right")
        last = kept[kept > 0] - 1
        envelope = np.maximum.accumulate(curve.precision[last][::-1])[::-1]
        values[index] += (np.diff(curve.recall[last], prepend=0) * envelope).sum()
    return values
