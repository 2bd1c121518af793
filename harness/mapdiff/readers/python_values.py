"""Labels and detections as a program holds them. Other libraries' types are known by their attributes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mapdiff.core.messages import InputError
from mapdiff.readers import box_table, coco, coco_results, json_files, tables
from mapdiff.readers.box_readings import Reading
from mapdiff.readers.sheet import Category, Image, Key, Sheet, classes_named, four_rows

COLUMNS = {"iscrowd": "crowd", "difficult": "difficult", "ignore": "ignore", "area": "area"}


def as_array(value: Any) -> Any:
    """Also from a torch tensor, on any device and of any precision."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value
        return value.numpy()
    return np.asarray(value)


def read_value(value: Any, source: str, detections: bool) -> Sheet:
    if isinstance(getattr(value, "dataset", None), Mapping):  # pycocotools and its rewrites
        value = value.dataset
    if hasattr(value, "to_pandas"):  # Polars and Arrow
        value = value.to_pandas()
    if hasattr(value, "iloc"):
        return box_table.read_table(tables.from_frame(value, source), detections)
    if isinstance(value, Mapping) and "annotations" in value:
        return coco.read_dataset(json_files.from_python(value, coco.CocoDataset, source), source)
    if hasattr(value, "annotations") and hasattr(value, "classes"):  # supervision's data set
        sheet = read_images(value.annotations.items(), source, detections)
        sheet.classes = [Category(c.id, value.classes[int(c.id or 0)]) for c in sheet.classes]
        return sheet
    if (
        hasattr(value, "orig_shape")
        or hasattr(value, "xyxy")
        or (isinstance(value, Mapping) and "boxes" in value)
    ):
        value = [value]
    if isinstance(value, Mapping):
        return read_images(value.items(), source, detections)
    if getattr(value, "ndim", None) == 2:
        return read_array(as_array(value), source, detections)
    if not isinstance(value, Iterable) or isinstance(value, bytes):
        raise InputError("format", f"{source} is a {type(value).__name__}, which holds no boxes.")
    items = list(value)
    if not items or (isinstance(items[0], Mapping) and "boxes" not in items[0]):
        records = json_files.from_python(items, list[coco_results.Detection], source)
        return coco_results.read_results([records], source)
    return read_images(((None, item) for item in items), source, detections)


def read_array(array: Any, source: str, detections: bool) -> Sheet:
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
        boxes = item.boxes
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
        return OneImage(
            item["boxes"], item["labels"], item.get("scores"), item.get("image_id"), size, {}, item
        )
    array = as_array(item)
    if array.size and (array.ndim != 2 or array.shape[1] != 5 + detections):
        raise ValueError(
            f"an array takes the columns x1, y1, x2, y2, {'score, ' * detections}class"
        )
    array = array.reshape(-1, 5 + detections)
    return OneImage(array[:, :4], array[:, -1], array[:, 4] if detections else None)


def read_images(items: Iterable[tuple[Any, Any]], source: str, detections: bool) -> Sheet:
    """Boxes are corners in pixels. Images without a key or an id go by their place in the list."""
    images, places = [], []
    names: dict[Any, str] = {}
    parts: dict[str, list[Any]] = {name: [] for name in ("boxes", "labels", "scores", *COLUMNS)}
    for index, (key, item) in enumerate(items):
        places.append(f"{source}[{index if key is None else key!r}]")
        try:
            one = one_image(item, detections)
            images.append(image_of(one.key if key is None else key, index, one.size))
            for name, column in columns_of(one, detections).items():
                parts[name].append(column)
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
    return Sheet(
        source,
        [images[index] for index in order],
        [Category(c.id, names.get(c.id, c.name)) for c in classes],
        np.argsort(order)[item_of],
        label,
        four_rows(joined["boxes"]),
        lambda row: f"{places[item_of[row]]}, box {row - np.searchsorted(item_of, item_of[row])}",
        Reading("xyxy"),
        score=joined["scores"] if detections else None,
        columns={ours: joined[n] if n == "area" else joined[n] > 0 for n, ours in COLUMNS.items()},
        lists_classes=False,
    )


def image_of(key: Any, index: int, size: Any) -> Image:
    name: Key = (
        f"#{index}" if key is None else as_array(key).item() if hasattr(key, "item") else key
    )
    sides = map(float, size)
    if isinstance(name, int) or key is None:
        return Image(name, None, *sides)
    return Image(None, str(name), *sides)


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
