"""The detections as an evaluator holds them."""

from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Detections
from mapdiff.protocols.protocol import Protocol


def prepare_detections(detections: Detections, protocol: Protocol) -> Detections:
    """The same rows, with the values that the evaluator sees."""
    if protocol.rounding == "no":
        return detections
    corners = np.vstack([detections.boxes.near, detections.boxes.far])
    boxes = Boxes(_as_printed(corners, 1), has_corners=True)
    return replace(detections, boxes=boxes, score=_as_printed(detections.score, 3))


def area_of(detections: Detections, protocol: Protocol) -> Floats:
    """The areas that decide the detections' size ranges."""
    if protocol.mask_area == "own" and detections.shapes is not None:
        return detections.shapes.own_area
    return detections.area


def _as_printed(values: Floats, decimals: int) -> Floats:
    """Round as text formatting does. NumPy scales first, which can tip a value near a half."""
    rounded = np.round(values, decimals)
    close = np.abs(np.abs(values - rounded) * 10**decimals - 0.5) < 1e-6
    rounded[close] = [round(value, decimals) for value in values[close].tolist()]
    return rounded
