"""Settling which geometry the two sides are scored in."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import GEOMETRIES, PLURALS, Geometry
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import read_text

SPELLINGS = {
    "bbox": "box",
    "boxes": "box",
    "segm": "mask",
    "masks": "mask",
    "pose": "keypoints",
    "obb": "rotated",
}


def stated_geometry(options: Options) -> Geometry | None:
    name: Any = options.geometry and SPELLINGS.get(
        options.geometry.lower(), options.geometry.lower()
    )
    if name and name not in GEOMETRIES:
        raise InputError(
            "usage", f"The geometry is one of {', '.join(GEOMETRIES)}, not {options.geometry}."
        )
    return name


def in_geometry(annotations: Annotations, geometry: Geometry | None) -> Annotations:
    """Outlines from a text file become what is asked for. Unasked, four corners are a rotated box."""
    if geometry is None and annotations.outlines and annotations.geometry == "box":
        geometry = (
            "rotated" if all(len(outline) == 8 for outline in annotations.outlines) else "mask"
        )
    if geometry in (None, annotations.geometry):
        return annotations
    assert geometry
    if geometry == "box":
        if not annotations.has_boxes and not annotations.outlines:
            raise InputError("shape", f"{annotations.source} has no boxes. See --geometry.")
        return replace(annotations, geometry="box", shapes=[])
    if len(annotations.image) and (geometry == "keypoints" or not annotations.outlines):
        raise InputError(
            "shape",
            f"{annotations.source} has nothing to score as {PLURALS[geometry]}. For boxes, give --geometry box.",
        )
    shapes = (
        [[outline] for outline in annotations.outlines]
        if geometry == "mask"
        else annotations.outlines
    )
    return replace(annotations, geometry=geometry, shapes=shapes, has_boxes=False)


def note_unscored(annotations: Annotations, held: Iterable[Geometry]) -> Annotations:
    for geometry in (geometry for geometry in held if geometry != "box"):
        message = f"The detections hold {PLURALS[geometry]} too. To score those, give --geometry {geometry}."
        annotations = annotations.with_finding("other-geometry", message)
    return annotations


def made_comparable(
    truth: Annotations, found: Annotations, options: Options
) -> tuple[Annotations, Annotations]:
    """With what the detections' shapes must share with the labels'."""
    if truth.geometry == "keypoints":
        return with_keypoint_count(truth, found, options)
    if truth.geometry == "mask":  # a coded mask tells the size of an image that has none
        images = list(truth.images)
        for image, shape in zip(truth.image.tolist(), truth.shapes, strict=True):
            if isinstance(shape, RunLengths) and image >= 0 and np.isinf(images[image].width):
                images[image] = images[image]._replace(height=shape.size[0], width=shape.size[1])
        truth = replace(truth, images=images)
    return truth, found


def with_keypoint_count(
    truth: Annotations, found: Annotations, options: Options
) -> tuple[Annotations, Annotations]:
    """The labels' first row says how many keypoints there are."""
    count = truth.keypoints or max(len([*truth.shapes[:1], *found.shapes[:1], [0] * 51][0]) // 3, 1)
    stated, sigmas = truth.sigmas if options.sigmas is None else options.sigmas, None
    if stated is not None:
        text = (
            stated
            if isinstance(stated, str | Path)
            else " ".join(map(str, np.asarray(stated).ravel()))
        )
        text = read_text(Path(text)) if re.search(r"[^-\d\s.,;e[\]]", str(text)) else str(text)
        words = re.findall(r"[^\s,;[\]]+", text)
        numbers = [
            float(word) if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d\d?)?", word) else 0
            for word in words
        ]
        if len(numbers) not in (1, count) or min(numbers) <= 0:
            message = f"--sigmas takes a positive number for each of the {count} keypoints, or one for all."
            raise InputError("sigmas", message)
        sigmas = np.resize(numbers, count)
    return replace(truth, keypoints=count, sigmas=sigmas), replace(
        found, keypoints=count, sigmas=sigmas
    )
