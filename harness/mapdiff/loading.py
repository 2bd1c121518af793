"""Ground truth and detections, in any two formats, as one Dataset that the doctor has seen."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.doctor.box_mistakes import fits_well, misread_boxes, misread_labels
from mapdiff.doctor.class_mistakes import misread_classes
from mapdiff.doctor.mistake import Mistake, refuse
from mapdiff.doctor.size_mistakes import wrong_size
from mapdiff.io import in_processes
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.evidence import Sample, confident_sample
from mapdiff.io.formats.coco_shapes import geometries_in, wanted_of
from mapdiff.io.geometries import in_geometry, made_comparable, stated_geometry
from mapdiff.io.joining.assemble import assemble, with_classes
from mapdiff.io.joining.classes import join_classes, settle_classes
from mapdiff.io.joining.images import join_images
from mapdiff.io.joining.layouts import settle_spelling
from mapdiff.io.metadata.image_sizes import stated_sizes, with_sizes
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import opening_of
from mapdiff.io.sides import read


def load(ground_truth: Any, detections: Any = (), **options: Any) -> Dataset:
    """Read labels and detections, each from a file, a folder or a Python value.

    The keywords are the command line's input options, such as `image_sizes` and `as_is`. Raises
    InputError, with the file and the place, for input that cannot be scored or is being misread.
    """
    settings = Options(**options)
    truth, found = read_both_at_once(ground_truth, detections, settings)
    found = found or read_detections(detections, ground_truth, settings)
    if not truth or truth.geometry != found.geometry:
        truth = read_labels_for(found, ground_truth, settings)
    return join(truth, found, settings).data


def read_both_at_once(
    ground_truth: Any, detections: Any, options: Options
) -> tuple[Annotations | None, Annotations | None]:
    """As far as that can be done. Labels in JSON are read the same whatever the detections' images are."""
    if not isinstance(detections, str):
        return None, None
    early: list[Annotations] = []
    is_json = (
        isinstance(ground_truth, str)
        and ground_truth.lower().endswith(".json")
        and os.path.isfile(ground_truth)
    )
    geometry = stated_geometry(options)

    def meanwhile() -> None:
        if is_json:
            wanted = wanted_of(geometry, geometries_in(opening_of(Path(detections))))
            with suppress(InputError):  # the detections' faults come first
                early.append(read_labels_for(None, ground_truth, replace(options, geometry=wanted)))

    # A byte of labels takes three times as long as one of detections.
    busy = 3 * os.path.getsize(ground_truth) if is_json else 0
    found = in_processes.read_results(Path(detections), geometry, meanwhile, busy)
    return next(iter(early), None), found


class Joined(NamedTuple):
    """The data, and how the detections' sheet became part of it."""

    data: Dataset
    image_of: Ints
    class_of: Ints
    reading: BoxFormat


def join(truth: Annotations, found: Annotations, settings: Options) -> Joined:
    truth, found = made_comparable(truth, found, settings)
    spelling = settings.gt_boxes or (settings.boxes if truth.open_layouts else None)
    truth = as_stated(truth, spelling, settings.gt_units)
    found = as_stated(found, settings.boxes, settings.units)
    truth, image_of = join_images(truth, found, settings)
    truth, found = settle_spelling(truth, found, image_of)
    data = assemble(truth, found, image_of)
    if settings.as_is:
        classes = join_classes(truth, found, data, settings)
    else:
        data, sample, mistakes = examine_boxes(truth, found, image_of, data, settings)
        classes = join_classes(truth, found, data, settings)
        refuse([*mistakes, *filter(None, [misread_classes(truth, found, classes, data, sample)])])
    truth, class_of = settle_classes(truth, found, classes, settings.as_is)
    data = replace(with_classes(data, truth, class_of), findings=(*truth.findings, *found.findings))
    return Joined(data, image_of, class_of, found.box_format)


