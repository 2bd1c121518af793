"""Values with an item for each image: dicts of tensors, arrays, and other libraries' results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations, Category, Image, classes_named, four_rows
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import coco_shapes
from mapdiff.io.python_shapes import as_array, shapes_in, sole_geometry, stated_layout

_FLAGS = {"iscrowd": "crowd", "difficult": "difficult", "ignore": "ignore"}
_OPTIONAL_COLUMNS = (*_FLAGS, "area")
_NO_BOX = -1  # stands for each number of a box, where an item has only other shapes


@dataclass
class _Item:
    """One image's values, in whatever types its library has."""

    boxes: Any
    labels: Any
    scores: Any = None
    key: Any = None
    size: Sequence[float] = ()  # width and height
    layout: str | None = None  # of the boxes, if their type fixes it
    class_names: Mapping[int, str] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)


class ImageRows(NamedTuple):
    """One image's values as arrays of one length, which share no memory with the caller's."""

    image: Image
    place: str  # for messages
    geometry: Geometry
    boxes: Floats
    layout: str
    labels: Any
    columns: dict[str, Floats]  # the scores, or the optional columns that it has
    shapes: Sequence[Any]
    class_names: Mapping[int, str]


def read_images(
    items: Iterable[tuple[Any, Any]], source: str, detections: bool, geometry: Geometry | None
) -> Annotations:
    """Read an item for each image. See `read_items`."""
    rows = read_items(items, source, detections, geometry)
    for own in rows:
        _refuse_padding(own)
    return annotations_of(rows, source, detections, rows[0].geometry if rows else geometry or "box")


def read_items(
    items: Iterable[tuple[Any, Any]],
    source: str,
    detections: bool,
    geometry: Geometry | None,
    layout: str = "xyxy",
) -> list[ImageRows]:
    """Copy each image's values out of its library's types.

    Args:
        items: Each image's key and item. Without a key or an `image_id`, it goes by its place.
        source: What messages call the whole.
        detections: Whether the items have scores.
        geometry: What to read. By default boxes, or else the shapes that the first item has.
        layout: That of boxes whose type does not state one. They are in pixels.
    """
    rows = []
    for index, (key, value) in enumerate(items):
        place = f"{source}[{index if key is None else key!r}]"
        try:
            geometry = geometry or sole_geometry(value)
            item = _item_of(value, detections, geometry)
            image = _image_of(item.key if key is None else key, index, item.size)
            boxes, labels, columns = _arrays_of(item, detections)
            has_shapes = geometry != "box" and len(boxes)
            shapes = shapes_in(value, geometry, len(boxes)) if has_shapes else ()
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise InputError("malformed", f"{place}: {fault}.") from None
        own_layout, names = item.layout or layout, item.class_names
        rows.append(
            ImageRows(image, place, geometry, boxes, own_layout, labels, columns, shapes, names)
        )
    return rows


def annotations_of(
    rows: Sequence[ImageRows], source: str, detections: bool, geometry: Geometry
) -> Annotations:
    """Some images' rows as one side. Images that all have numbers for ids are put in their order."""
    images, places = [own.image for own in rows], [own.place for own in rows]
    if len({(image.id, image.name) for image in images}) < len(images):
        raise InputError("id-repeated", f"{source} has an image more than once.")
    order = np.arange(len(images))
    if all(isinstance(image.id, int) for image in images):
        order = np.argsort([image.id for image in images])  # type: ignore[arg-type]
    item_of = np.repeat(np.arange(len(images)), [len(own.boxes) for own in rows])
    classes, label = _classes_of(rows)
    numbers, layout = _boxes_of(rows)
    annotations = Annotations(
        source,
        [images[index] for index in order],
        classes,
        np.argsort(order)[item_of],
        label,
        numbers,
        lambda row: f"{places[item_of[row]]}, box {row - np.searchsorted(item_of, item_of[row])}",
        BoxFormat(layout),
        score=_column(rows, "scores") if detections else None,
        columns={} if detections else _object_columns(rows),
        lists_classes=False,
    )
    if geometry == "box":
        return annotations
    shapes = [shape for own in rows for shape in own.shapes]
    if geometry == "keypoints":
        unlabelled = np.array([not any(shape[2::3]) for shape in shapes], bool)
        annotations = annotations.with_columns(ignore=unlabelled)
    return coco_shapes.with_shapes(annotations, shapes, geometry)


def _refuse_padding(own: ImageRows) -> None:
    """Rows of -1 that fill a batch to one length would be scored as a class that is never found."""
    if own.geometry == "box" and own.labels.dtype.kind in "if" and (own.labels == -1).any():
        is_padding = (own.labels == -1) & np.isin(own.boxes, (0, -1)).all(axis=1)
        if is_padding.any():
            place = f"{own.place}, box {np.argmax(is_padding)}"
            message = f"{place} is padding, with the label -1 and no size. Leave such rows out."
            raise InputError("malformed", message)


