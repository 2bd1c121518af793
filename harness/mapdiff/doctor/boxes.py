"""Boxes and shapes that are being read in the wrong layout or the wrong units."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import BoxRows, Rows
from mapdiff.data.geometry.keypoints import Keypoints
from mapdiff.doctor.objection import Case, Objection, Side
from mapdiff.doctor.weighing import comparison, is_better
from mapdiff.io.annotations import could_be_corners, in_fractions
from mapdiff.io.box_format import LAYOUTS, BoxFormat
from mapdiff.io.evidence import TIGHT, Sample

# 100 is for percent, and 1000 for the coordinates of vision-language models.
_NETWORK_SIDES = sorted([*range(96, 2049, 32), 100, 300, 600, 1000, 1333])
_LAYOUT_CODES = {
    "xyxy": "box-xyxy",
    "cxcywh": "box-centre",
    "xywh": "box-xywh",
    "yxyx": "box-swapped",
    "yxhw": "box-swapped",
    "xyhw": "box-swapped",
}
_UNITS = {
    "pixels": ("box-pixels", "pixels"),
    "fractions": ("box-normalised", "fractions of the image"),
    "swapped": ("size-swapped", "the pixels of an image with its width and height exchanged"),
    "letterbox": ("box-letterbox", "the pixels of a letterboxed network input"),
    "resize": ("box-letterbox", "the pixels of a resized network input"),
    "stretch": ("box-stretch", "the pixels of a stretched network input"),
}


class Proposal(NamedTuple):
    """An objection, with the sample as it would be once repaired."""

    objection: Objection
    sample: Sample


class _Trial(NamedTuple):
    box_format: BoxFormat
    of_labels: bool
    sample: Sample


def other_format(case: Case) -> Proposal | None:
    """The layout and units, of either side, under which the boxes fit decisively better."""
    given = case.sample
    best = max(_trials(case), key=_merit, default=None)
    if not best or _merit(best) <= given.fit:
        return None
    free_numbers = int(":" in best.box_format.units)
    if not is_better(best.sample, given, free_numbers, case.is_stopped):
        return None
    side, prefix = (case.labels, "gt-") if best.of_labels else (case.detections, "")
    why = comparison(best.sample, given)
    noun = "boxes" if case.data.geometry == "box" else "coordinates"
    objection = format_objection(side, best.box_format, why, prefix, noun)
    if "--boxes" in objection.repair and _boxes_option_sets_labels(case):
        pinned = ("--gt-boxes", case.labels.box_format.layout)
        objection = replace(objection, repair=(*objection.repair, *pinned))
    return Proposal(objection, best.sample)


def _boxes_option_sets_labels(case: Case) -> bool:
    """`--boxes` also speaks for labels in plain text, unless `--gt-boxes` does."""
    if case.joined is None or case.joined.options.gt_boxes:
        return False
    return "xyxy" in case.joined.as_read[0].open_layouts


def fractions_as_pixels(case: Case) -> Objection | None:
    """Detections under two pixels across, which are fractions however badly the model does."""
    side, sample = case.detections, case.sample
    if side.box_format.units != "pixels" or len(sample) < 2:
        return None
    is_box = case.data.geometry == "box"
    numbers = side.numbers if is_box else sample.data.detections.boxes.values
    if np.median(sample.data.objects.boxes.sides) <= 8 or not in_fractions(numbers):
        return None
    if case.data.geometry == "mask" and not _are_polygons_in_fractions(case):
        return None
    fractions = side.box_format._replace(units="fractions")
    why = "no number is above 2, unlike the labels'"
    return format_objection(side, fractions, why, noun="boxes" if is_box else "coordinates")


def _are_polygons_in_fractions(case: Case) -> bool:
    shapes = case.joined.detections.shapes if case.joined else None
    if not isinstance(shapes, list) or not all(isinstance(shape, list) for shape in shapes):
        return False
    return in_fractions(np.array([n for shape in shapes[:100] for part in shape for n in part]))


def format_objection(
    side: Side, right: BoxFormat, why: str, prefix: str = "", noun: str = "boxes"
) -> Objection:
    """Says that a side is in the format `right`. `prefix` is `gt-` for the ground truth."""
    code, claims, repair = "", [], []
    if right.layout != side.box_format.layout:
        code = _LAYOUT_CODES[right.layout]
        claims.append(f"are {LAYOUTS[right.layout]}, not {LAYOUTS[side.box_format.layout]}")
        repair += [f"--{prefix}boxes", right.layout]
    if right.units != side.box_format.units:
        kind, _, frame = right.units.partition(":")
        code, units = _UNITS[kind]
        claims.append(f"are in {units} of {frame}" if frame else f"are in {units}")
        repair += [f"--{prefix}units", right.units]
    message = f"The {noun} of {side.source} {' and '.join(claims)}: {why}."
    return Objection(code, message, tuple(repair))


def moved(rows: Rows, scale: Floats, padding: Floats | float = 0.0) -> Rows:
    """A sample's rows with the padding taken off, and then scaled. Both are 2 x rows."""
    near, far = (rows.boxes.near - padding) * scale, (rows.boxes.far - padding) * scale
    rows = replace(rows, boxes=BoxFormat("xyxy").boxes(np.vstack([near, far])))
    if not isinstance(rows.shapes, Keypoints):
        return rows
    points = rows.shapes.points.astype(np.float64)
    points[..., :2] -= np.broadcast_to(padding, scale.shape).T[:, None]
    points[..., :2] *= scale.T[:, None]
    return replace(rows, shapes=replace(rows.shapes, points=points))


