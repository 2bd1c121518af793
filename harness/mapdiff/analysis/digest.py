"""Digests of a data set's labels and detections, which tell whether two runs had the same ones.

The parts come from the fields of `Objects`, so a new column is covered without a change here.
Images and classes go by name, and ids count only as far as they can move a number.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import BoxRows, Dataset, Objects

# Columns of `Objects` that are hashed in a form of their own.
_HASHED_APART = {*(f.name for f in fields(BoxRows)), "id", "last_with_id", "attributes"}


def label_digests(data: Dataset) -> dict[str, str]:
    """Return a digest for each part of the ground truth, such as "boxes" or "crowd"."""
    return {name: _sha256(values)[:16] for name, values in _label_parts(data)}


def unordered_digest(data: Dataset) -> str:
    """Return one digest of the ground truth that is the same in any order of an image's objects."""
    objects = data.objects
    flags = (objects.crowd, objects.difficult, objects.ignore)
    order = np.lexsort(
        (*flags, objects.area, *objects.boxes.xywh().T, objects.label, objects.image)
    )
    objects = objects[order]
    # Outlines are numbered in the order of the file, so each goes by its first row instead.
    _, first_row, codes = np.unique(objects.outline, return_index=True, return_inverse=True)
    objects = replace(objects, outline=np.where(objects.outline, first_row[codes] + 1, 0))
    return _sha256([label_digests(replace(data, objects=objects))])[:16]


def detections_digest(data: Dataset) -> str:
    """Return one digest of the detections' images, classes, boxes, shapes and scores."""
    rows = data.detections
    values = [*_placement(data, rows), rows.boxes.xywh(), rows.score, _shape_records(rows)]
    return f"sha256:{_sha256(values)}"


def differing_parts(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """Name the parts in which two results of `label_digests` differ."""
    parts = [name for name in {**one, **other} if one.get(name) != other.get(name)]
    # An object that is added or removed changes every column, which is not worth listing.
    return ["objects"] if "objects" in parts else parts


def _label_parts(data: Dataset) -> Iterator[tuple[str, list[Any]]]:
    objects, federation = data.objects, data.federation
    yield "objects", _placement(data, objects)
    yield "boxes", [objects.boxes.xywh()]
    if objects.shapes:
        yield "shapes", [_shape_records(objects)]
    for column in fields(Objects):
        if column.name not in _HASHED_APART:
            yield column.name, [getattr(objects, column.name)]
    yield "annotation ids", [objects.id == 0, objects.last_with_id == objects.position]
    for name, values in objects.attributes.items():
        yield f"{name} of objects", [values]

    images, classes = _labelled_images(data), _labelled_classes(data)
    yield "images", [_names(data.images.names, images), np.argsort(data.images.id_rank[images])]
    yield "image sizes", [data.images.size[:, images]]
    for name, values in data.images.attributes.items():
        yield f"{name} of images", [values[images]]
    yield "classes", [_names(data.classes, classes), _names(federation.frequency, classes)]
    if data.unscored_classes:
        yield "unscored classes", [data.unscored_classes]
    yield "verified classes", [federation.listed[images], *_groups(data, federation.verified)]
    yield "not exhaustive classes", _groups(data, federation.partial)


def _labelled_images(data: Dataset) -> Ints:
    """The images, without those that only the detections may have brought in as background."""
    if data.reading.lists_images:
        return np.arange(len(data.images))
    return np.union1d(data.objects.image, np.flatnonzero(data.federation.listed))


def _labelled_classes(data: Dataset) -> Ints:
    """The classes, without those that only the detections may have brought in."""
    if data.reading.lists_classes:
        return np.arange(len(data.classes))
    return np.unique(data.objects.label)


def _names(names: Sequence[str], indices: Ints) -> list[str]:
    return [names[index] for index in indices.tolist()]


def _by_name(names: Sequence[str], indices: Ints) -> list[Any]:
    """A column of indices in a form that does not depend on the names which it leaves unused."""
    used, codes = np.unique(indices, return_inverse=True)
    return [_names(names, used), codes]


def _placement(data: Dataset, rows: BoxRows) -> list[Any]:
    return [*_by_name(data.images.names, rows.image), *_by_name(data.classes, rows.label)]


def _groups(data: Dataset, groups: Ints) -> list[Any]:
    image, label = np.divmod(np.unique(groups), max(len(data.classes), 1))
    return [*_by_name(data.images.names, image), *_by_name(data.classes, label)]


def _shape_records(rows: BoxRows) -> list[Any]:
    return [rows.shapes.records(), rows.shapes.about()] if rows.shapes else []


def _sha256(values: Sequence[Any]) -> str:
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            # Adding 0 gives -0.0 the bits of 0.0, and a NaN's bits differ between machines.
            numbers = np.where(np.isnan(value), -np.inf, value + 0.0)
            content = np.ascontiguousarray(numbers, "<f8").tobytes()
        else:
            content = json.dumps(value, default=np.ndarray.tolist).encode()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()
