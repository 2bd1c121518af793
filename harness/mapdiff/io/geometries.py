"""Settling which geometry two sheets are scored in."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import GEOMETRIES, PLURALS, Geometry
from mapdiff.io.files import read_text
from mapdiff.io.options import Options
from mapdiff.io.sheet import RunLengths, Sheet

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


def in_geometry(sheet: Sheet, geometry: Geometry | None) -> Sheet:
    """Outlines from a text file become what is asked for. Unasked, four corners are a rotated box."""
    if geometry is None and sheet.outlines and sheet.geometry == "box":
        geometry = "rotated" if all(len(outline) == 8 for outline in sheet.outlines) else "mask"
    if geometry in (None, sheet.geometry):
        return sheet
    assert geometry
    if geometry == "box":
        if not sheet.has_boxes and not sheet.outlines:
            raise InputError("shape", f"{sheet.source} has no boxes. See --geometry.")
        return replace(sheet, geometry="box", shapes=[])
    if len(sheet.image) and (geometry == "keypoints" or not sheet.outlines):
        raise InputError(
            "shape",
            f"{sheet.source} has nothing to score as {PLURALS[geometry]}. For boxes, give --geometry box.",
        )
    shapes = [[outline] for outline in sheet.outlines] if geometry == "mask" else sheet.outlines
    return replace(sheet, geometry=geometry, shapes=shapes, has_boxes=False)


def note_unscored(sheet: Sheet, held: Iterable[Geometry]) -> Sheet:
    for geometry in (geometry for geometry in held if geometry != "box"):
        message = f"The detections hold {PLURALS[geometry]} too. To score those, give --geometry {geometry}."
        sheet.note("other-geometry", message)
    return sheet


def made_comparable(truth: Sheet, found: Sheet, options: Options) -> tuple[Sheet, Sheet]:
    """With what the detections' shapes must share with the labels'."""
    if truth.geometry == "keypoints":
        return with_keypoint_count(truth, found, options)
    if truth.geometry == "mask":  # a coded mask tells the size of an image that has none
        truth = replace(truth, images=list(truth.images))
        for image, shape in zip(truth.image.tolist(), truth.shapes, strict=True):
            if isinstance(shape, RunLengths) and image >= 0 and np.isinf(truth.images[image].width):
                truth.images[image] = truth.images[image]._replace(
                    height=shape.size[0], width=shape.size[1]
                )
    return truth, found


def with_keypoint_count(truth: Sheet, found: Sheet, options: Options) -> tuple[Sheet, Sheet]:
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
