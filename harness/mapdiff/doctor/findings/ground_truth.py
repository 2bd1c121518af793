"""Findings about annotations that evaluators treat differently, or that are not what they seem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted, examples
from mapdiff.doctor.findings.draft import Alternative, Draft, difference, first_where, other_rules
from mapdiff.evaluation import Evaluation
from mapdiff.matching.classes import region_rows
from mapdiff.metrics.catalogue import headline_of
from mapdiff.protocols import Named

# What each benchmark calls the regions that hold for every class.
_IGNORE_REGIONS = {"kitti": "DontCare", "visdrone": "class 0", "crowdhuman": "mask"}
_ON_A_CROWD = {
    "none": "counts detections there as false positives",
    "ordinary": "takes each for an object to find",
    "ignore": "ignores unmatched detections there",
    "group": "takes each for one object to find",
    "mask": "deletes the objects and detections there",
}


def difficult_objects(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    count, row = evaluation.facts.difficult, first_where(rows, difficult="none")
    if not count or row is None:
        return None
    removed = evaluation.measure(replace(row.protocol, difficult="removed")).value
    value = "none" if removed is None else f"{removed:.4f}"
    return Draft(
        "difficult",
        count,
        f"{row.name} counts {counted(count, 'difficult object')} like any other."
        f" With {row.name},difficult=removed its {headline_of(row.protocol).name} is {value}.",
        other_rules("That", evaluation, row, difficult="removed"),
    )


def ignore_flags(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    objects, row = evaluation.data.objects, first_where(rows, ignore="unused")
    count = int((objects.ignore & ~objects.crowd).sum())
    if not count or row is None:
        return None
    is_pose = evaluation.data.geometry == "keypoints"
    which = "without labelled keypoints" if is_pose else "flagged ignore"
    return Draft(
        "ignore-flag",
        count,
        f"{row.name} counts {counted(count, 'object')} {which} like any other.",
        other_rules("ignore=used", evaluation, row, ignore="used"),
    )


def unused_image_labels(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """From `--image-labels`, or LVIS's lists of the classes that were checked on each image."""
    count = int(evaluation.data.federation.listed.sum())
    if not count or first_where(rows, judged="federated") or first_where(rows, judged="exhaustive"):
        return None
    return Draft(
        "image-labels-unused",
        count,
        f"{rows[0].name} disregards the image-level labels of {counted(count, 'image')}, and judges"
        " every class on every image. The protocols openimages and lvis use them.",
        other_rules("judged=federated", evaluation, rows[0], judged="federated"),
    )


