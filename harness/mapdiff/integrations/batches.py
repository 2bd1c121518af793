"""A training loop's batches: reading one, and joining many into a Dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, counted
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import LEFT_OUT, Annotations, Category, Image, Key, concatenate
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.coco import id_order
from mapdiff.io.geometries import made_comparable
from mapdiff.io.joining.assemble import assemble
from mapdiff.io.options import Options
from mapdiff.io.python_images import read_images

ImageDicts = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Batch:
    """Some images, copied out of the caller's tensors. It never changes, and can be pickled."""

    keys: Sequence[Key]  # by image; a sampler may put one twice into a batch
    ground_truth: Annotations
    detections: Annotations

    @property
    def boxes(self) -> int:
        return len(self.ground_truth.image) + len(self.detections.image)


def check_lists(predictions: Any, targets: Any) -> None:
    """Refuse anything but two lists with an item for each image."""
    for name, value in (("predictions", predictions), ("targets", targets)):
        if isinstance(value, Mapping | str) or not hasattr(value, "__len__"):
            wanted = f"The {name} are a list with a dict for each image"
            raise InputError("usage", f"{wanted}, not a value of type {type(value).__name__}.")
    if len(predictions) != len(targets):
        counts = f"{counted(len(predictions), 'prediction')} for {counted(len(targets), 'target')}"
        raise InputError("malformed", f"The batch has {counts}.")
    for index, target in enumerate(targets):
        if not isinstance(target, Mapping):
            wanted = f"targets[{index}] must be a dict with boxes and labels"
            raise InputError("usage", f"{wanted}, not a value of type {type(target).__name__}.")


def read_batch(
    predictions: ImageDicts,
    targets: ImageDicts,
    keys: Sequence[Key],
    classes: Sequence[Category] | None,
    options: Options,
    geometry: Geometry,
) -> Batch:
    """Read and check one batch. Without `classes`, any whole number is a label."""
    sides = []
    for items, source in ((targets, "targets"), (predictions, "predictions")):
        are_detections = source == "predictions"
        layout = options.boxes or "xyxy"
        side = read_images(enumerate(items), source, are_detections, geometry, layout)
        side.check_numbers()
        _check_labels(side, classes)
        sides.append(side)
    if geometry != "box":  # shapes are checked when they are assembled
        assemble(*made_comparable(sides[0], sides[1], options), np.arange(len(keys)))
    ground_truth, detections = (replace(side, place=str) for side in sides)  # drops a closure
    return Batch(keys, ground_truth, detections)


def _check_labels(side: Annotations, classes: Sequence[Category] | None) -> None:
    known = None if classes is None else {category.id for category in classes}
    for index, label in enumerate(side.classes):
        if label.id is None or (known is not None and label.id not in known):
            place = side.place(int(np.argmax(side.label == index)))
            wanted = "a whole number" if known is None else "one of the classes"
            message = f"{place}: the label {label.name or label.id} is not {wanted}."
            raise InputError("category-unknown", message)


def in_order(keys: Iterable[Key]) -> list[Key]:
    """The distinct keys, numbers first."""
    return sorted(set(keys), key=lambda key: (id_order(key), str(key)))


def dataset_of(
    batches: Sequence[Batch], classes: Sequence[Category] | None, options: Options
) -> Dataset:
    """One Dataset, with its images in order of key. An image that comes again counts once."""
    if not batches:
        return frame_of([], classes or [])
    keys = [key for batch in batches for key in batch.keys]
    ground_truth = _end_to_end([batch.ground_truth for batch in batches])
    detections = _end_to_end([batch.detections for batch in batches])
    if classes is None:
        classes = [Category(key) for key in in_order(_ids(ground_truth) + _ids(detections))]

    first_with = {key: index for index, key in reversed(list(enumerate(keys)))}
    distinct = in_order(keys)
    kept = [first_with[key] for key in distinct]
    images = [ground_truth.images[i]._replace(id=k) for i, k in zip(kept, distinct, strict=True)]
    image_of = np.full(len(keys), LEFT_OUT)
    image_of[kept] = np.arange(len(kept))
    ground_truth = _with_classes(ground_truth, classes).with_images(images, image_of)
    sides = made_comparable(ground_truth, _with_classes(detections, classes), options)
    return assemble(*sides, image_of)


def frame_of(keys: Sequence[Key], classes: Sequence[Category]) -> Dataset:
    """A Dataset with these images and classes, and no boxes."""
    images = [Image(key) for key in keys]
    nothing = replace(read_images([], "", True, "box"), images=images, classes=classes)
    return assemble(nothing, nothing, np.arange(len(keys)))


def _end_to_end(sides: Sequence[Annotations]) -> Annotations:
    """One side of several batches, whose images all stay apart."""
    has_one_layout = len({side.box_format for side in sides if len(side.image)}) < 2
    parts, first = [], 0
    for side in sides:
        images = [Image(first + n, None, i.width, i.height) for n, i in enumerate(side.images)]
        parts.append(replace(side if has_one_layout else _as_corners(side), images=images))
        first += len(images)
    return concatenate(parts)


def _as_corners(side: Annotations) -> Annotations:
    corners = side.box_format.boxes(side.numbers).xyxy().T
    return replace(side, numbers=corners, box_format=BoxFormat("xyxy"))


def _ids(side: Annotations) -> list[Any]:
    return [category.id for category in side.classes]


def _with_classes(side: Annotations, classes: Sequence[Category]) -> Annotations:
    place = {category.id: index for index, category in enumerate(classes)}
    class_of = np.array([place[key] for key in _ids(side)], int)
    return replace(side, classes=classes, label=class_of[side.label])