def _item_of(value: Any, detections: bool, geometry: Geometry) -> _Item:
    if isinstance(value, Mapping):  # torchvision's and torchmetrics' dicts
        return _item_of_dict(value, geometry)
    if hasattr(value, "orig_shape"):  # Ultralytics' Results
        boxes = value.obb if value.boxes is None else value.boxes
        if boxes is None:
            raise ValueError("these results hold no boxes")
        size = value.orig_shape[::-1]
        return _Item(boxes.xyxy, boxes.cls, boxes.conf, str(value.path), size, "xyxy", value.names)
    if hasattr(value, "xyxy"):  # supervision's Detections
        labels = [] if value.class_id is None else value.class_id
        words = map(str, value.data.get("class_name", ()))
        class_names = dict(zip(as_array(labels).tolist(), words, strict=False))
        return _Item(
            value.xyxy, labels, value.confidence, None, (), "xyxy", class_names, value.data
        )
    array = as_array(value)
    names = ["x1", "y1", "x2", "y2", "score", "class"]
    if not detections:
        names.remove("score")
    if array.dtype.kind not in "iuf" or not array.ndim:
        raise ValueError(
            "an image takes a dict with boxes and labels, or an array of numbers, and this is of"
            f" type {type(value).__name__}"
        )
    if array.size and array.shape[1:] != (len(names),):
        raise ValueError(f"an array takes the columns {', '.join(names)}")
    array = array.reshape(-1, len(names))
    if (array[:, -1] > np.floor(array[:, -1])).any():
        columns = ", ".join(names)
        raise ValueError(f"an array takes the columns {columns}, but its last is not whole numbers")
    return _Item(array[:, :4], array[:, -1], array[:, 4] if detections else None)


def _item_of_dict(value: Mapping[str, Any], geometry: Geometry) -> _Item:
    boxes = value.get("boxes")
    size = (
        as_array(value["size"]).tolist() if "size" in value else getattr(boxes, "canvas_size", ())
    )
    if sole_geometry(value) == "box":
        boxes, layout = value["boxes"], stated_layout(boxes)
    elif geometry != "box":
        boxes, layout = np.full((len(value["labels"]), 4), _NO_BOX), None
    elif boxes is None:
        raise KeyError("boxes")
    else:
        raise ValueError('its boxes are rotated, so they need geometry="rotated"')
    key, scores = value.get("image_id"), value.get("scores")
    return _Item(boxes, value["labels"], scores, key, size[::-1], layout, columns=value)


def _image_of(key: Any, index: int, size: Sequence[float]) -> Image:
    if len(size) not in (0, 2):
        raise ValueError("its size must be a height and a width")
    width, height = map(float, size if len(size) else (np.inf, np.inf))
    if key is None:
        return Image(f"#{index}", None, width, height)
    if hasattr(key, "item"):
        key = as_array(key).item()
    if isinstance(key, int):
        return Image(key, None, width, height)
    return Image(None, str(key), width, height)


def _arrays_of(item: _Item, detections: bool) -> tuple[Floats, Any, dict[str, Floats]]:
    """Copies of the boxes, the labels and the other columns."""
    boxes, labels = as_array(item.boxes), as_array(item.labels).flatten()
    if labels.dtype.kind == "b":
        labels = labels.astype(int)
    if boxes.size and boxes.shape[1:] != (4,):
        raise ValueError(f"boxes have the shape {boxes.shape}, not N x 4")
    boxes = boxes.reshape(-1, 4).astype(float)
    if detections and item.scores is None and len(boxes):
        raise KeyError("scores")
    given = {"scores": item.scores}
    if not detections:
        given = {name: item.columns.get(name) for name in _OPTIONAL_COLUMNS}
    columns = {
        name: as_array(value).astype(float).ravel()
        for name, value in given.items()
        if value is not None
    }
    for name, column in {"labels": labels, **columns}.items():
        if len(column) != len(boxes):
            raise ValueError(f"it has {len(boxes)} boxes but {len(column)} {name}")
    return boxes, labels, columns


def _column(rows: Sequence[ImageRows], name: str) -> Floats:
    """One column of all images, with NaN where an image lacks it."""
    if not any(name in own.columns for own in rows):
        return np.full(sum(len(own.boxes) for own in rows), np.nan)
    return np.concatenate(
        [
            own.columns[name] if name in own.columns else np.full(len(own.boxes), np.nan)
            for own in rows
        ]
    )


def _object_columns(rows: Sequence[ImageRows]) -> dict[str, Any]:
    area = _column(rows, "area")
    area[area <= 0] = np.nan  # not given, as torchmetrics has it
    return {"area": area, **{ours: _column(rows, name) > 0 for name, ours in _FLAGS.items()}}


def _boxes_of(rows: Sequence[ImageRows]) -> tuple[Floats, str]:
    """All boxes as 4 x N numbers, and their layout. They become corners only if layouts differ."""
    layouts = {own.layout for own in rows if len(own.boxes)} or {"xyxy"}
    if len(layouts) == 1:
        parts, layout = [own.boxes for own in rows], layouts.pop()
    else:
        parts, layout = [BoxFormat(own.layout).boxes(own.boxes.T).xyxy() for own in rows], "xyxy"
    return four_rows(np.concatenate([np.zeros((0, 4)), *parts])), layout


def _classes_of(rows: Sequence[ImageRows]) -> tuple[list[Category], Ints]:
    """The classes in order, and the class of each row."""
    labels = np.concatenate([own.labels for own in rows if len(own.labels)] or [np.arange(0)])
    if labels.dtype.kind in "iuf":
        distinct, label = np.unique(labels, return_inverse=True)
        if all(float(number).is_integer() for number in distinct):
            names = {key: name for own in rows for key, name in own.class_names.items()}
            return [Category(int(number), names.get(number)) for number in distinct.tolist()], label
    return classes_named(labels.tolist())
