"""Findings about boxes and shapes that cannot be what they stand for: inside out, empty or apart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted
from mapdiff.data.shapes import PLURALS
from mapdiff.doctor.findings.draft import Draft, other_data, other_rules
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Named

_FEWEST_SHAPES = 10


def negative_sizes(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    sides = evaluation.data.detections.boxes.sides
    if sides.min(initial=0) >= 0:
        return None
    count = int((sides < 0).any(axis=0).sum())
    return Draft(
        "negative-size",
        count,
        f"{counted(count, 'detection')} of negative size: they overlap nothing and are false"
        " positives.",
        other_rules("Dropping them", evaluation, rows[0], degenerate="drop-detections"),
    )


def unfindable_objects(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """Labels that were drawn from the far corner, or with one click."""
    data, objects = evaluation.data, evaluation.data.objects
    boxes = objects.boxes
    if data.geometry == "mask":
        return _empty_masks(evaluation, rows[0])
    if data.geometry != "box" or boxes.sides.min(initial=1) > 0:
        return None
    is_scored = ~objects.crowd & ~objects.ignore
    is_reversed = (boxes.sides < 0).any(axis=0) & is_scored
    is_flat = (boxes.sides == 0).any(axis=0) & is_scored
    if not (count := int((is_reversed | is_flat).sum())):
        return None

    def mended() -> Dataset:
        corners = np.vstack([np.minimum(boxes.near, boxes.far), np.maximum(boxes.near, boxes.far)])
        ordered = Boxes(corners, has_corners=True)
        area = np.where(is_reversed, ordered.area, objects.area)
        return replace(data, objects=replace(objects, boxes=ordered, area=area).where(~is_flat))

    which = "negative size, as if drawn from the far corner" if is_reversed.any() else "no size"
    return Draft(
        "unfindable-objects",
        count,
        f"{counted(count, 'object')} of {which}: no detection can overlap them.",
        other_data("Ordering their corners, or dropping them,", evaluation, rows[0], mended),
    )


def _empty_masks(evaluation: Evaluation, row: Named) -> Draft | None:
    data, objects = evaluation.data, evaluation.data.objects
    if objects.shapes is None:
        return None
    is_empty = (objects.shapes.own_area == 0) & ~objects.crowd & ~objects.ignore
    if not (count := int(is_empty.sum())):
        return None
    return Draft(
        "unfindable-objects",
        count,
        f"{counted(count, 'object')} with an empty mask, as when only a box was drawn: no detection"
        " can overlap them.",
        other_data(
            "Dropping them",
            evaluation,
            row,
            lambda: replace(data, objects=objects.where(~is_empty)),
        ),
    )


def boxes_apart_from_shapes(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """A mask or a pose is sized by the box that comes with it, though only the shape is matched."""
    data = evaluation.data
    if data.geometry not in ("mask", "keypoints") or len(data.detections) < _FEWEST_SHAPES:
        return None
    sample = data.detections[np.arange(0, len(data.detections), len(data.detections) // 100 + 1)]
    shapes: Any = sample.shapes
    around, own = shapes.extent, sample.boxes
    shared = np.minimum(own.far, around.far) - np.maximum(own.near, around.near)
    is_apart = np.maximum(shared, 0).prod(axis=0) < 0.2 * np.maximum(own.area, around.area)
    if np.count_nonzero(is_apart & (around.area > 0)) <= len(sample) / 2:
        return None
    return Draft(
        "boxes-apart",
        len(data.detections),
        f"The detections' boxes do not fit their {PLURALS[data.geometry]}, yet they give the sizes"
        " for the metrics by size. If they are corners, give --boxes xyxy. Otherwise leave them out.",
    )
