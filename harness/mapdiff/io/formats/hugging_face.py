"""Hugging Face's detection data sets: a row an image, with its boxes in the column `objects`.

They come as an image folder's `metadata.jsonl`, as the Hub's Parquet files and as `datasets.Dataset`.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Image, known_side
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.tables import parquet_file

_CLASS_KEYS = ("category", "categories", "category_id", "label", "labels", "class", "class_id")
_SCORE_KEYS = ("score", "scores", "confidence")
_IMAGE_KEYS = ("file_name", "image", "image_id", "id", "width", "height", "objects")
# The guide's boxes are COCO's, but the format does not fix that, and data sets with corners exist.
_LAYOUTS = ("xywh", "xyxy", "cxcywh")

_Record = dict[str, Any]


class _Picture(Struct):
    path: str | None = None


class _Row(Struct):
    objects: dict[str, list[Any] | None] | list[_Record] | None
    file_name: str | None = None
    image: _Picture | str | None = None
    image_id: int | str | None = None
    id: int | str | None = None
    width: float | None = None
    height: float | None = None


def claims(source: Source) -> bool:
    if source.kind == "parquet":
        with parquet_file(source.path) as file:
            return "objects" in file.schema_arrow.names
    return {"objects", "bbox"} <= source.keys and not source.has_key("images", "annotations")


def read(source: Source) -> Annotations:
    if source.kind == "parquet":
        return read_shards([source.path], source)
    annotations = _read_records(source.records(dict), None, str(source.path), source.is_detections)
    return columns.with_image_files(annotations, source.folder)


def read_shards(paths: list[Path], source: Source) -> Annotations:
    """Parquet files as one table, so that rows without a name or an id are numbered throughout."""
    records = []
    for path in paths:
        with parquet_file(path) as file:
            leaves = [column.path for column in file.schema]
            names = [name for name in file.schema_arrow.names if f"{name}.bytes" not in leaves]
            table = file.read(names + [leaf for leaf in leaves if leaf == "image.path"])
            declared = _declared_classes(file.schema_arrow)
        records += table.to_pylist()
    return _read_records(records, declared, str(source.path), source.is_detections)


def read_dataset(dataset: Any, source: str, is_detections: bool) -> Annotations:
    """A `datasets.Dataset`. Its pictures are not decoded."""
    records = []
    for batch in dataset.with_format("arrow").iter(batch_size=256):
        for record in batch.to_pylist():
            if isinstance(record.get("image"), dict):
                record["image"] = {"path": record["image"].get("path")}
            records.append(record)
    declared = _declared_classes(dataset.features.arrow_schema)
    return _read_records(records, declared, source, is_detections)


def _declared_classes(schema: Any) -> list[str] | None:
    """The names of the `ClassLabel` of the objects, which `datasets` keeps in a table's metadata."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"]["objects"]
        fields = _item_of(feature)
        class_key = next(key for key in _CLASS_KEYS if key in fields)
        return [str(name) for name in _item_of(fields[class_key])["names"]]
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration):
        return None


def _item_of(feature: Any) -> Any:
    """What a list holds, in either way that `datasets` describes one. Other features stay."""
    return feature[0] if isinstance(feature, list) else feature.get("feature", feature)


def _read_records(
    records: list[_Record], declared: list[str] | None, source: str, is_detections: bool
) -> Annotations:
    rows = json_files.convert(records, list[_Row], source)
    images = [_image_of(row, index) for index, row in enumerate(rows)]
    columns.refuse_repeated_images(images, source)
    by_image = [_fields_of(row, f"{source}, row {n}") for n, row in enumerate(rows, 1)]
    image = columns.image_of_rows(objects.get("bbox", ()) for objects in by_image)
    place = columns.place_on_image(source, images, image)
    fields = _end_to_end(by_image)

    def take_out(keys: tuple[str, ...], shape: Any) -> list[Any] | None:
        """The values of the first key that the objects have. What is left become attributes."""
        for key in keys:
            if key in fields:
                return json_files.convert(fields.pop(key), list[shape], f"{source}, all of {key}")
        return None

    numbers = json_files.box_columns(take_out(("bbox",), tuple[float, float, float, float]) or [])
    words, scores = take_out(_CLASS_KEYS, int | str), take_out(_SCORE_KEYS, float)
    further: dict[str, Any] = {}
    if crowds := take_out(("iscrowd", "is_crowd"), bool):
        further["crowd"] = np.array(crowds, bool)
    if areas := take_out(("area",), float | None):
        further["area"] = np.array(areas, np.float64)
    label: Ints
    if words is None:
        classes, label = [Category(name="object")], np.zeros(len(image), np.int64)
    else:
        classes, label = columns.classes_of(words)
    annotations = Annotations(
        source,
        images,
        classes,
        image,
        label,
        numbers,
        place,
        BoxFormat(units=columns.units_of(numbers)),
        score=columns.scores_if_any(np.array(scores or [], np.float64), is_detections),
        columns=further,
        attributes=columns.attributes_from(fields),
        image_attributes=columns.attributes_of(
            [{k: v for k, v in record.items() if k not in _IMAGE_KEYS} for record in records]
        ),
        open_layouts=_layouts_left_open(numbers, further.get("area")),
        lists_classes=False,
        has_classes=words is not None,
    )
    return _with_declared_classes(annotations, declared) if declared and words else annotations


def _end_to_end(by_image: list[dict[str, list[Any]]]) -> dict[str, list[Any]]:
    """Each key's values over all images, with None where an image lacks the key."""
    fields: dict[str, list[Any]] = {key: [] for objects in by_image for key in objects}
    for objects in by_image:
        for key, values in fields.items():
            values += objects.get(key) or [None] * len(objects.get("bbox", ()))
    return fields


def _layouts_left_open(numbers: Floats, areas: Floats | None) -> tuple[str, ...]:
    """Areas that are the product of the last two numbers show that those are sides."""
    if areas is not None and np.allclose(areas, numbers[2] * numbers[3], rtol=0.01, atol=1e-9):
        return tuple(layout for layout in _LAYOUTS if layout != "xyxy")
    return _LAYOUTS


def _with_declared_classes(annotations: Annotations, names: list[str]) -> Annotations:
    positions = [category.id for category in annotations.classes]
    if not all(isinstance(index, int) and index < len(names) for index in positions):
        message = f"{annotations.source} has classes that are not among its {len(names)} names."
        raise InputError("class-names", message)
    classes = [Category(index, name) for index, name in enumerate(names)]
    label = np.array(positions, np.int64)[annotations.label]
    return replace(annotations, classes=classes, label=label, lists_classes=True)


def _image_of(row: _Row, index: int) -> Image:
    name = row.file_name or (row.image.path if isinstance(row.image, _Picture) else row.image)
    key = row.id if row.image_id is None else row.image_id
    if key is None and name is None:
        key = index
    return Image(key, name, known_side(row.width), known_side(row.height))


def _fields_of(row: _Row, place: str) -> dict[str, list[Any]]:
    """A row's objects as lists of one length, whichever way they are written."""
    if isinstance(row.objects, list):
        keys = dict.fromkeys(key for record in row.objects for key in record)
        fields = {key: [record.get(key) for record in row.objects] for key in keys}
    else:
        fields = {key: values for key, values in (row.objects or {}).items() if values}
    for key, values in fields.items():
        if len(values) != (boxes := len(fields.get("bbox", ()))):
            raise InputError(
                "malformed", f"{place}: it has {boxes} of bbox, but {len(values)} of {key}."
            )
    return fields
