"""Non-maximum suppression."""

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.matching.overlap import Edges
from mapdiff.matching.pairs import close_pairs
from mapdiff.protocols.protocol import Protocol

IOU = 0.45
BOXES_PER_BLOCK = 2048


def nms(boxes: Floats, scores: Floats, iou: float = IOU, classes: Ints | None = None) -> Ints:
    """Suppress each box that overlaps a better-scored box which is kept.

    Args:
        boxes: Rows of x1, y1, x2, y2.
        scores: One for each box. Of two equal scores, the earlier is the better.
        iou: A box is suppressed by an IoU above this.
        classes: If given, only boxes of the same class suppress each other.

    Returns:
        The rows that are kept, best first.

    Example:
        >>> nms(np.array([[0, 0, 10, 10], [1, 0, 11, 10]]), np.array([0.8, 0.9])).tolist()
        [1]
    """
    order = np.argsort(-np.asarray(scores), kind="stable")
    x1, y1, x2, y2 = np.asarray(boxes, float).reshape(-1, 4)[order].T.copy()
    edges = Edges(x1, y1, x2, y2, (x2 - x1) * (y2 - y1))
    group = np.zeros(len(order), int) if classes is None else np.asarray(classes, int)[order]

    def overlapping(these: Ints, those: Ints) -> tuple[Ints, Ints]:
        least = max(float(np.nextafter(iou, 2)), 1e-9)
        sides = edges.take(these), group[these], edges.take(those), group[those]
        pairs = close_pairs(*sides, np.zeros(len(those), bool), Protocol(), least)
        return these[pairs.detection], those[pairs.object]

    # A block at a time, so that a heap of boxes is thinned before its pairs are ever listed.
    kept, undecided = np.ones(len(order), bool), np.arange(len(order))
    while len(undecided):
        block, rest = undecided[:BOXES_PER_BLOCK], undecided[BOXES_PER_BLOCK:]
        better, worse = overlapping(block, block)
        _suppress(better[better < worse], worse[better < worse], kept)
        kept[overlapping(rest, block[kept[block]])[0]] = False
        undecided = rest[kept[rest]]
    return order[kept]


def _suppress(better: Ints, worse: Ints, kept: Flags) -> None:
    """Resolve overlapping pairs in rounds. A box that no undecided better box overlaps is kept."""
    while len(better):
        threatened = np.zeros(len(kept), bool)
        threatened[worse] = True
        kept[worse[~threatened[better]]] = False
        undecided = kept[better] & kept[worse]
        better, worse = better[undecided], worse[undecided]