def crowds(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """COCO's crowds, or a benchmark's ignore regions under a protocol that is not its own."""
    data = evaluation.data
    if not evaluation.facts.crowds:
        return None
    count = data.crowd_regions()
    if data.benchmark in _IGNORE_REGIONS:
        return _ignore_regions(evaluation, rows, count)
    message = "COCO ignores detections there, and YOLO and VOC do not."
    by_flag = first_where(rows, crowd="ordinary", ignore="crowd")
    if by_flag and (data.objects.crowd & ~data.objects.ignore).any():
        message += (
            f" {by_flag.name} goes by the field ignore, and takes a crowd without it for an object"
            " to find. Add crowd=ignore if the labels mark their ignore regions as crowds."
        )
    return Draft(
        "crowd",
        count,
        f"{counted(count, 'crowd region')}: {message}",
        _other_crowd_rule(evaluation, first_where(rows, crowd="ignore") or rows[0]),
    )


def _ignore_regions(evaluation: Evaluation, rows: Sequence[Named], count: int) -> Draft | None:
    benchmark = evaluation.data.benchmark
    foreign = [row for row in rows if not (row.tool and row.tool.name.startswith(benchmark))]
    if not foreign:
        return None
    row = foreign[0]
    return Draft(
        "ignore-regions",
        count,
        f"{counted(count, 'ignore region')} ({_IGNORE_REGIONS[benchmark]}) taken as a crowd of every"
        f" class: {row.name} {_ON_A_CROWD[row.protocol.crowd]}. The benchmark's own rules are"
        f" -p {benchmark}.",
        _other_crowd_rule(evaluation, row),
    )


def regions_missing(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """Most converters of KITTI's labels drop DontCare, which the benchmark's figure depends on."""
    data, row = evaluation.data, first_where(rows, class_list="kitti", any_class="no")
    if row is None or data.benchmark or evaluation.facts.crowds:
        return None
    if len(region_rows(data, row.protocol)):
        return None
    return Draft(
        "ignore-regions",
        0,
        f"The labels have no DontCare regions, on which {row.name} ignores detections. If a"
        " conversion dropped them, the figures are lower than the benchmark's.",
    )


def _other_crowd_rule(evaluation: Evaluation, row: Named) -> Alternative:
    if row.protocol.crowd == "none":
        return other_rules("Ignoring detections there", evaluation, row, crowd="ignore")
    return other_rules("Deleting the regions", evaluation, row, crowd="none")


def classes_without_objects(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    data, row = evaluation.data, first_where(rows, any_class="no")
    has_objects = np.bincount(data.objects.label, minlength=len(data.classes)) > 0
    if row is None or has_objects.all() or not has_objects.any():
        return None
    has_detections = np.bincount(data.detections.label, minlength=len(data.classes)) > 0
    empty = np.flatnonzero(has_detections & ~has_objects)
    if not len(empty):
        return None

    def counted_as_zero() -> float | None:
        value = evaluation.measure(replace(row.protocol, empty_classes="skip")).value
        share = float(has_objects.sum() / (has_objects.sum() + len(empty)))
        return difference(value and value * share, value)

    names = examples(data.classes[label] for label in empty[:4])
    message = f"Detections but no objects in {counted(len(empty), 'class')} ({names}):"
    message += " most evaluators leave those out."
    if zeroing := first_where(rows, any_class="no", empty_classes="zero"):
        message += f" {zeroing.name} scores each 0, unless you add empty_classes=skip."
    return Draft(
        "class-without-truth",
        len(empty),
        message,
        Alternative("Counting them as 0", row, counted_as_zero),
    )


def duplicate_labels(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    count, row = evaluation.facts.duplicates, first_where(rows, duplicates="keep")
    if not count:
        return None
    return Draft(
        "duplicate-labels",
        count,
        f"{counted(count, 'label')} with the class and box of another: Ultralytics merges those.",
        other_rules("Merging", evaluation, row, duplicates="merge") if row else None,
    )


def area_field(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """The `area` decides an object's size range, and scales the distances between keypoints."""
    data = evaluation.data
    if not len(data.objects) or not data.reading.has_pixels:
        return None
    by_size = [row for row in rows if "sizes" in row.protocol.extras]
    if by_size and (draft := _impossible_areas(data, by_size[0])):
        return draft
    row = first_where(rows, oks="area")
    if data.geometry != "keypoints" or row is None:
        return None
    count = int(np.isclose(data.objects.area, data.objects.boxes.area, rtol=1e-3).sum())
    if 2 * count < len(data.objects):
        return None
    return Draft(
        "area-field",
        count,
        f"The area of {counted(count, 'object')} is that of its box. {row.name} scales keypoint"
        " distances (OKS) by it, and COCO's own areas are those of masks, about half as large.",
        other_rules("Taking 0.53 of the box, with oks=coco-box,", evaluation, row, oks="coco-box"),
    )


def _impossible_areas(data: Dataset, row: Named) -> Draft | None:
    """Areas that no shape in the box could have, and that put the object in another size range."""
    if data.geometry == "rotated":
        return None
    area, box_area = data.objects.area, data.objects.boxes.area
    borders = np.square(row.protocol.sizes)
    is_moved = np.digitize(area, borders) != np.digitize(box_area, borders)
    # A thin object's mask may fill little of its box, but few objects of a data set are that thin.
    is_too_small = area < box_area / 20
    if is_too_small.mean() < 0.3 or data.geometry == "mask":
        is_too_small = area <= 1
    is_wrong = is_moved & (box_area > 0) & (is_too_small | (area > 1.25 * box_area))
    if not is_wrong.any():
        return None
    count, first = int(is_wrong.sum()), int(is_wrong.argmax())
    return Draft(
        "area-field",
        count,
        f"The area of {counted(count, 'object')} does not suit its box (first: {area[first]:.4g},"
        f" with a box of {box_area[first]:.4g} square pixels). Small, medium and large go by the"
        " area, so the metrics by size are off. Without the field, each box's own is used.",
    )
