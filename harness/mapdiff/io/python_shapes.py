"""Masks, keypoints and rotated boxes as a program holds them, in the form that COCO's files have."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from mapdiff.data.shapes import PLURALS, Geometry
from mapdiff.io.annotations import RunLengths
from mapdiff.io.box_format import LAYOUTS
from mapdiff.io.formats.coco_shapes import geometries_of

_KEYS: dict[Geometry, str] = {"mask": "masks", "keypoints": "keypoints", "rotated": "corners"}


def as_array(value: Any) -> Any:
    """A NumPy array, also from a torch tensor on any device. A tensor's floats become float64."""
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        return np.array([as_array(item) for item in value])
    if not hasattr(value, "detach"):
        return np.asarray(value)
    try:
        array = value.numpy(force=True)
    except TypeError:  # NumPy has no bfloat16
        array = value.float().numpy(force=True)
    return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array


def coco_records(records: Any, geometry: Geometry | None) -> tuple[Any, list[Geometry]]:
    """The records with pycocotools' codes as text, not bytes; and what the first one holds."""
    if not (isinstance(records, list) and records and isinstance(records[0], Mapping)):
        return records, []
    held = geometries_of(records[0])
    if geometry == "mask" or held[:1] == ["mask"]:
        return list(map(_with_code_as_text, records)), held
    return records, held


def _with_code_as_text(record: Any) -> Any:
    shape = record.get("segmentation") if isinstance(record, Mapping) else None
    if isinstance(shape, Mapping) and isinstance(code := shape.get("counts"), bytes):
        return {**record, "segmentation": {**shape, "counts": code.decode("latin-1")}}
    return record


def stated_layout(boxes: Any) -> str | None:
    """The format that torchvision's BoundingBoxes state, such as "xywh". Other values have none."""
    return str(boxes.format.name).lower() if hasattr(boxes, "canvas_size") else None


def sole_geometry(item: Any) -> Geometry:
    """The geometry of one image's item: plain boxes if it has them, or else its other shapes."""
    if not isinstance(item, Mapping):
        return "box" if getattr(item, "obb", None) is None else "rotated"
    if "boxes" not in item:
        return next((geometry for geometry, key in _KEYS.items() if key in item), "box")
    if layout := stated_layout(item["boxes"]):
        return "box" if layout in LAYOUTS else "rotated"
    return "rotated" if np.shape(item["boxes"])[1:] == (5,) else "box"


def shapes_in(item: Any, geometry: Geometry, count: int) -> list[Any]:
    """The shapes of one image's item, which must have `count` of them."""
    values = _held_by(item, geometry)
    if values is None:
        raise KeyError(_KEYS[geometry])
    if len(values) != count:
        raise ValueError(f"it has {count} labels but {len(values)} {PLURALS[geometry]}")
    if geometry == "mask":
        return _masks_of(values)
    if stated_layout(values):
        transforms = import_module("torchvision.transforms.v2.functional")
        values = transforms.convert_bounding_box_format(values, new_format="XYXYXYXY")
    array = as_array(values.data if hasattr(values, "orig_shape") else values)
    if geometry == "keypoints" and array.shape[2:] == (2,):
        array = np.dstack([array, np.ones(array.shape[:2])])
    if geometry == "rotated" and array.shape[1:] == (5,):
        from mapdiff.data.geometry.rotated import corners_of

        array = corners_of(array)
    return array.reshape(count, -1).astype(float).tolist()


def _held_by(item: Any, geometry: Geometry) -> Any:
    """The item's shapes of one geometry, in its library's own type, or None."""
    key = _KEYS[geometry]
    if isinstance(item, Mapping):
        if key not in item and sole_geometry(item) == "rotated" == geometry:
            return item["boxes"]
        return item.get(key)
    if hasattr(item, "orig_shape"):  # Ultralytics' Results
        return getattr(item.obb, "xyxyxyxy", None) if geometry == "rotated" else getattr(item, key)
    if geometry == "mask":  # supervision's Detections
        return getattr(item, "mask", None)
    return getattr(item, "data", {}).get("xyxyxyxy" if geometry == "rotated" else geometry)


def _masks_of(values: Any) -> list[RunLengths]:
    """Bitmaps or probabilities, N x height x width or N x 1 x height x width, as COCO's codes."""
    is_from_ultralytics = hasattr(values, "orig_shape")
    pixels = values.data if is_from_ultralytics else values
    bitmaps = as_array((pixels if hasattr(pixels, "detach") else np.asarray(pixels)) > 0.5)
    if bitmaps.ndim == 4 and bitmaps.shape[1] == 1:
        bitmaps = bitmaps[:, 0]
    if bitmaps.ndim != 3 or not bitmaps.size:
        raise ValueError(f"masks have the shape {bitmaps.shape}, not N x height x width")
    if is_from_ultralytics and bitmaps.shape[1:] != tuple(values.orig_shape):
        return [_coded(_without_letterbox(bitmap, *values.orig_shape)) for bitmap in bitmaps]
    return list(map(_coded, bitmaps))


def _without_letterbox(bitmap: Any, height: int, width: int) -> Any:
    """A mask on a network's input, which has the image centred in it, at the image's own size."""
    from PIL import Image

    canvas = np.array(bitmap.shape)
    inside = np.round(np.array([height, width]) * (canvas / [height, width]).min()).astype(int)
    (top, left), (rows, columns) = (canvas - inside) // 2, np.maximum(inside, 1)
    picture = Image.fromarray(bitmap[top : top + rows, left : left + columns].astype(np.float32))
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR)) > 0.5


def _coded(bitmap: Any) -> RunLengths:
    from pycocotools import mask as coco_mask

    code = coco_mask.encode(np.asfortranarray(bitmap).view(np.uint8))
    return RunLengths(bitmap.shape, code["counts"].decode())
