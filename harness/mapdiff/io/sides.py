"""Reading the ground truth and the detections, each from a file, a folder or a Python value."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io import in_processes
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import Source, read_source
from mapdiff.io.formats.coco_shapes import geometries_in, wanted_of
from mapdiff.io.geometries import in_geometry, stated_geometry
from mapdiff.io.metadata.lists import LISTED, split_images
from mapdiff.io.options import Options, cannot_apply
from mapdiff.io.parsing.files import opening_of


def read_both(
    ground_truth: Any, detections: Any, options: Options
) -> tuple[Annotations, Annotations]:
    """The labels and the detections, in one geometry.

    The detections come first, since they tell which split and which geometry are meant.
    """
    if isinstance(detections, list | tuple) and detections:
        from mapdiff.io.python_values import with_ids_of_targets

        detections = with_ids_of_targets(detections, ground_truth)
    labels, predictions = _read_at_once(ground_truth, detections, options)
    if predictions is None:
        try:
            predictions = read_detections(detections, options)
        except InputError as error:
            if error.code in ("no-scores", "format", "malformed"):
                _refuse_swapped(ground_truth, detections)
            raise
    if labels is None or labels.geometry != predictions.geometry:
        labels = read_labels(ground_truth, options, predictions)
    return labels, _as_labels_declare(labels, predictions, stated_geometry(options))


def read_detections(source: Any, options: Options) -> Annotations:
    detections = read(source, True, replace(options, split=None))
    if detections.score is None:
        if len(detections.image):
            message = f"{detections.source} lacks scores, so it is not detections."
            raise InputError("no-scores", message)
        detections = replace(detections, score=np.zeros(0))
    return in_geometry(detections, stated_geometry(options))


def read_labels(
    source: Any, options: Options, detections: Annotations | None = None
) -> Annotations:
    """The ground truth, in the detections' geometry and for their split."""
    stated = stated_geometry(options)
    geometry: Geometry = detections.geometry if detections else stated or "box"
    options, other_side = replace(options, geometry=geometry), detections
    if listed := split_images(options):
        nothing = np.arange(0)
        other_side = replace(
            detections or Annotations("", [], [], nothing, nothing, np.zeros((4, 0)), str),
            images=listed,
            split=LISTED,
        )
        options = replace(options, split=None)
    labels = read(source, False, options, other_side)
    if options.split is not None and labels.split is None:
        reason = f"{labels.source} has no splits, and {options.split} is no file of image names"
        raise cannot_apply("split", reason)
    if detections:
        geometry = _as_labels_declare(labels, detections, stated).geometry
    # Labels that a model helped to make keep its scores, but only in a whole data set.
    is_data_set = bool({"id", "difficult"} & labels.columns.keys())
    if labels.score is not None and len(labels.image) and not is_data_set:
        raise InputError("format", f"{labels.source} holds detections, not ground truth.")
    return in_geometry(labels, geometry)


def read(
    source: Any, is_detections: bool, options: Options, detections: Annotations | None = None
) -> Annotations:
    """Either side, as its format gives it."""
    geometry = stated_geometry(options)
    if isinstance(source, str | os.PathLike):
        file = Source(Path(source), is_detections, options, geometry, detections)
        annotations = read_source(file)
        if file.kind not in ("json", "parquet") and annotations.box_format.units == "pixels":
            from mapdiff.io.parsing.numbers import refuse_grouped_thousands

            refuse_grouped_thousands(annotations.numbers, annotations.place)
    else:
        from mapdiff.io.python_values import read_value

        name = "<detections>" if is_detections else "<ground truth>"
        annotations = read_value(source, name, is_detections, geometry)
    annotations.check_numbers()
    return annotations


def _as_labels_declare(
    labels: Annotations, detections: Annotations, stated: Geometry | None
) -> Annotations:
    """YOLO saves poses and polygons as rows that look alike. The labels say which they are."""
    if not detections.outlines:
        return detections
    from mapdiff.io.formats.yolo_poses import as_labels_declare

    return as_labels_declare(labels, detections, stated)


def _read_at_once(
    ground_truth: Any, detections: Any, options: Options
) -> tuple[Annotations | None, Annotations | None]:
    """A large file of COCO results in several processes, and labels in JSON meanwhile.

    This only saves time. A side that it does not suit, or that has a fault, comes back as None.
    """
    if not isinstance(detections, str | os.PathLike):
        return None, None
    path, geometry = Path(detections), stated_geometry(options)
    is_json = (
        isinstance(ground_truth, str | os.PathLike)
        and str(ground_truth).lower().endswith(".json")
        and os.path.isfile(ground_truth)
    )
    labels = None

    def meanwhile() -> None:
        nonlocal labels
        if is_json:
            wanted = wanted_of(geometry, geometries_in(opening_of(path)))
            with suppress(InputError):
                labels = read_labels(ground_truth, replace(options, geometry=wanted))

    predictions = in_processes.read_results(path, geometry, meanwhile)
    return labels, predictions


def _refuse_swapped(ground_truth: Any, detections: Any) -> None:
    try:
        first, second = read(ground_truth, True, Options()), read(detections, False, Options())
    except InputError:
        return
    if first.score is not None and second.score is None:
        one = ground_truth if isinstance(ground_truth, str | Path) else "the first"
        other = detections if isinstance(detections, str | Path) else "the second"
        message = f"The arguments are swapped: {one} holds detections and {other} holds labels."
        raise InputError("swapped", f"{message} Give the ground truth first.") from None
