"""The IoU of boxes, in each evaluator's own arithmetic."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.dataset import BoxRows, Detections, Images
from mapdiff.protocols.protocol import Protocol

_EPSILON = {"f32+eps": np.float32(1e-7), "f64+eps": 1e-6}


class Edges(NamedTuple):
    """Boxes as an evaluator holds them just before it computes IoU."""

    x1: Floats
    y1: Floats
    x2: Floats
    y2: Floats
    area: Floats

    def take(self, rows: Ints) -> "Edges":
        return Edges(*(column[rows] for column in self))


def round_half_away(values: Floats) -> Floats:
    """To whole numbers, as MATLAB rounds."""
    return np.copysign(np.floor(np.abs(values) + 0.5), values)


def edges_of(rows: BoxRows, images: Images, protocol: Protocol) -> Edges:
    near, far, sides = rows.boxes.near, rows.boxes.far, rows.boxes.sides
    if protocol.clip != "no" and (protocol.clip != "detections" or isinstance(rows, Detections)):
        size = images.size.take(rows.image, axis=1)
        unclipped = far - near
        near = np.minimum(np.maximum(near, 0), size - 1 if protocol.clip == "inside" else size)
        far = np.minimum(np.maximum(far, 0), size)
        if protocol.arithmetic == "coco":
            sides = np.where(far - near == unclipped, sides, far - near)
    if protocol.arithmetic != "coco":
        number = np.float32 if protocol.arithmetic.startswith("f32") else np.float64
        near, far = near.astype(number, copy=False), far.astype(number, copy=False)
        sides = far - near
    if protocol.pixel != "0":
        sides = sides + 1
    edges = Edges(near[0], near[1], far[0], far[1], sides[0] * sides[1])
    if protocol.arithmetic == "int32":
        return Edges(*map(round_half_away, edges))
    return edges


def overlap(detections: Edges, truth: Edges, crowd: Flags, protocol: Protocol) -> Floats:
    """Row by row: IoU, or for a crowd the share of the detection that it covers."""
    width = np.minimum(detections.x2, truth.x2) - np.maximum(detections.x1, truth.x1)
    height = np.minimum(detections.y2, truth.y2) - np.maximum(detections.y1, truth.y1)
    if protocol.pixel == "1-touching":
        width[(detections.x1 > truth.x2) | (truth.x1 > detections.x2)] = -1
        height[(detections.y1 > truth.y2) | (truth.y1 > detections.y2)] = -1
    if protocol.pixel != "0":
        width += 1
        height += 1
    intersection = np.maximum(width, 0) * np.maximum(height, 0)
    union = detections.area + truth.area - intersection
    np.copyto(union, detections.area, where=crowd)
    if protocol.arithmetic in _EPSILON:
        union += _EPSILON[protocol.arithmetic]
    union[union == 0] = 1
    if protocol.arithmetic == "int32":
        return round_half_away(intersection / union)
    return intersection / union


def centre_window(
    objects: tuple[Floats, Floats],
    detections: tuple[Floats, Floats],
    least: float,
    protocol: Protocol,
) -> tuple[Floats, Floats]:
    """Along one axis, where the centre of a detection must be to overlap each object by `least`.

    `objects` and `detections` are each the near and the far edges on that axis.

    The shared width is at least `least` times the detection's own. So from 0.5 up the detection's
    centre lies on the object, and below that it lies within a margin that `least` bounds. With
    rounded areas that does not hold, and the margin is half of the widest detection.
    """
    x1, x2 = (edge.astype(np.float64) for edge in objects)
    if protocol.arithmetic == "int32":
        reach = np.abs(detections[1] - detections[0]).max() / 2 + 1
        return x1 - reach, x2 + reach
    pixel = protocol.pixel != "0"
    share = min(least, 0.5) * 0.99  # the slack covers rounding
    margin = (x2 - x1 + pixel) * (0.5 - share) / share + pixel / 2
    return x1 - margin, x2 + margin
