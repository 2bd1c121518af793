"""Non-maximum suppression."""

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.matching.overlap import Edges
from mapdiff.matching.pairs import close_pairs
from mapdiff.protocols.protocol import Protocol

IOU = 0.45
BOXES_PER_BLOCK = 2048


def nms(boxes: Floats, scores: Floats, iou: float = IOU, classes: Ints | None = None) -> Ints:
    """The rows that stay, best first: those that no better one that stays overlaps by more than `iou`.

    Boxes are rows of corners. With `classes`, only boxes of one class suppress each other.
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
    stays, open_ = np.ones(len(order), bool), np.arange(len(order))
    while len(open_):
        block, rest = open_[:BOXES_PER_BLOCK], open_[BOXES_PER_BLOCK:]
        better, worse = overlapping(block, block)
        settle(better[better < worse], worse[better < worse], stays)
        stays[overlapping(rest, block[stays[block]])[0]] = False
        open_ = rest[stays[rest]]
    return order[stays]


def settle(better: Ints, worse: Ints, stays: Flags) -> None:
    """A box that nothing undecided threatens stays, and suppresses the worse boxes that it overlaps."""
    while len(better):
        threatened = np.zeros(len(stays), bool)
        threatened[worse] = True
        stays[worse[~threatened[better]]] = False
        undecided = stays[better] & stays[worse]
        better, worse = better[undecided], worse[undecided]
