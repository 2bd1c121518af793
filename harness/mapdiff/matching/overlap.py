"""The overlap of boxes, in each evaluator's own arithmetic."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.dataset import BoxRows, Images
from mapdiff.protocols.protocol import Protocol


class Edges(NamedTuple):
    """Boxes as an evaluator holds them just before it computes IoU."""

    x1: Floats
    y1: Floats
    x2: Floats
    y2: Floats
    area: Floats

    def take(self, rows: Ints) -> "Edges":
        return Edges(*(column[rows] for column in self))


def edges_of(rows: BoxRows, images: Images, protocol: Protocol) -> Edges:
    near, far, sides = rows.boxes.near, rows.boxes.far, rows.boxes.sides
    if protocol.clip == "yes":
        size = images.size.take(rows.image, axis=1)
        unclipped = far - near
        near, far = np.minimum(np.maximum(near, 0), size), np.minimum(np.maximum(far, 0), size)
        if protocol.arithmetic == "coco":
            sides = np.where(far - near == unclipped, sides, far - near)
    if protocol.arithmetic != "coco":
        number = np.float64 if protocol.arithmetic == "f64" else np.float32
        near, far = near.astype(number, copy=False), far.astype(number, copy=False)
        sides = far - near
    if protocol.pixel != "0":
        sides = sides + 1
    return Edges(near[0], near[1], far[0], far[1], sides[0] * sides[1])


def overlap(found: Edges, truth: Edges, crowd: Flags, protocol: Protocol) -> Floats:
    """Row by row: IoU, or for a crowd the share of the detection that it covers."""
    width = np.minimum(found.x2, truth.x2) - np.maximum(found.x1, truth.x1)
    height = np.minimum(found.y2, truth.y2) - np.maximum(found.y1, truth.y1)
    if protocol.pixel == "1-touching":
        width[(found.x1 > truth.x2) | (truth.x1 > found.x2)] = -1
        height[(found.y1 > truth.y2) | (truth.y1 > found.y2)] = -1
    if protocol.pixel != "0":
        width += 1
        height += 1
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    whole = found.area + truth.area - shared
    np.copyto(whole, found.area, where=crowd)
    if protocol.arithmetic == "f32+eps":
        whole += np.float32(1e-7)
    whole[whole == 0] = 1
    return shared / whole


def centre_window(
    near: Floats, far: Floats, least: float, protocol: Protocol
) -> tuple[Floats, Floats]:
    """For each object, the range along one axis of the centres of detections that can overlap it by `least`.

    The shared width is at least `least` times the detection's own. So from 0.5 up the detection's
    centre lies on the object, and below that it lies within a margin that `least` bounds.
    """
    x1, x2 = near.astype(np.float64), far.astype(np.float64)
    pixel = protocol.pixel != "0"
    share = min(least, 0.5) * 0.99  # the slack covers rounding
    margin = (x2 - x1 + pixel) * (0.5 - share) / share + pixel / 2
    return x1 - margin, x2 + margin
