"""Boxes that are being read in the wrong spelling or the wrong units."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import BoxRows
from mapdiff.doctor.mistake import Mistake
from mapdiff.io.annotations import Annotations, could_be_corners, in_fractions
from mapdiff.io.box_format import LAYOUTS, BoxFormat
from mapdiff.io.evidence import MEETS, Sample

NETWORK_SIDES = sorted([*range(96, 2049, 32), 300, 600, 1333])
CODES = {
    "xyxy": "box-xyxy",
    "cxcywh": "box-centre",
    "xywh": "box-xywh",
    "yxyx": "box-swapped",
    "yxhw": "box-swapped",
}
UNITS = {
    "pixels": ("box-pixels", "pixels"),
    "fractions": ("box-normalised", "fractions of the image"),
    "letterbox": ("box-letterbox", "the pixels of a letterboxed network input"),
    "resize": ("box-letterbox", "the pixels of a resized network input"),
    "stretch": ("box-stretch", "the pixels of a stretched network input"),
}


def tight_share(sample: Sample) -> float:
    return float(np.mean(sample.best_iou >= 0.75))


def fits_well(sample: Sample) -> bool:
    """So well that no other reading can be decisively better."""
    return tight_share(sample) >= 0.5


def is_decisive(other: Sample, given: Sample) -> bool:
    """Many detections gain, hardly any lose, and the fits are too tight to be chance."""
    ours, theirs = other.best_iou, given.best_iou
    gains = np.count_nonzero((ours >= MEETS) & (ours > theirs + 0.1))
    losses = np.count_nonzero((theirs >= MEETS) & (theirs > ours + 0.1))
    if gains < 5 or gains < 5 * losses or not other.is_tight:
        return False
    share = gains / len(ours)
    return bool(gains >= 12 and share >= 0.3) or bool(
        10 * given.located <= gains and (share >= 0.6 or (gains >= 20 and share >= 0.1))
    )


def evidence(other: Sample, given: Sample) -> str:
    shares = [f"{sample.located / len(sample):.0%}" for sample in (given, other)]
    text = "{} of confident detections meet an object as given, and {} that way".format(*shares)
    if other.located < 1.5 * given.located:
        text += (
            f", with a mean IoU of {given.best_iou.mean():.2f} against {other.best_iou.mean():.2f}"
        )
    return text


def reread(sheet: Annotations, rows: BoxRows, sample: Sample, reading: BoxFormat) -> Boxes:
    return reading.boxes(sheet.numbers[:, rows.position], sample.data.images.size[:, rows.image])


def mistake_of(sheet: Annotations, reading: BoxFormat, why: str, side: str = "") -> Mistake:
    code, words, repair = "", [], []
    if reading.layout != sheet.box_format.layout:
        code, repair = CODES[reading.layout], [f"--{side}boxes", reading.layout]
        words.append(f"are {LAYOUTS[reading.layout]}, not {LAYOUTS[sheet.box_format.layout]}")
    if reading.units != sheet.box_format.units:
        kind, _, frame = reading.units.partition(":")
        code, repair = UNITS[kind][0], [*repair, f"--{side}units", reading.units]
        words.append(f"are in {UNITS[kind][1]}" + f" of {frame}" * bool(frame))
    return Mistake(code, f"The boxes of {sheet.source} {' and '.join(words)}: {why}.", repair)


def misread_labels(truth: Annotations) -> tuple[BoxFormat, Mistake] | None:
    """From the labels alone, since detections with the same mistake fit them all the better."""
    if truth.box_format.units != "pixels" or len(truth.image) < 8:
        return None
    size = np.array([*(image[2:4] for image in truth.images), (np.inf, np.inf)]).T[:, truth.image]
    known = np.isfinite(size).all()
    if in_fractions(truth.numbers) and known and size.min() > 16:
        reading = truth.box_format._replace(units="fractions")
        return reading, mistake_of(truth, reading, "no number is above 2", "gt-")
    if truth.box_format.layout != "xywh" or not could_be_corners(truth.numbers):
        return None

    def overrun(boxes: Boxes) -> float:
        return float((boxes.far > size * 1.02 + 2).any(axis=0).mean())

    given, corners = Boxes(truth.numbers), Boxes(truth.numbers, has_corners=True)
    area = truth.columns.get("area", np.nan)
    why = "in every box the third and fourth numbers exceed the first and second"
    if overrun(given) >= 0.15 and overrun(corners) <= 0.02:
        why += f", and {overrun(given):.0%} leave the image as given"
    elif (
        np.mean(
            np.isclose(area, corners.area, rtol=0.02) & ~np.isclose(area, given.area, rtol=0.02)
        )
        > 0.5
    ):
        why += ", and their areas are those of the corners"
    elif len(truth.image) < 50 or np.median(corners.area / given.area) > 0.15:
        return None
    return BoxFormat("xyxy"), mistake_of(truth, BoxFormat("xyxy"), why, "gt-")


def readings_of(
    numbers: Floats, given: BoxFormat, size: Floats, fits_some: bool
) -> Iterator[BoxFormat]:
    """The simplest first. A spelling that `fits_some` objects tightly is right, whatever the units."""
    spellings = [s for s in LAYOUTS if s not in ("xyxy", "yxyx") or could_be_corners(numbers, 0.9)]
    spellings.sort(key=lambda spelling: spelling != given.layout)
    yield from (BoxFormat(spelling) for spelling in spellings)
    if not np.isfinite(size).all():
        return
    if in_fractions(numbers):
        yield from (BoxFormat(spelling, "fractions") for spelling in spellings)
        return
    for spelling in spellings[: 1 if fits_some else None]:
        extent = float(np.quantile(BoxFormat(spelling).boxes(numbers).far.max(axis=0), 0.95))
        for side in (side for side in NETWORK_SIDES if 0.92 * extent <= side <= 1.5 * extent):
            yield from (
                BoxFormat(spelling, f"{kind}:{side}") for kind in ("letterbox", "stretch", "resize")
            )
            if (size == size[:, :1]).all():  # padded only to a multiple of the stride
                width, height = (32 * math.ceil(side * s / size.max() / 32) for s in size[:, 0])
                yield BoxFormat(spelling, f"letterbox:{width}x{height}")


def misread_boxes(
    truth: Annotations, found: Annotations, sample: Sample
) -> tuple[Annotations, Annotations, Sample, Mistake] | None:
    """The sheets as they should be read, if some reading fits decisively better."""
    objects, detections = sample.data.objects, sample.data.detections
    numbers, size = (
        found.numbers[:, detections.position],
        sample.data.images.size[:, detections.image],
    )
    best: tuple[Sample, BoxFormat, bool] | None = None
    highest = sample.fit
    trials = [
        (reading, False)
        for reading in readings_of(numbers, found.box_format, size, tight_share(sample) >= 0.25)
    ]
    if truth.box_format.layout != "xyxy" or not could_be_corners(truth.numbers):
        trials += [(truth.box_format._replace(layout=s), True) for s in ("xyxy", "xywh", "cxcywh")]
    for reading, of_labels in trials:
        if of_labels:
            other = sample.with_boxes(reread(truth, objects, sample, reading), detections.boxes)
        else:
            other = sample.with_boxes(objects.boxes, reading.boxes(numbers, size))
        # Among so many frames, one will be next to no change at all, and fit the noise better.
        merit = other.fit - 0.015 * (
            reading.units.count(":") + bool(re.search(r"\dx", reading.units))
        )
        if merit > highest:
            best, highest = (other, reading, of_labels), merit
    if best and is_decisive(best[0], sample):
        other, reading, of_labels = best
        why = evidence(other, sample)
        if of_labels:
            return (
                replace(truth, box_format=reading),
                found,
                other,
                mistake_of(truth, reading, why, "gt-"),
            )
        return truth, replace(found, box_format=reading), other, mistake_of(found, reading, why)
    if (
        found.box_format.units == "pixels"
        and in_fractions(found.numbers)
        and len(sample) >= 5
        and np.median(objects.boxes.sides) > 8
    ):
        reading = found.box_format._replace(units="fractions")
        return (
            truth,
            found,
            sample,
            mistake_of(found, reading, "no number is above 2, unlike the labels'"),
        )
    return None
