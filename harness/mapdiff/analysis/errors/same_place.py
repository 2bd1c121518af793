"""Boxes in the same place: two labels, or two detections. Matching only ever pairs one of each."""

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.boxes import Boxes
from mapdiff.data.limits import OVERLAPPING_PAIRS
from mapdiff.data.messages import InputError
from mapdiff.matching.overlap import Edges
from mapdiff.matching.pairs import Pairs, TooManyPairs, close_pairs
from mapdiff.protocols.protocol import Protocol


def same_place(
    first: Boxes, first_group: Ints, second: Boxes, second_group: Ints, least: float
) -> Pairs:
    """The pairs of one group whose boxes have an IoU of `least` or more.

    In the result, `detection` is a row of `first`, and `object` a row of `second`.

    Raises:
        InputError: Too many boxes lie on top of each other.
    """
    no_crowds = np.zeros(len(second_group), bool)
    try:
        return close_pairs(
            _edges(first), first_group, _edges(second), second_group, no_crowds, Protocol(), least
        )
    except TooManyPairs:
        message = f"More than {OVERLAPPING_PAIRS:,} pairs of boxes lie on top of each other."
        raise InputError("limit", message) from None


def _edges(boxes: Boxes) -> Edges:
    (x1, y1), (x2, y2) = boxes.near, boxes.far
    return Edges(x1, y1, x2, y2, boxes.area)
