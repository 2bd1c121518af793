"""KITTI's AP: the envelope of the precision at up to 41 score cuts, about one for each 1/40 of recall.

The cuts fill slots in order, and unfilled slots are 0. R40 is the mean of all slots but the first,
and R11 of every fourth. With 40 objects or fewer, some slots can never be filled. There is no tail.
"""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curve

_SLOTS = 41


def r40(curve: Curve) -> float:
    return float(slots_of(curve)[1:].mean())


def r11(curve: Curve) -> float:
    return float(slots_of(curve)[::4].mean())


def slots_of(curve: Curve) -> Floats:
    """The precision in each of the 41 slots."""
    candidates = curve.score[curve.hit] if curve.cuts is None else curve.cuts
    kept = np.searchsorted(-curve.score, -_cuts(candidates, curve.objects), "right")
    slots = np.zeros(_SLOTS)
    slots[: len(kept)] = np.append(0, curve.precision)[kept]
    return np.maximum.accumulate(slots[::-1])[::-1]


def _cuts(scores: Floats, objects: int) -> Floats:
    """Each cut is the first further score whose recall is no farther from its level than the next's."""
    recall = np.arange(1, len(scores) + 2) / objects
    chosen: list[int] = []
    start, level = 0, 0.0
    while start < len(scores) and len(chosen) < _SLOTS:
        # No score before the last one under the level can be the nearest.
        index = min(max(start, int(np.searchsorted(recall, level)) - 2), len(scores) - 1)
        while index < len(scores) - 1 and recall[index + 1] - level < level - recall[index]:
            index += 1
        chosen.append(index)
        start, level = index + 1, level + 1 / (_SLOTS - 1)
    return scores[chosen]
