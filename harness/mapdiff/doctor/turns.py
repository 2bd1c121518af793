"""Detections that are turned, mirrored or shifted against their objects. No option undoes these."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.boxes import Boxes
from mapdiff.doctor.boxes import Proposal, moved
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.weighing import comparison, is_better
from mapdiff.io.evidence import Sample

_EXIF = "One side may have followed the photographs' EXIF orientation, and the other not"
# What the detections are, the likely cause, and where a point of theirs belongs in an image of
# width w and height h.
_TURNS: list[tuple[str, str, Callable[[Floats, Floats, Floats, Floats], list[Floats]]]] = [
    ("turned a quarter clockwise", _EXIF, lambda x, y, w, h: [y, h - x]),
    ("turned a quarter counter-clockwise", _EXIF, lambda x, y, w, h: [w - y, x]),
    ("turned by half a circle", _EXIF, lambda x, y, w, h: [w - x, h - y]),
    ("mirrored left to right", "The images may have been flipped", lambda x, y, w, h: [w - x, y]),
    ("mirrored top to bottom", "One side may count y upward", lambda x, y, w, h: [x, h - y]),
]


def turned(case: Case) -> Proposal | None:
    """The turn or reflection of the image under which the detections fit decisively better."""
    given = case.sample
    detections = given.data.detections
    width, height = case.data.images.size[:, detections.image]
    if detections.shapes is not None or not np.isfinite(width + height).all():
        return None
    proposals = []
    for claim, cause, place in _TURNS:
        one, other = (
            np.array(place(x, y, width, height))
            for x, y in (detections.boxes.near, detections.boxes.far)
        )
        sample = _with_corners(given, np.minimum(one, other), np.maximum(one, other))
        if is_better(sample, given, free_numbers=1, is_stopped=case.is_stopped):
            what = f"The detections of {case.detections.source} are {claim}"
            message = f"{what}: {comparison(sample, given)}. {cause}."
            proposals.append(Proposal(Objection("box-turned", message), sample))
    return max(proposals, key=lambda proposal: proposal.sample.fit, default=None)


def shifted(case: Case) -> Proposal | None:
    """The one shift under which the detections fit best, however well that is."""
    given = case.sample
    detections = given.data.detections.boxes[given.detection]
    objects = given.data.objects.boxes[given.object]
    is_alike = (np.abs(detections.sides - objects.sides) < 0.2 * objects.sides).all(axis=0)
    if is_alike.sum() < 5:
        return None
    apart = (detections.near + detections.far - objects.near - objects.far) / 2
    shift = np.median(apart[:, is_alike], axis=1)[:, None]
    moved_back = moved(given.data.detections, np.ones((2, len(given))), shift)
    sample = given.with_rows(given.data.objects, moved_back)
    message = (
        f"The detections of {case.detections.source} are off by about {round(shift[0, 0]):+d} pixels in x"
        f" and {round(shift[1, 0]):+d} in y: {comparison(sample, given)}. A padding or a crop may not"
        " have been undone."
    )
    return Proposal(Objection("box-shifted", message, may_be_the_model=True), sample)


def _with_corners(sample: Sample, near: Floats, far: Floats) -> Sample:
    boxes = Boxes(np.vstack([near, far]), has_corners=True)
    return sample.with_rows(sample.data.objects, replace(sample.data.detections, boxes=boxes))
