"""Labels and detections as a program holds them. Other libraries' types are known by their attributes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import GenericAlias
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io import python_shapes
from mapdiff.io.annotations import Annotations, Category, Image, Key, classes_named, four_rows
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import box_table, coco_shapes
from mapdiff.io.parsing import json_files, tables
from mapdiff.io.python_shapes import as_array

COLUMNS = {"iscrowd": "crowd", "difficult": "difficult", "ignore": "ignore", "area": "area"}


def read_value(value: Any, source: str, detections: bool, geometry: Geometry | None) -> Annotations:
    if isinstance(getattr(value, "dataset", None), Mapping):  # pycocotools and its rewrites
        value = value.dataset
    if hasattr(value, "with_format") and "objects" in (getattr(value, "features", None) or ()):
        from mapdiff.io.formats.hugging_face import read_dataset

        return read_dataset(value, source, detections)
    if hasattr(value, "to_pandas"):  # Polars and Arrow
        value = value.to_pandas()
    if hasattr(value, "iloc"):
        return box_table.read_table(tables.from_frame(value, source), detections)
    if isinstance(value, Mapping) and "annotations" in value:
        records, held = python_shapes.coco_records(value["annotations"], geometry)
        decode = partial(json_files.from_python, {**value, "annotations": records}, source=source)
        return coco_shapes.dataset_from(decode, source, geometry, held)
    if hasattr(value, "annotations") and hasattr(value, "classes"):  # supervision's data set
        annotations = read_images(value.annotations.items(), source, detections, geometry)
        classes = [Category(c.id, value.classes[int(c.id or 0)]) for c in annotations.classes]
        return replace(annotations, classes=classes)
    if (
        hasattr(value, "orig_shape")
        or hasattr(value, "xyxy")
        or (isinstance(value, Mapping) and bool({"boxes", "labels"} & value.keys()))
    ):
        value = [value]
    if isinstance(value, Mapping):
        return read_images(value.items(), source, detections, geometry)
    if getattr(value, "ndim", None) == 2:
        return read_array(as_array(value), source, detections)
    if not isinstance(value, Iterable) or isinstance(value, bytes):
        raise InputError("format", f"{source} is a {type(value).__name__}, which holds no boxes.")
    items = list(value)
    if not items or (isinstance(items[0], Mapping) and not {"boxes", "labels"} & items[0].keys()):
        records, held = python_shapes.coco_records(items, geometry)
        return coco_shapes.results_from(
            lambda record: [json_files.from_python(records, GenericAlias(list, record), source)],
            source,
            geometry,
            held,
        )
    return read_images(((None, item) for item in items), source, detections, geometry)


def read_array(array: Any, source: str, detections: bool) -> Annotations:
    """The columns that pycocotools takes."""
    names = ["imageid", "x", "y", "w", "h", *["score"] * detections, "categoryid"]
    if array.shape[1] != len(names):
        raise InputError(
            "format",
            f"{source} has {array.shape[1]} columns. One array for all images takes {', '.join(names)}."
            " For one array an image, give a list or a dict of them.",
        )
    table = tables.Table(
        source, names, lambda index: array[:, index], lambda row: f"{source}, row {row}"
    )
    return box_table.read_table(table, detections)


@dataclass
class OneImage:
    boxes: Any
    labels: Any
    scores: Any = None
    key: Any = None
    size: Any = ()  # width and height
    names: Mapping[int, str] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)


def one_image(item: Any, detections: bool) -> OneImage:
    if hasattr(item, "orig_shape"):  # Ultralytics' Results
        boxes = item.obb if item.boxes is None else item.boxes
        return OneImage(
            boxes.xyxy, boxes.cls, boxes.conf, str(item.path), item.orig_shape[::-1], item.names
        )
    if hasattr(item, "xyxy"):  # supervision's Detections
        labels = [] if item.class_id is None else item.class_id
        names = dict(
            zip(as_array(labels).tolist(), map(str, item.data.get("class_name", ())), strict=False)
        )
        return OneImage(item.xyxy, labels, item.confidence, names=names, columns=item.data)
    if isinstance(item, Mapping):  # torchvision's and torchmetrics' dicts
        size = as_array(item.get("size", ())).tolist()[::-1]
        boxes = item.get("boxes")
        if boxes is None or np.shape(boxes)[1:] == (5,):
            boxes = (
                np.full((len(item["labels"]), 4), -1)
                if python_shapes.sole_geometry(item) != "box"
                else item["boxes"]
            )
        return OneImage(
            boxes, item["labels"], item.get("scores"), item.get("image_id"), size, {}, item
        )
    array = as_array(item)
    if array.size and (array.ndim != 2 or array.shape[1] != 5 + detections):
        raise ValueError(
            f"an array takes the columns x1, y1, x2, y2, {'score, ' * detections}class"
        )
    array = array.reshape(-1, 5 + detections)
    return OneImage(array[:, :4], array[:, -1], array[:, 4] if detections else None)


def read_images(
    items: Iterable[tuple[Any, Any]], source: str, detections: bool, geometry: Geometry | None
) -> Annotations:
    """Boxes are corners in pixels. Images without a key or an id go by their place in the list."""
    images, places, shapes = [], [], []
    names: dict[Any, str] = {}
    parts: dict[str, list[Any]] = {name: [] for name in ("boxes", "labels", "scores", *COLUMNS)}
    for index, (key, item) in enumerate(items):
        places.append(f"{source}[{index if key is None else key!r}]")
        try:
            one = one_image(item, detections)
            images.append(image_of(one.key if key is None else key, index, one.size))
            for name, column in columns_of(one, detections).items():
                parts[name].append(column)
            geometry = geometry or python_shapes.sole_geometry(item)
            if (
                geometry == "box"
                and python_shapes.sole_geometry(item) != "box"
                and isinstance(item, Mapping)
            ):
                raise KeyError("boxes")
            if geometry != "box" and (count := len(parts["boxes"][-1])):
                shapes += python_shapes.shapes_in(item, geometry, count)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise InputError("malformed", f"{places[-1]}: {fault}.") from None
        names |= one.names
    if len({image[:2] for image in images}) < len(images):
        raise InputError("id-repeated", f"{source} has an image more than once.")

    joined = {name: np.concatenate(part or [[]]) for name, part in parts.items()}
    order = np.arange(len(images))
    if all(isinstance(image.id, int) for image in images):
        order = np.argsort([image.id for image in images])  # type: ignore[arg-type]
    item_of = np.repeat(np.arange(len(images)), [len(boxes) for boxes in parts["boxes"]])
    classes, label = classes_named(joined["labels"].tolist())
    annotations = Annotations(
        source,
        [images[index] for index in order],
        [Category(c.id, names.get(c.id, c.name)) for c in classes],
        np.argsort(order)[item_of],
        label,
        four_rows(joined["boxes"]),
        lambda row: f"{places[item_of[row]]}, box {row - np.searchsorted(item_of, item_of[row])}",
        BoxFormat("xyxy"),
        score=joined["scores"] if detections else None,
        columns={ours: joined[n] if n == "area" else joined[n] > 0 for n, ours in COLUMNS.items()},
        lists_classes=False,
    )
    if geometry == "keypoints":
        unlabelled = np.array([not any(shape[2::3]) for shape in shapes], bool)
        annotations = annotations.with_columns(ignore=unlabelled)
    return (
        coco_shapes.with_shapes(annotations, shapes, geometry)
        if geometry and geometry != "box"
        else annotations
    )


def image_of(key: Any, index: int, size: Any) -> Image:
    name: Key = (
        f"#{index}" if key is None else as_array(key).item() if hasattr(key, "item") else key
    )
    width, height = map(float, size if len(size) else (np.inf, np.inf))
    if isinstance(name, int) or key is None:
        return Image(name, None, width, height)
    return Image(None, str(name), width, height)


def columns_of(one: OneImage, detections: bool) -> dict[str, Any]:
    boxes = as_array(one.boxes).astype(float)
    if boxes.size and (boxes.ndim != 2 or boxes.shape[1] != 4):
        raise ValueError(f"boxes have the shape {boxes.shape}, not N x 4")
    count = boxes.size // 4
    if detections and one.scores is None and count:
        raise KeyError("scores")
    columns = {"labels": as_array(one.labels).ravel()}
    for name, value in {
        "scores": one.scores,
        **{name: one.columns.get(name) for name in COLUMNS},
    }.items():
        columns[name] = (
            np.full(count, np.nan) if value is None else as_array(value).astype(float).ravel()
        )
    for name, column in columns.items():
        if len(column) != count:
            raise ValueError(f"it has {count} boxes but {len(column)} {name}")
    if not count:
        columns["labels"] = np.arange(0)
    return {"boxes": boxes.reshape(-1, 4), **columns}
