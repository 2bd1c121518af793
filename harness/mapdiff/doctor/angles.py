"""Rotated boxes whose angles are being read in the wrong unit, or in the wrong direction."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Rows
from mapdiff.data.geometry.rotated import Quads, corners_of, quads_from
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.weighing import comparison, fits_well, is_decisive
from mapdiff.io.box_format import ANGLE_UNITS
from mapdiff.io.evidence import Sample, confident_sample

_MEANINGS = {
    "radians": "radians, clockwise",
    "degrees": "degrees, clockwise",
    "radians-ccw": "radians, counter-clockwise",
    "degrees-ccw": "degrees, counter-clockwise",
}


class _Side(NamedTuple):
    option: str
    source: str
    boxes: Floats  # as written: a row of centre x, centre y, width, height and angle for each
    unit: str  # as it is being read

    @property
    def widest(self) -> float:
        return float(np.abs(self.boxes[:, 4]).max())

    @property
    def cannot_be_radians(self) -> bool:
        """A regressed angle may overshoot a little, but no tool writes radians well past a turn."""
        return self.widest > 3 * math.pi

    @property
    def seems_radians(self) -> bool:
        """Whether the angles end where ranges of radians do. As degrees, they would turn nothing."""
        ends = (math.pi / 2, 3 * math.pi / 4, math.pi)
        return len(self.boxes) >= 10 and any(0.85 * e <= self.widest <= 1.05 * e for e in ends)

    def rows_in(self, unit: str, rows: Rows) -> Rows:
        """A sample's rows of this side, with their angles read in another unit."""
        boxes = self.boxes[rows.position] * [1, 1, 1, 1, ANGLE_UNITS[unit]]
        return replace(rows, shapes=quads_from(corners_of(boxes)))


def misread_angles(case: Case) -> Objection | None:
    """The unit and direction of the angles under which the rotated boxes fit decisively better."""
    sides = list(_sides_with_angles(case))
    too_wide = [side for side in sides if side.cannot_be_radians and "radians" in side.unit]
    if len(too_wide) == 2:
        return _objection({side.option: "degrees" for side in too_wide}, sides, _reach(too_wide))
    too_narrow = [side for side in sides if side.seems_radians and "degrees" in side.unit]
    if len(too_narrow) == 2:
        why = f"they reach only {max(side.widest for side in sides):.4g}"
        return _objection({side.option: "radians" for side in sides}, sides, why)
    if not sides:
        return None

    given = confident_sample(case.unclassed, pairs=1_000, exact=True)
    if len(given) and (too_wide or too_narrow or not fits_well(given)):
        units, best = max(_trials(too_wide or too_narrow or sides, given), key=_merit)
        across = given.with_rows(given.data.objects, _quarter_turned(given.data.detections))
        if across.fit > best.fit and is_decisive(across, given):
            return Objection(
                "angle-direction",
                f"The rotated boxes of {case.detections.source} are a quarter turn off, as if width"
                f" and height were exchanged: {comparison(across, given)}.",
            )
        if is_decisive(best, given):
            return _objection(units, sides, comparison(best, given))
    if too_wide:
        return _objection({too_wide[0].option: "degrees"}, sides, _reach(too_wide))
    return None


def _sides_with_angles(case: Case) -> Iterator[_Side]:
    if case.joined is None or case.data.geometry != "rotated":
        return
    for option, side in ("--angles", case.joined.detections), ("--gt-angles", case.joined.labels):
        if side.rotated_boxes is not None and len(side.rotated_boxes):
            as_written = side.rotated_boxes * [1, 1, 1, 1, 1 / ANGLE_UNITS[side.angle_unit]]
            yield _Side(option, side.source, as_written, side.angle_unit)


def _trials(sides: list[_Side], given: Sample) -> Iterator[tuple[dict[str, str], Sample]]:
    objects, detections = given.data.objects, given.data.detections
    for side in sides:
        for unit in ANGLE_UNITS:
            if unit == side.unit or (side.cannot_be_radians and "radians" in unit):
                continue
            if side.option == "--angles":
                sample = given.with_rows(objects, side.rows_in(unit, detections))
            else:
                sample = given.with_rows(side.rows_in(unit, objects), detections)
            yield {side.option: unit}, sample


def _merit(trial: tuple[dict[str, str], Sample]) -> float:
    """Reversing either side's angles fits about as well. The detections are likelier at fault."""
    units, sample = trial
    return sample.fit - (0.03 if "--gt-angles" in units else 0)


def _quarter_turned(rows: Rows) -> Rows:
    assert isinstance(rows.shapes, Quads)
    centre = rows.shapes.corners.mean(axis=1, keepdims=True)
    turned = (rows.shapes.corners - centre)[..., ::-1] * [-1, 1]
    return replace(rows, shapes=quads_from(centre + turned))


def _reach(sides: list[_Side]) -> str:
    return f"they reach {max(side.widest for side in sides):.4g}"


def _objection(units: dict[str, str], sides: list[_Side], why: str) -> Objection:
    """`units` has the right value for each option that is to change."""
    changed = [side for side in sides if side.option in units]
    unit = units[changed[0].option]
    sources = " and ".join(side.source for side in changed)
    message = f"The angles of {sources} are {_MEANINGS[unit]}: {why}."
    code = "angle-degrees" if "degrees" in unit else "angle-direction"
    return Objection(code, message, tuple(word for pair in units.items() for word in pair))
