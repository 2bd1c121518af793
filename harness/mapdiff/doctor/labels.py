"""Objections that the ground truth gives by itself.

Detections with the same mistake fit it all the better, so they are no evidence here.
"""

import numpy as np

from mapdiff.data.arrays import Flags, Floats, median
from mapdiff.data.boxes import Boxes
from mapdiff.data.geometry.keypoints import Keypoints
from mapdiff.data.messages import counted
from mapdiff.doctor.boxes import format_objection
from mapdiff.doctor.objection import Case, Objection
from mapdiff.io.annotations import could_be_corners, in_fractions
from mapdiff.io.box_format import BoxFormat

_ROWS_SAMPLED = 2_000


def misread_labels(case: Case) -> Objection | None:
    """Boxes whose own numbers speak against the layout or the units that they are being read in."""
    labels, objects = case.labels, case.data.objects
    if case.data.geometry != "box" or labels.box_format.units != "pixels" or len(objects) < 8:
        return None
    rows = slice(None, None, len(objects) // _ROWS_SAMPLED + 1)
    numbers = labels.numbers[:, objects.position[rows]]
    size = case.data.images.size[:, objects.image[rows]]
    if in_fractions(numbers) and np.isfinite(size).all() and size.min() > 16:
        fractions = labels.box_format._replace(units="fractions")
        return format_objection(labels, fractions, "no number is above 2", "gt-")
    if labels.box_format.layout == "xyxy" and (why := _signs_of_sizes(numbers)):
        return format_objection(labels, BoxFormat("xywh"), why, "gt-")
    if labels.box_format.layout != "xywh":
        return None
    if why := _signs_of_corners(numbers, size, objects.area[rows]):
        return format_objection(labels, BoxFormat("xyxy"), why, "gt-")
    if why := _signs_of_centres(numbers, size):
        return format_objection(labels, BoxFormat("cxcywh"), why, "gt-")
    return None


def _overrun(boxes: Boxes, size: Floats) -> Flags:
    """By axis and box: whether it leaves the image on the right, or at the bottom."""
    return boxes.far > size * 1.02 + 2


def _signs_of_corners(numbers: Floats, size: Floats, area: Floats) -> str | None:
    if not could_be_corners(numbers):
        return None
    given, corners = Boxes(numbers), Boxes(numbers, has_corners=True)
    why = "in every box the third and fourth numbers exceed the first and second"
    overrun = _overrun(given, size).any(axis=0).mean()
    if overrun >= 0.15 and _overrun(corners, size).any(axis=0).mean() <= 0.02:
        return f"{why}, and {overrun:.0%} leave the image as given"
    is_area_of_corners = np.isclose(area, corners.area, rtol=0.02)
    if np.mean(is_area_of_corners & ~np.isclose(area, given.area, rtol=0.02)) > 0.5:
        return f"{why}, and their areas are those of the corners"
    # Second corners move with first corners. True sizes stay, or shrink towards the far edge.
    if np.unique(np.round(np.log1p(np.abs(numbers)) * 5), axis=1).shape[1] >= 20:
        moves_along = min(_correlation(numbers[axis], numbers[axis + 2]) for axis in (0, 1))
        if moves_along >= 0.8 and np.median(corners.area) <= 0.3 * np.median(given.area):
            return f"{why}, and rise and fall with them"
    return None


def _signs_of_sizes(numbers: Floats) -> str | None:
    """Second corners that lie before the first, and without regard to them, are widths and heights."""
    inside_out = (numbers[2:] < numbers[:2]).any(axis=0).mean()
    # Boxes that were drawn from the far corner are inside out too, but their corners move together.
    moves_along = max(_correlation(numbers[axis], numbers[axis + 2]) for axis in (0, 1))
    if inside_out < 0.3 or moves_along > 0.3:
        return None
    return f"as two corners, {inside_out:.0%} have a negative width or height"


def _signs_of_centres(numbers: Floats, size: Floats) -> str | None:
    """Corners that never come within half a box of the top or the left are centres."""
    overrun = _overrun(Boxes(numbers), size)
    centred = BoxFormat("cxcywh").boxes(numbers)
    if overrun.sum(axis=1).min() < 3 or overrun.any(axis=0).mean() < 0.05:
        return None
    if np.unique(np.round(numbers[:2] / size * 8), axis=1).shape[1] < 12:  # too few places to tell
        return None
    if _overrun(centred, size).any() or centred.near.min() < -2:
        return None
    return f"{overrun.any(axis=0).mean():.0%} leave the image as given, and none that way"


def _correlation(first: Floats, second: Floats) -> float:
    if not first.std() or not second.std():
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def placeholder_boxes(case: Case) -> Objection | None:
    """Rows of zeros that pad an array or stand for an empty image, and would count as objects.

    In COCO's, YOLO's and the benchmarks' files such a row is an object, since their own tools count it.
    """
    labels, objects = case.labels, case.data.objects
    is_coco = case.joined is not None and "last_with_id" in case.joined.labels.columns
    is_yolo = labels.box_format == BoxFormat("cxcywh", "fractions")
    if case.data.geometry != "box" or is_coco or is_yolo or case.data.benchmark:
        return None
    is_blank = ((labels.numbers == 0) | (labels.numbers == -1)).all(axis=0)
    rows = np.flatnonzero(is_blank[objects.position] & ~objects.crowd & ~objects.ignore)
    if not len(rows):
        return None
    image = case.data.images.names[objects.image[rows[0]]]
    return Objection(
        "box-placeholder",
        f"In {labels.source}, the box of {counted(len(rows), 'object')} holds only 0 or -1, first on"
        f" the image {image}. No detection can find such an object. If the rows are padding, leave"
        " them out. For an image without objects, leave a table's class and box empty.",
    )


def placeholder_areas(case: Case) -> Objection | None:
    """Poses whose `area` is not their size. OKS divides each distance by it."""
    objects = case.data.objects
    if not isinstance(objects.shapes, Keypoints):
        return None
    is_scored = (objects.shapes.points[..., 2] > 0).any(axis=1) & ~objects.crowd
    is_scored &= objects.boxes.area > 0
    area, box_area = objects.area[is_scored], objects.boxes.area[is_scored]
    if not len(area):
        return None
    is_tiny = (area <= 1) & (area < box_area / 100)
    if is_tiny.mean() >= 0.1:
        what = f"{is_tiny.sum():,} of {counted(len(area), 'object')} have an area of at most 1"
    elif len(area) >= 5 and median(area / box_area) < 1 / 20:
        what = f"the areas are about {median(area / box_area):.1%} of their boxes'"
    elif len(area) >= 5 and np.ptp(area) == 0 and box_area.max() > 1.5 * box_area.min():
        what = f"all {len(area):,} objects have the area {area[0]:g}, whatever their size"
    else:
        return None
    return Objection(
        "area-placeholder",
        f"In {case.labels.source}, {what}. Keypoint similarity (OKS) is scaled by the area, so the"
        " number would mean nothing. Write the true areas, or remove the field to use each box's.",
    )
