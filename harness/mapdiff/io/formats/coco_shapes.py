"""The records of COCO files when their masks, keypoints or rotated boxes are wanted too."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations, RunLengths, end_to_end
from mapdiff.io.formats import coco, coco_results
from mapdiff.io.geometries import in_geometry, note_unscored
from mapdiff.io.parsing.json_files import float_rows

Box = tuple[float, float, float, float]
NO_BOX = (-1.0, -1.0, -1.0, -1.0)
KEYS: dict[Geometry, bytes] = {
    "box": b"bbox",
    "mask": b"segmentation",
    "keypoints": b"keypoints",
    "rotated": b"poly|rbox",
}


class Detection(coco_results.Detection, gc=False, kw_only=True):
    bbox: Box = NO_BOX
    segmentation: list[list[float]] | RunLengths | None = None
    keypoints: list[float] | None = None
    poly: list[float] | None = None
    rbox: tuple[float, float, float, float, float] | None = None


class Annotation(coco.Annotation, gc=False, kw_only=True):
    bbox: Box = NO_BOX
    segmentation: list[list[float]] | RunLengths | None = None
    keypoints: list[float] | None = None
    num_keypoints: int | None = None
    poly: list[float] | None = None
    rbox: tuple[float, float, float, float, float] | None = None


class CocoDataset(coco.CocoDataset):
    annotations: list[Annotation]  # type: ignore[assignment]


def geometries_in(text: bytes) -> list[Geometry]:
    """Those whose keys a file's opening has, with something in them."""
    return [
        name
        for name, key in KEYS.items()
        if re.search(rb'"(%b)"\s*:\s*(\{|\[\s*[-\d[])' % key, text)
    ]


def geometries_of(record: Any) -> list[Geometry]:
    keys = {name: key.decode().split("|") for name, key in KEYS.items()}
    return [
        name
        for name in keys
        if any(hasattr(v := record.get(k), "__len__") and len(v) for k in keys[name])
    ]


def wanted_of(geometry: Geometry | None, held: list[Geometry]) -> Geometry:
    return geometry or (held[0] if held else "box")


def quad_of(record: Any) -> Any:
    from mapdiff.data.geometry.rotated import corners_of

    if record.poly or record.rbox:
        return record.poly or corners_of(np.array([record.rbox])).ravel().tolist()
    if isinstance(record.segmentation, list) and len(record.segmentation) == 1:
        return record.segmentation[0]
    x, y, width, height = record.bbox
    return (
        None
        if record.bbox == NO_BOX or record.segmentation
        else [x, y, x + width, y, x + width, y + height, x, y + height]
    )


SHAPE_OF: dict[Geometry, Callable[[Any], Any]] = {
    "mask": lambda record: record.segmentation,
    "keypoints": lambda record: record.keypoints,
    "rotated": quad_of,
}


def shapes_in(records: Sequence[Any], geometry: Geometry) -> Any:
    """Rows of numbers that are all there and equally long become an array, which is far smaller."""
    shapes = list(map(SHAPE_OF[geometry], records))
    if geometry == "mask" or not all(shapes) or len(set(map(len, shapes))) != 1:
        return shapes
    return float_rows(shapes, len(shapes[0])).astype(np.float64)


def with_shapes(annotations: Annotations, shapes: Any, geometry: Geometry) -> Annotations:
    if isinstance(shapes, list) and (
        None in shapes or (geometry == "mask" and shapes and not any(shapes))
    ):
        place = annotations.place(shapes.index(None) if None in shapes else 0)
        raise InputError(
            "shape",
            f"{place}: it has no {KEYS[geometry].decode().replace('|', ' or ')}. For boxes, give --geometry box.",
        )
    has_boxes = not (annotations.numbers == -1).all(axis=0).any()
    return replace(annotations, geometry=geometry, shapes=shapes, has_boxes=has_boxes)


def results_from(
    decode: Callable[[Any], Iterable[Any]],
    source: str,
    geometry: Geometry | None,
    held: list[Geometry],
) -> Annotations:
    """`decode` gives the records as a type, in chunks. `held` is what the first of them seem to hold."""
    wanted = wanted_of(geometry, held)
    if wanted == "box":
        annotations = coco_results.read_results(decode(coco_results.Detection), source)
    else:
        annotations = read_results(decode(Detection), source, wanted)
    return as_asked(annotations, geometry, held)


def dataset_from(
    decode: Callable[[Any], Any], source: str, geometry: Geometry | None, held: list[Geometry]
) -> Annotations:
    wanted = wanted_of(geometry, held)
    if wanted == "box":
        return as_asked(coco.read_dataset(decode(coco.CocoDataset), source), geometry, held)
    return as_asked(read_dataset(decode(CocoDataset), source, wanted), geometry, held)


def as_asked(
    annotations: Annotations, geometry: Geometry | None, held: list[Geometry]
) -> Annotations:
    """Unasked, records that have boxes are scored as boxes."""
    return (
        annotations
        if geometry or not annotations.has_boxes
        else note_unscored(in_geometry(annotations, "box"), held)
    )


def read_results(chunks: Iterable[Sequence[Any]], source: str, geometry: Geometry) -> Annotations:
    parts: list[Any] = []

    def noted(chunk: Any) -> Any:
        parts.append(shapes_in(chunk, geometry))
        return chunk

    annotations = coco_results.read_results(map(noted, chunks), source)
    return with_shapes(annotations, end_to_end(parts), geometry)


def read_dataset(dataset: CocoDataset, source: str, geometry: Geometry) -> Annotations:
    rows = dataset.annotations
    if geometry == "keypoints" and (
        count := next((len(r.keypoints) for r in rows if r.keypoints), 0)
    ):
        for row in (row for row in rows if not row.keypoints):  # an object that has none labelled
            row.keypoints, row.num_keypoints = [0.0] * count, 0
    annotations = with_shapes(
        coco.read_dataset(dataset, source), shapes_in(rows, geometry), geometry
    )
    if geometry == "keypoints":
        labelled = [
            any((row.keypoints or [])[2::3]) if row.num_keypoints is None else row.num_keypoints
            for row in rows
        ]
        return annotations.with_columns(ignore=~np.array(labelled, bool))
    return annotations
