"""Whether the detections are where the objects are: in layout, units, scale and angle."""

import math
from dataclasses import replace

import numpy as np

from mapdiff.data.dataset import Rows
from mapdiff.data.geometry.rotated import corners_of, quads_from
from mapdiff.doctor.boxes import fractions_as_pixels, other_format
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.sizes import has_stated_sizes, other_scale, wrong_stated_sizes
from mapdiff.doctor.weighing import comparison, fits_well, is_decisive
from mapdiff.io.annotations import Annotations
from mapdiff.io.evidence import confident_sample

_CLEAR_LEAD = 0.03  # in mean IoU


def misplaced(case: Case) -> Objection | None:
    """The layout, units or image size under which the two sides fit decisively better."""
    if not len(case.sample) or fits_well(case.sample):
        return None
    if in_fractions := fractions_as_pixels(case):
        proposal = other_format(replace(case, is_stopped=True))
        return proposal.objection if proposal else in_fractions
    by_format, by_scale = other_format(case), other_scale(case)
    if by_format and by_scale:
        # Stretched detections and a wrong size look alike. A size that was typed is likelier the
        # fault, and otherwise a known format is likelier than a scale that was fitted.
        margin = _CLEAR_LEAD if has_stated_sizes(case) else -_CLEAR_LEAD
        is_format = by_format.sample.fit > by_scale.sample.fit + margin
        return (by_format if is_format else by_scale).objection
    if proposal := by_format or by_scale:
        return proposal.objection
    return wrong_stated_sizes(case) if has_stated_sizes(case) else None


def angles_in_degrees(case: Case) -> Objection | None:
    """Rotated boxes whose angles are degrees, and are being read as radians."""
    if case.joined is None or case.data.geometry != "rotated":
        return None
    options = case.joined.options
    sides = {
        "--gt-angles": (case.joined.labels, options.gt_angles),
        "--angles": (case.joined.detections, options.angles),
    }
    in_radians = {
        option: side
        for option, (side, stated) in sides.items()
        if side.rotated_boxes is not None and len(side.rotated_boxes) and stated != "degrees"
    }
    widest = {option: float(np.abs(_angles(side)).max()) for option, side in in_radians.items()}
    # A regressed angle may overshoot a little, but no tool writes radians well past a full turn.
    if wound := [option for option in widest if widest[option] > 3 * math.pi]:
        why = f"they reach {max(widest[option] for option in wound):.4g}"
        return _degrees_objection({option: in_radians[option] for option in wound}, why)
    if not in_radians:
        return None

    given = confident_sample(case.unclassed, pairs=1_000, exact=True)
    if not len(given) or fits_well(given):
        return None
    for option, side in in_radians.items():
        objects, detections = given.data.objects, given.data.detections
        if option == "--angles":
            other = given.with_rows(objects, _turned_by_degrees(detections, side))
        else:
            other = given.with_rows(_turned_by_degrees(objects, side), detections)
        if is_decisive(other, given):
            return _degrees_objection({option: side}, comparison(other, given))
    return None


def _angles(side: Annotations) -> np.ndarray:
    assert side.rotated_boxes is not None
    return side.rotated_boxes[:, 4]


def _turned_by_degrees(rows: Rows, side: Annotations) -> Rows:
    assert side.rotated_boxes is not None
    boxes = side.rotated_boxes[rows.position] * [1, 1, 1, 1, math.pi / 180]
    return replace(rows, shapes=quads_from(corners_of(boxes)))


def _degrees_objection(sides: dict[str, Annotations], why: str) -> Objection:
    sources = " and ".join(side.source for side in sides.values())
    repair = tuple(word for option in sides for word in (option, "degrees"))
    message = f"The angles of {sources} are degrees, not radians: {why}."
    return Objection("angle-degrees", message, repair)
