"""Settling which geometry the two sides are scored in: boxes, masks, keypoints or rotated boxes."""

import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import GEOMETRIES, PLURALS, Geometry
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import read_text

_OTHER_NAMES: dict[str, Geometry] = {
    "bbox": "box",
    "boxes": "box",
    "segm": "mask",
    "masks": "mask",
    "pose": "keypoints",
    "obb": "rotated",
}
_COCO_KEYPOINTS = 17


def stated_geometry(options: Options) -> Geometry | None:
    if options.geometry is None:
        return None
    geometries: dict[str, Geometry] = {name: name for name in GEOMETRIES}
    if geometry := (geometries | _OTHER_NAMES).get(options.geometry.lower()):
        return geometry
    message = f"The geometry is one of {', '.join(GEOMETRIES)}, not {options.geometry}."
    raise InputError("usage", message)


def in_geometry(side: Annotations, geometry: Geometry | None) -> Annotations:
    """The side in the geometry asked for. Unasked, outlines of four corners are rotated boxes."""
    if geometry is None and side.outlines and side.geometry == "box":
        geometry = "rotated" if all(len(outline) == 8 for outline in side.outlines) else "mask"
    if geometry is None or geometry == side.geometry:
        return side
    if geometry == "box":
        if not side.has_boxes and not side.outlines:
            raise InputError("shape", f"{side.source} has no boxes. See --geometry.")
        return replace(side, geometry="box", shapes=(), rotated_boxes=None, has_boxes=True)
    if len(side.image) and (geometry == "keypoints" or not side.outlines):
        message = f"{side.source} has nothing to score as {PLURALS[geometry]}."
        raise InputError("shape", f"{message} For boxes, give --geometry box.")
    shapes = [[outline] for outline in side.outlines] if geometry == "mask" else side.outlines
    return replace(side, geometry=geometry, shapes=shapes, has_boxes=False)


def note_unscored(detections: Annotations, held: Iterable[Geometry]) -> Annotations:
    """With a finding for each geometry that the detections hold besides their boxes."""
    for geometry in held:
        if geometry != "box":
            message = f"The detections hold {PLURALS[geometry]} too."
            advice = f"To score those, give --geometry {geometry}."
            detections = detections.with_finding("other-geometry", f"{message} {advice}")
    return detections


def made_comparable(
    labels: Annotations, detections: Annotations, options: Options
) -> tuple[Annotations, Annotations]:
    """Both sides with what their shapes must share: image sizes, or keypoints and their sigmas."""
    if labels.geometry == "mask":
        return _with_sizes_of_masks(labels), detections
    if labels.geometry != "keypoints":
        return labels, detections
    first_rows = [*labels.shapes[:1], *detections.shapes[:1]]
    count = labels.keypoints or (max(len(first_rows[0]) // 3, 1) if first_rows else _COCO_KEYPOINTS)
    stated = labels.sigmas if options.sigmas is None else options.sigmas
    sigmas = None if stated is None else _sigmas(stated, count)
    return (
        replace(labels, keypoints=count, sigmas=sigmas),
        replace(detections, keypoints=count, sigmas=sigmas),
    )


def _with_sizes_of_masks(labels: Annotations) -> Annotations:
    """A coded mask tells the size of an image that has none."""
    images = list(labels.images)
    for image, shape in zip(labels.image.tolist(), labels.shapes, strict=True):
        if isinstance(shape, RunLengths) and image >= 0 and np.isinf(images[image].width):
            images[image] = images[image]._replace(height=shape.size[0], width=shape.size[1])
    return replace(labels, images=images)


def _sigmas(stated: Any, count: int) -> Floats:
    """From numbers, a list of them as text, or a file with such a list."""
    from mapdiff.io.parsing.numbers import parse_number

    is_text = isinstance(stated, str | PathLike)
    text = str(stated) if is_text else " ".join(map(str, np.ravel(stated)))
    if is_text and re.search(r"[^-\d\s.,;e[\]]", text):
        text = read_text(Path(text))
    numbers = [parse_number(word) or 0 for word in re.findall(r"[^\s,;[\]]+", text)]
    if len(numbers) not in (1, count) or not all(0 < number < np.inf for number in numbers):
        takes = f"a positive number for each of the {count} keypoints, or one for all"
        raise InputError("sigmas", f"--sigmas takes {takes}.")
    return np.resize(numbers, count)