def read_detections(detections: Any, ground_truth: Any, options: Options) -> Annotations:
    try:
        found = read(detections, True, replace(options, split=None))
    except InputError as error:
        if error.code in ("no-scores", "format", "malformed") and are_swapped(
            ground_truth, detections
        ):
            raise swapped(ground_truth, detections) from None
        raise
    if found.score is None and len(found.image):
        if are_swapped(ground_truth, detections):
            raise swapped(ground_truth, detections)
        raise InputError("no-scores", f"{found.source} lacks scores, so it is not detections.")
    found = replace(found, score=np.zeros(0)) if found.score is None else found
    return in_geometry(found, stated_geometry(options))


def read_labels_for(found: Annotations | None, ground_truth: Any, options: Options) -> Annotations:
    geometry = found.geometry if found else stated_geometry(options) or "box"
    truth = read(ground_truth, False, replace(options, geometry=geometry), found)
    if found and found.outlines:
        from mapdiff.io.formats.yolo_poses import refuse_misread

        refuse_misread(truth, found)
    truth = in_geometry(truth, geometry)
    # Labels that a model helped to make keep its scores, but only in a whole data set.
    if (
        truth.score is not None
        and len(truth.image)
        and not {"id", "difficult"} & truth.columns.keys()
    ):
        raise InputError("format", f"{truth.source} holds detections, not ground truth.")

    if options.image_labels:
        from mapdiff.io.metadata.image_labels import with_image_labels

        truth = with_image_labels(truth, Path(options.image_labels))
    truth = with_sizes(truth, stated_sizes(options), "--image-sizes")
    if options.hierarchy:
        from mapdiff.io.metadata.hierarchy import with_hierarchy

        truth = with_hierarchy(truth, Path(options.hierarchy))
    return truth


def are_swapped(ground_truth: Any, detections: Any) -> bool:
    try:
        first, second = read(ground_truth, True, Options()), read(detections, False, Options())
    except InputError:
        return False
    return first.score is not None and second.score is None


def swapped(*sources: Any) -> InputError:
    first, second = (
        s if isinstance(s, str | Path) else f"the {n}"
        for s, n in zip(sources, ("first", "second"), strict=True)
    )
    message = f"The arguments are swapped: {first} holds detections and {second} holds labels."
    return InputError("swapped", f"{message} Give the ground truth first.")


def as_stated(sheet: Annotations, spelling: str | None, units: str | None) -> Annotations:
    return replace(
        sheet,
        box_format=sheet.box_format.overridden(spelling, units),
        open_layouts=() if spelling else sheet.open_layouts,
        other_score_column=sheet.other_score_column
        and as_stated(sheet.other_score_column, spelling, units),
        columns={
            name: column for name, column in sheet.columns.items() if name != "area" or not units
        },
    )


def examine_boxes(
    truth: Annotations, found: Annotations, image_of: Ints, data: Dataset, options: Options
) -> tuple[Dataset, Sample, list[Mistake]]:
    """The data as it should be read, so that the classes can be judged on boxes that fit."""
    mistakes: list[Mistake] = []
    if data.geometry != "box":
        return data, confident_sample(data), []
    if labels := misread_labels(truth):
        truth, mistakes = replace(truth, box_format=labels[0]), [labels[1]]
        data = assemble(truth, found, image_of)
    sample = confident_sample(data)
    if not len(sample) or fits_well(sample):
        return data, sample, mistakes

    boxes, size = misread_boxes(truth, found, sample), None
    if truth.box_format.units == "fractions" and options.image_sizes is not None:
        one_size = isinstance(stated_sizes(options), Image)
        size = wrong_size(sample, data.detections.boxes.far.max(axis=1), one_size)
        # Stretched detections and a wrong size look alike. One size for all is likelier the fault.
        if size and boxes and boxes[2].fit > size[0].fit + (0.03 if one_size else -1):
            size = None
    if size:
        return size[0].data, size[0], [*mistakes, size[1]]
    if boxes:
        return assemble(boxes[0], boxes[1], image_of), boxes[2], [*mistakes, boxes[3]]
    return data, sample, mistakes
