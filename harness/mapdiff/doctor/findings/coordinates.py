"""Findings about where the boxes are: a pixel off, inside out, or outside their image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted
from mapdiff.doctor.findings.draft import Draft, first_where, other_data, other_rules
from mapdiff.evaluation import Evaluation
from mapdiff.io.evidence import MEETS, confident_sample
from mapdiff.protocols import Named

_LEAST_PAIRS = 10
_LEAST_Z = 3.0  # standard errors between no offset and the one measured, on each axis


def pixel_offset(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """One side counts pixels from 0 and the other from 1, as VOC and Darknet's results do."""
    data = evaluation.data
    offset = _common_offset(data) if data.geometry == "box" and data.reading.has_pixels else 0
    if not offset:
        return None

    def moved_back() -> Dataset:
        boxes = data.detections.boxes
        shift = [[offset]] * 2 + [[offset if boxes.has_corners else 0]] * 2
        moved = Boxes(boxes.values - shift, boxes.has_corners)
        return replace(data, detections=replace(data.detections, boxes=moved))

    where = "right of and below" if offset > 0 else "left of and above"
    ours, theirs = (1, 0) if offset > 0 else (0, 1)
    return Draft(
        "pixel-offset",
        len(data.detections),
        f"The detections sit about one pixel {where} their objects, as if they counted pixels from"
        f" {ours} and the labels from {theirs}. That costs small objects most.",
        other_data("Moving them by a pixel", evaluation, rows[0], moved_back),
    )


def _common_offset(data: Dataset) -> int:
    """1 or -1 if the detections' centres are that far from their objects' in both x and y, or 0."""
    sample = confident_sample(data)
    if not len(sample):
        return 0
    pairs = np.flatnonzero(
        (sample.iou >= MEETS) & (sample.iou == sample.best_iou[sample.detection])
    )
    if len(pairs) < _LEAST_PAIRS:
        return 0
    detections = sample.data.detections.boxes[sample.detection[pairs]]
    objects = sample.data.objects.boxes[sample.object[pairs]]
    shift = (detections.near + detections.far - objects.near - objects.far) / 2
    # A model's own error grows with the object, so small objects show an offset best.
    weight = 1 / np.maximum(objects.sides, 8) ** 2
    weight /= weight.sum(axis=1, keepdims=True)
    mean = (weight * shift).sum(axis=1)
    error = np.sqrt(((weight * (shift - mean[:, None])) ** 2).sum(axis=1))
    for offset in (1, -1):
        is_near = np.abs(mean - offset) < 0.5
        if is_near.all() and (np.abs(mean) >= _LEAST_Z * error).all():
            return offset
    return 0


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


def outside_the_image(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    data = evaluation.data
    if data.geometry != "box":
        return None
    counts = {
        "object": evaluation.facts.outside(data.objects, by=2),
        "detection": evaluation.facts.outside(data.detections, by=2),
    }
    which = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    if not which:
        return None
    row = first_where(rows, clip="no")
    return Draft(
        "box-outside-image",
        sum(counts.values()),
        f"Reaching outside their image: {which}. Older YOLO validators clip those.",
        other_rules("Clipping", evaluation, row, clip="yes") if row else None,
    )


def unknown_sizes(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    data, row = evaluation.data, first_where(rows, clip="yes")
    count = int(np.isinf(data.images.size).any(axis=0).sum())
    if data.geometry != "box" or row is None or not count:
        return None
    return Draft(
        "image-size-unknown",
        count,
        f"{row.name} clips boxes, but the size of {counted(count, 'image')} is unknown."
        " Give --image-sizes to clip those too.",
    )
