"""A training loop's batches: reading one, and joining many into a Dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from mapdiff.data.dataset import Dataset
from mapdiff.data.limits import BOXES_PER_IMAGE, LARGEST_NUMBER
from mapdiff.data.messages import InputError, counted
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations, Category, Image, Key
from mapdiff.io.formats.coco import id_order
from mapdiff.io.geometries import made_comparable
from mapdiff.io.joining.assemble import assemble
from mapdiff.io.options import Options
from mapdiff.io.python_images import ImageRows, annotations_of, read_items

ImageDicts = Sequence[Mapping[str, Any]]


class KeptImage(NamedTuple):
    """One image of a batch. It never changes."""

    key: Key  # a sampler may give one twice
    ground_truth: ImageRows
    detections: ImageRows

    @property
    def boxes(self) -> int:
        return len(self.ground_truth.boxes) + len(self.detections.boxes)

    @property
    def label_digest(self) -> int:
        """Equal for one image in every process, however it was resized or flipped."""
        return hash(tuple(sorted(self.ground_truth.labels.astype(float).tolist())))


@dataclass(frozen=True)
class LoopFormat:
    """How a loop's batches are read. Without `classes`, any whole number is a label."""

    classes: tuple[Category, ...] | None
    geometry: Geometry
    box_format: str
    sigmas: tuple[float, ...] | None

    def read(
        self, predictions: ImageDicts, targets: ImageDicts, keys: Sequence[Key]
    ) -> list[KeptImage]:
        """Read one batch, and refuse it if anything in it could not be scored later."""
        geometry, layout = self.geometry, self.box_format
        ground_truth = read_items(enumerate(targets), "targets", False, geometry, layout)
        detections = read_items(enumerate(predictions), "predictions", True, geometry, layout)
        if geometry != "box" or not self._is_plainly_valid([*ground_truth, *detections]):
            self._assembled(ground_truth, detections)
        return list(map(KeptImage, keys, ground_truth, detections))

    def dataset_of(self, images: Sequence[KeptImage]) -> Dataset:
        """One Dataset, with its images in order of key. Of a repeated image, the first counts."""
        first_with = {image.key: image for image in reversed(images)}
        ground_truth, detections = [], []
        for key in in_order(first_with):
            own = first_with[key]
            image = own.ground_truth.image._replace(id=key)
            ground_truth.append(own.ground_truth._replace(image=image))
            detections.append(own.detections._replace(image=image))
        return self._assembled(ground_truth, detections)

    def _is_plainly_valid(self, rows: list[ImageRows]) -> bool:
        """A quick look, which spares most batches the full checks."""
        numbers = [own.boxes.ravel() for own in rows]
        numbers += [column for own in rows for column in own.columns.values()]
        if not np.abs(np.concatenate(numbers)).max(initial=0) <= LARGEST_NUMBER:
            return False
        if any(len(own.boxes) > BOXES_PER_IMAGE for own in rows):
            return False
        if self.classes is None:
            return all(own.labels.dtype.kind in "iu" or not len(own.labels) for own in rows)
        return all(self._labels.issuperset(own.labels.tolist()) for own in rows)

    @cached_property
    def _labels(self) -> frozenset[Any]:
        return frozenset(category.id for category in self.classes or ())

    def _assembled(self, ground_truth: list[ImageRows], detections: list[ImageRows]) -> Dataset:
        sides = [
            annotations_of(ground_truth, "targets", False, self.geometry),
            annotations_of(detections, "predictions", True, self.geometry),
        ]
        for side in sides:
            side.check_numbers()
            self._check_labels(side)
        classes = self.classes
        if classes is None:
            ids = {category.id for side in sides for category in side.classes}
            classes = tuple(map(Category, sorted(cast(set[int], ids))))
        labels, found = (_with_classes(side, classes) for side in sides)
        labels, found = made_comparable(labels, found, Options(sigmas=self.sigmas))
        return assemble(labels, found, np.arange(len(ground_truth)))

    def _check_labels(self, side: Annotations) -> None:
        unknown = [category for category in side.classes if category.id is None]
        if self.classes is not None:
            unknown = [category for category in side.classes if category.id not in self._labels]
        if unknown:
            # One label that is no whole number turns all into names, so look for that one.
            label = min(unknown, key=lambda c: (c.name or "").removesuffix(".0").isdigit())
            place = side.place(int(np.argmax(side.label == side.classes.index(label))))
            wanted = "a whole number" if self.classes is None else "one of the classes"
            message = f"{place}: the label {label.name or label.id} is not {wanted}."
            raise InputError("category-unknown", message)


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


def in_order(keys: Iterable[Key]) -> list[Key]:
    """The distinct keys, numbers first."""
    return sorted(set(keys), key=lambda key: (id_order(key), str(key)))


def frame_of(keys: Sequence[Key], classes: Sequence[Category]) -> Dataset:
    """A Dataset with these images and classes, and no boxes."""
    images = [Image(key) for key in keys]
    nothing = replace(annotations_of([], "", True, "box"), images=images, classes=classes)
    return assemble(nothing, nothing, np.arange(len(keys)))


def _with_classes(side: Annotations, classes: Sequence[Category]) -> Annotations:
    place = {category.id: index for index, category in enumerate(classes)}
    class_of = np.array([place[category.id] for category in side.classes], int)
    return replace(side, classes=classes, label=class_of[side.label])
