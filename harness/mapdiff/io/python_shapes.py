"""Masks, keypoints and rotated boxes as a program holds them, into COCO's spelling."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mapdiff.data.shapes import PLURALS, Geometry
from mapdiff.io.annotations import RunLengths
from mapdiff.io.formats.coco_shapes import geometries_of

KEYS: dict[Geometry, str] = {"mask": "masks", "keypoints": "keypoints", "rotated": "corners"}


def as_array(value: Any) -> Any:
    """Also from a torch tensor, on any device and of any precision."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value
        return value.numpy()
    return np.asarray(value)


def coco_records(records: Any, geometry: Geometry | None) -> tuple[Any, list[Geometry]]:
    """The records with pycocotools' codes as text, not bytes; and what the first one holds."""
    if not (isinstance(records, list) and records and isinstance(records[0], Mapping)):
        return records, []

    def as_text(record: Any) -> Any:
        shape = record.get("segmentation") if isinstance(record, Mapping) else None
        if isinstance(shape, Mapping) and isinstance(code := shape.get("counts"), bytes):
            return {**record, "segmentation": {**shape, "counts": code.decode("latin-1")}}
        return record

    held = geometries_of(records[0])
    return list(map(as_text, records)) if "mask" in (geometry, *held[:1]) else records, held


def sole_geometry(item: Any) -> Geometry:
    """Of one image. Plain boxes, if it has them."""
    if not isinstance(item, Mapping):
        return "box" if getattr(item, "obb", None) is None else "rotated"
    if "boxes" in item:
        return "rotated" if np.shape(item["boxes"])[1:] == (5,) else "box"
    return next((geometry for geometry, key in KEYS.items() if key in item), "box")


def shapes_in(item: Any, geometry: Geometry, count: int) -> list[Any]:
    values = held_by(item, geometry)
    if values is None:
        raise KeyError(KEYS[geometry])
    if len(values) != count:
        raise ValueError(f"it has {count} labels but {len(values)} {PLURALS[geometry]}")
    if hasattr(values, "xy") and geometry == "mask":  # its bitmaps have the network's size
        return [[polygon.ravel().tolist()] for polygon in values.xy]
    array = as_array(values.data if hasattr(values, "xy") else values)
    if geometry == "mask":
        return coded(array[:, 0] if array.ndim == 4 else array)
    if geometry == "keypoints" and array.shape[2:] == (2,):
        array = np.dstack([array, np.ones(array.shape[:2])])
    if geometry == "rotated" and array.shape[1:] == (5,):
        from mapdiff.data.geometry.rotated import corners_of

        array = corners_of(array)
    return array.reshape(count, -1).astype(float).tolist()


def held_by(item: Any, geometry: Geometry) -> Any:
    if isinstance(item, Mapping):
        return item.get(
            KEYS[geometry],
            item["boxes"] if sole_geometry(item) == geometry and "boxes" in item else None,
        )
    if hasattr(item, "orig_shape"):  # Ultralytics' Results
        return (
            getattr(item.obb, "xyxyxyxy", None)
            if geometry == "rotated"
            else getattr(item, KEYS[geometry])
        )
    return (
        getattr(item, "mask", None)
        if geometry == "mask"
        else getattr(item, "data", {}).get({"rotated": "xyxyxyxy"}.get(geometry, geometry))
    )


def coded(bitmaps: Any) -> list[RunLengths]:
    from pycocotools import mask as coco_mask

    if bitmaps.ndim != 3 or not bitmaps.size:
        raise ValueError(f"masks have the shape {bitmaps.shape}, not N x height x width")
    codes = coco_mask.encode(np.asfortranarray((bitmaps > 0.5).transpose(1, 2, 0)).view(np.uint8))
    return [RunLengths(bitmaps.shape[1:], code["counts"].decode()) for code in codes]