def _merit(trial: _Trial) -> float:
    """The fit, less a little for what makes a reading less likely."""
    data, units = trial.sample.data, trial.box_format.units
    merit = trial.sample.fit
    # Among so many frames, one will be next to no change at all, and fit the noise better.
    if ":" in units:
        merit -= 0.03 if "x" in units.partition(":")[2] else 0.015
    if trial.of_labels:
        merit -= 0.005
    # Shrinking one side fits as well as enlarging the other, but only one leaves both in the image.
    beyond = data.objects.boxes.far > 1.05 * data.images.size[:, data.objects.image]
    return merit - 0.01 * float(beyond.any(axis=0).mean() > 0.05)


def _trials(case: Case) -> Iterator[_Trial]:
    sample = case.sample
    objects, detections = sample.data.objects, sample.data.detections
    for box_format, rows in _placings(case, case.detections, detections, of_labels=False):
        yield _Trial(box_format, False, sample.with_rows(objects, rows))
    for box_format, labels in _placings(case, case.labels, objects, of_labels=True):
        yield _Trial(box_format, True, sample.with_rows(labels, detections))


def _placings(
    case: Case, side: Side, rows: Rows, of_labels: bool
) -> Iterator[tuple[BoxFormat, Rows]]:
    """A sample's rows of one side in each other format that they could be in."""
    size, given = case.data.images.size[:, rows.image], side.box_format
    if case.data.geometry != "box":
        if given.units == "pixels":
            for units in _units(rows, size, case.is_stopped):
                box_format = given._replace(units=units)
                yield box_format, moved(rows, *box_format.to_pixels(size))
        return

    numbers = side.numbers[:, rows.position]
    layouts = _layouts(numbers, given, of_labels)
    formats = [BoxFormat(layout, given.units) for layout in layouts]
    if not of_labels and given.units != "pixels":
        formats += [BoxFormat(layout) for layout in layouts]
    # A layout that fits most objects, or some tightly, is not wrong together with its units.
    if of_labels or case.sample.share(TIGHT) >= 0.25 or case.sample.share() >= 0.5:
        layouts = [given.layout]
    if not of_labels or given.units == "pixels":
        for layout in layouts:
            as_written = replace(rows, boxes=BoxFormat(layout).boxes(numbers))
            formats += [BoxFormat(layout, u) for u in _units(as_written, size, case.is_stopped)]
    for box_format in formats:
        if box_format != given:
            yield box_format, replace(rows, boxes=box_format.boxes(numbers, size))


def _layouts(numbers: Floats, given: BoxFormat, of_labels: bool) -> list[str]:
    """The layouts that the numbers allow, with the given one first."""
    if of_labels and given.layout == "xyxy" and could_be_corners(numbers):
        return ["xyxy"]
    layouts = ["xyxy", "xywh", "cxcywh"] if of_labels else list(LAYOUTS)
    if not could_be_corners(numbers, 0.9):
        layouts = [layout for layout in layouts if layout not in ("xyxy", "yxyx")]
    return sorted(layouts, key=lambda layout: layout != given.layout)


def _units(rows: BoxRows, size: Floats, is_thorough: bool) -> Iterator[str]:
    """The units other than pixels that suit how far the rows reach.

    Boxes usually reach to near a network's edge. A thorough search allows for ones that do not.
    """
    if not np.isfinite(size).all():
        return
    if in_fractions(rows.boxes.sides) and in_fractions(rows.boxes.near):
        yield "fractions"
        return
    if (size[0] != size[1]).any():
        yield "swapped"
    extent = float(np.quantile(rows.boxes.far.max(axis=0), 0.95))
    for side in _NETWORK_SIDES:
        if not 0.92 * extent <= side <= (3 if is_thorough else 1.5) * extent:
            continue
        yield from (f"{kind}:{side}" for kind in ("letterbox", "stretch", "resize"))
        if (size == size[:, :1]).all():  # padded only to a multiple of the stride
            width, height = (32 * math.ceil(side * own / size.max() / 32) for own in size[:, 0])
            yield f"letterbox:{width}x{height}"
            yield (
                f"letterbox:{side}x{height + 32}"
                if width == side
                else f"letterbox:{width + 32}x{side}"
            )
