"""Findings about where the boxes are: off their objects, or outside their image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted, examples
from mapdiff.doctor.findings.draft import Draft, first_where, other_data, other_rules
from mapdiff.doctor.weighing import is_confident
from mapdiff.evaluation import Evaluation
from mapdiff.io.evidence import MEETS, Sample, confident_sample
from mapdiff.protocols import Named

_LEAST_PAIRS = 10
_ONE_PIXEL = {
    (
        1,
        1,
    ): "The detections sit about one pixel right of and below their objects, as if they counted"
    " pixels from 1 and the labels from 0.",
    (
        -1,
        -1,
    ): "The detections sit about one pixel left of and above their objects, as if they counted"
    " pixels from 0 and the labels from 1.",
}


def pixel_offset(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """One side counts pixels from 0 and the other from 1, or a padding was not taken off."""
    data = evaluation.data
    offset = _common_offset(data) if data.geometry == "box" and data.reading.has_pixels else None
    if offset is None:
        return None
    x, y = offset

    def moved_back() -> Dataset:
        boxes = data.detections.boxes
        shift = np.array([x, y, x, y] if boxes.has_corners else [x, y, 0, 0])
        moved = Boxes(boxes.values - shift[:, None], boxes.has_corners)
        return replace(data, detections=replace(data.detections, boxes=moved))

    message = _ONE_PIXEL.get(offset) or (
        f"The detections are off their objects by about {x:+d} pixels in x and {y:+d} in y, as if a"
        " padding or a crop had not been undone."
    )
    return Draft(
        "pixel-offset",
        len(data.detections),
        f"{message} That costs small objects most.",
        other_data("Moving them back", evaluation, rows[0], moved_back),
    )


def _common_offset(data: Dataset) -> tuple[int, int] | None:
    """How far the detections' centres are from their objects', if that is more than a model's bias."""
    sample = confident_sample(data)
    if not len(sample):
        return None
    is_best = sample.iou == sample.best_iou[sample.detection]
    pairs = np.flatnonzero(is_best & (sample.iou >= MEETS))
    if len(pairs) < _LEAST_PAIRS:
        return None
    detections = sample.data.detections.boxes[sample.detection[pairs]]
    objects = sample.data.objects.boxes[sample.object[pairs]]
    shift = (detections.near + detections.far - objects.near - objects.far) / 2
    # A model's own error grows with the object, so small objects show an offset best.
    weight = 1 / np.maximum(objects.sides, 8) ** 2
    weight /= weight.sum(axis=1, keepdims=True)
    mean = (weight * shift).sum(axis=1)
    error = np.sqrt(((weight * (shift - mean[:, None])) ** 2).sum(axis=1))
    offset = round(mean[0]), round(mean[1])
    if offset in _ONE_PIXEL and (np.abs(mean) >= 3 * error).all():
        return offset
    is_clear = np.abs(mean) >= np.maximum(8 * error, 3)
    return offset if is_clear.any() else None


def nothing_lands(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """What the last guard lets pass: the scores are low, part fits, or `--as-is` was given."""
    sample = confident_sample(evaluation.data)
    if len(sample) < _LEAST_PAIRS:
        return _no_true_positive(evaluation, rows[0], sample)
    if sample.share() >= 0.1:
        return _images_without_a_fit(sample) or _no_true_positive(evaluation, rows[0], sample)
    return Draft(
        "poor-fit",
        len(sample) - sample.located,
        f"Only {sample.located:,} of the {len(sample):,} best detections examined are on an object of"
        " any class. Unless the model is untrained, they are for other images or in other coordinates.",
    )


def _no_true_positive(evaluation: Evaluation, row: Named, sample: Sample) -> Draft | None:
    """Confident detections that all fail, though too few or too near for the doctor to say why."""
    confident = int(is_confident(sample.data.detections.score).sum())
    table = evaluation.matches(row.protocol)
    has_hits = (table.matches.tp & table.lane(0, 0)).any()
    if confident < 2 or has_hits or evaluation.measure(row.protocol).value != 0:
        return None
    cause = "Check the layout and units of their coordinates."
    if 2 * sample.located >= len(sample):
        cause = "Most are on or near an object, so check the order of the classes"
        is_pose = evaluation.data.geometry == "keypoints"
        cause += " and of the keypoints, left and right included." if is_pose else "."
    return Draft("poor-fit", confident, f"Even the confident detections score nothing. {cause}")


def _images_without_a_fit(sample: Sample) -> Draft | None:
    """Images on which all confident detections miss, though on the others nearly all land."""
    detections = sample.data.detections
    confident, lands = is_confident(detections.score), sample.best_iou >= MEETS
    count = np.bincount(detections.image, confident)
    fits = np.bincount(detections.image, lands) > 0
    lost, judged = np.flatnonzero((count >= 2) & ~fits), np.count_nonzero(count >= 2)
    elsewhere = lands[confident & fits[detections.image]]
    if len(lost) < max(3, 0.1 * judged) or not len(elsewhere) or elsewhere.mean() < 0.8:
        return None
    names = examples(sample.data.images.names[image] for image in lost[:4])
    return Draft(
        "poor-fit",
        len(lost),
        f"On {len(lost):,} of {counted(judged, 'image')} examined ({names}) every confident detection"
        f" misses, while {elsewhere.mean():.0%} land on the others. Are those the same pictures on"
        " both sides?",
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
