"""The records of COCO files when their masks, keypoints or rotated boxes are wanted too."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, defstruct

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import PLURALS, Geometry
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.io.box_format import ANGLE_UNITS
from mapdiff.io.coded_masks import packed, shapes_end_to_end
from mapdiff.io.formats import coco, coco_results
from mapdiff.io.formats.coco_results import NO_BOX
from mapdiff.io.formats.coco_rows import Annotation, rows_of
from mapdiff.io.geometries import in_geometry, note_unscored
from mapdiff.io.parsing.json_files import float_rows

_KEYS: dict[Geometry, tuple[str, ...]] = {
    "box": ("bbox",),
    "mask": ("segmentation",),
    "keypoints": ("keypoints",),
    "rotated": ("poly", "rbox"),
}
_MASK_FIELDS = [("segmentation", list[list[float]] | RunLengths | None, None)]
_POSE_FIELDS = [("keypoints", list[float] | None, None), ("num_keypoints", int | None, None)]
_FIVE_NUMBER_ANGLES = "degrees-ccw"
_FIVE_NUMBER_BOX = re.compile(rb'"bbox"\s*:\s*\[(?:[^\[\],]*,){4}[^\[\],]*\]')


@cache
def _record_with(geometry: Geometry, base: type[Struct]) -> Any:
    """A record with the fields of one geometry. Those of the others may hold anything."""
    return defstruct(
        base.__name__,
        [
            ("bbox", tuple[float, ...] | None, NO_BOX),
            ("poly", list[float] | None, None),
            ("rbox", tuple[float, float, float, float, float] | None, None),
            *(_POSE_FIELDS if geometry == "keypoints" else _MASK_FIELDS),
        ],
        bases=(base,),
        kw_only=True,
    )


class _Shapes(NamedTuple):
    """The shapes of some records."""

    rows: Any
    rotated_boxes: Floats | None = None  # if every record gave an `rbox`, and nothing better


def geometries_in(text: bytes) -> list[Geometry]:
    """The geometries for which the opening of a file has a key with something in it."""
    held = [
        name
        for name, keys in _KEYS.items()
        if re.search(rb'"(%b)"\s*:\s*(\{|\[\s*[-\d[])' % "|".join(keys).encode(), text)
    ]
    return _with_rotated_bbox(held) if _FIVE_NUMBER_BOX.search(text) else held


def geometries_of(record: Mapping[str, Any]) -> list[Geometry]:
    """The geometries for which a record has a key with something in it."""
    values = {key: record.get(key) for keys in _KEYS.values() for key in keys}
    length = {key: len(value) for key, value in values.items() if isinstance(value, Sized)}
    held = [name for name, keys in _KEYS.items() if any(map(length.get, keys))]
    return _with_rotated_bbox(held) if length.get("bbox") == 5 else held


def wanted_of(geometry: Geometry | None, held: list[Geometry]) -> Geometry:
    """The geometry that was asked for, or else the first that the records hold."""
    return geometry or (held[0] if held else "box")


def results_from(
    decode: Callable[[Any], Iterable[Any]],
    source: str,
    geometry: Geometry | None,
    held: list[Geometry],
    text: Iterable[bytearray] | None = None,
) -> Annotations:
    """Read COCO results.

    `decode` gives the records in chunks, as the type that it is passed. `held` is what the first
    of them seem to hold. `text` is their JSON in chunks, if they are one JSON array.
    """
    wanted = _checked(wanted_of(geometry, held), held, source)
    if wanted == "keypoints" and text is not None:
        from mapdiff.io.formats.coco_poses import read_plain_poses

        if poses := read_plain_poses(text, source):
            return _as_asked(with_shapes(poses, poses.shapes, wanted), geometry, held)
    if wanted == "box":
        annotations = _read_boxes(decode, source, held)
    else:
        record = _record_with(wanted, coco_results.Detection)
        annotations = _read_results(decode(record), source, wanted)
    return _as_asked(annotations, geometry, held)


def dataset_from(
    decode: Callable[[Any], Any],
    source: str,
    geometry: Geometry | None,
    held: list[Geometry],
    text: bytes | None = None,
) -> Annotations:
    """Read a COCO data set.

    `decode` gives it as the type that it is passed, now or later. `text` is its JSON, if it has any.
    """
    wanted = _checked(wanted_of(geometry, held), held, source)
    record = Annotation if wanted == "box" else _record_with(wanted, Annotation)
    dataset, chunks = coco.in_chunks(decode, text, record)
    if wanted == "box":
        return _as_asked(
            coco.read_dataset(dataset, rows_of(chunks), source, decode), geometry, held
        )
    shapes = _ShapeReader(wanted, coco.place_in(source))
    annotations = coco.read_dataset(dataset, rows_of(shapes.taken_from(chunks)), source, decode)
    if wanted == "keypoints" and dataset.images and dataset.images[0].crowd_index is not None:
        annotations = replace(annotations, benchmark="crowdpose")
    return _as_asked(shapes.added_to(annotations), geometry, held)


def with_shapes(annotations: Annotations, shapes: Any, geometry: Geometry) -> Annotations:
    """Add a shape to each row, and refuse a row that has none."""
    listed = shapes if isinstance(shapes, list) else []
    missing = next((row for row, shape in enumerate(listed) if shape is None), None)
    if missing is None and geometry == "mask" and listed and all(shape == [] for shape in listed):
        missing = 0
    if missing is not None:
        message = f"{annotations.place(missing)}: it has no {' or '.join(_KEYS[geometry])}."
        raise InputError("shape", f"{message} For boxes, give --geometry box.")
    has_boxes = not (annotations.numbers == -1).all(axis=0).any()
    return replace(annotations, geometry=geometry, shapes=shapes, has_boxes=has_boxes)


def _with_rotated_bbox(held: list[Geometry]) -> list[Geometry]:
    return ["rotated", *(name for name in held if name not in ("box", "rotated"))]


def _checked(wanted: Geometry, held: list[Geometry], source: str) -> Geometry:
    if wanted == "box" and held[:1] == ["rotated"]:
        message = f"{source} has rotated boxes and no plain ones. Give --geometry rotated."
        raise InputError("shape", message)
    return wanted


def _as_asked(
    annotations: Annotations, geometry: Geometry | None, held: list[Geometry]
) -> Annotations:
    """Records that have boxes are scored as boxes, unless another geometry was asked for."""
    is_pose = annotations.geometry == "keypoints" and annotations.score is not None
    if is_pose and "mask" in held and not annotations.has_boxes:
        message = (
            "The poses are sized by the boxes around their points. pycocotools takes their masks"
        )
        annotations = annotations.with_finding("pose-size", f"{message}, which moves APm and APl.")
    if geometry or not annotations.has_boxes:
        return annotations
    return note_unscored(in_geometry(annotations, "box"), held)


def _read_boxes(decode: Callable[[Any], Any], source: str, held: list[Geometry]) -> Annotations:
    try:
        return coco_results.read_results(decode(coco_results.Detection), source)
    except InputError as error:
        if not held or "box" in held or "field `bbox`" not in error.message:
            raise
        message = f"{source} has {PLURALS[held[0]]} and no boxes. Give --geometry {held[0]}."
        raise InputError("shape", message) from None


def _read_results(chunks: Iterable[Any], source: str, geometry: Geometry) -> Annotations:
    shapes = _ShapeReader(geometry, coco_results.place_in(source))
    return shapes.added_to(coco_results.read_results(shapes.taken_from(chunks), source))


class _ShapeReader:
    """Keeps the shapes of records, as their chunks pass on to a reader of boxes."""

    def __init__(self, geometry: Geometry, place: Callable[[int], str]) -> None:
        self._geometry, self._place = geometry, place
        self._parts: list[_Shapes] = []
        self._has_angles = False
        self._is_labelled: list[bool] = []  # only for objects with keypoints

    def taken_from(self, chunks: Iterable[list[Any]]) -> Iterator[list[Any]]:
        done = 0
        for chunk in chunks:
            self._has_angles |= _settle_boxes(chunk, self._place, done)
            self._parts.append(_shapes_in(chunk, self._geometry))
            if self._geometry == "keypoints" and chunk and isinstance(chunk[0], Annotation):
                self._is_labelled += map(_has_labelled_points, chunk)
            done += len(chunk)
            yield chunk

    def added_to(self, annotations: Annotations) -> Annotations:
        """Call this once all the chunks have passed."""
        shapes = shapes_end_to_end([part.rows for part in self._parts])
        rotated = [part.rotated_boxes for part in self._parts if part.rotated_boxes is not None]
        if rotated and sum(map(len, rotated)) == len(annotations.image):
            annotations = replace(annotations, rotated_boxes=np.concatenate(rotated))
        if self._has_angles:
            annotations = replace(annotations, angle_unit=_FIVE_NUMBER_ANGLES)
        if self._is_labelled:
            annotations = annotations.with_columns(ignore=~np.array(self._is_labelled))
            shapes = shapes if isinstance(shapes, np.ndarray) else _with_unlabelled_points(shapes)
        return with_shapes(annotations, shapes, self._geometry)


def _has_labelled_points(record: Any) -> bool:
    if not record.keypoints:
        return False
    if record.num_keypoints is None:
        return any(record.keypoints[2::3])
    return record.num_keypoints != 0


def _with_unlabelled_points(poses: list[Any]) -> Any:
    """The objects that list no points get as many as the others, none of them labelled."""
    length = next((len(pose) for pose in poses if pose), 0)
    return _as_array([pose or [0.0] * length for pose in poses]) if length else poses


def _settle_boxes(records: Sequence[Any], place: Callable[[int], str], first_row: int = 0) -> bool:
    """Leave each record a `bbox` of four numbers, and say whether any had an angle in it.

    An empty one is no box, as in pycocotools. Five numbers are Detectron2's rotated box: a centre,
    two sides, and an angle in degrees anticlockwise.
    """
    odd = [row for row, record in enumerate(records) if len(record.bbox or ()) != 4]
    for row in odd:
        if len(box := records[row].bbox or ()) not in (0, 5):
            message = f"the bbox has {len(box)} numbers, where a box takes 4 and a rotated box 5"
            raise InputError("malformed", f"{place(first_row + row)}: {message}.")
    if turned := [records[row] for row in odd if records[row].bbox]:
        if all(record.score and record.bbox[4] == record.score for record in turned):
            message = "the bbox has 5 numbers, and the last is the score. Leave that out of it"
            raise InputError("malformed", f"{place(first_row + odd[0])}: {message}.")
        for record in turned:
            *box, angle = record.bbox
            record.rbox, record.poly = (*box, angle * ANGLE_UNITS[_FIVE_NUMBER_ANGLES]), None
    for row in odd:
        records[row].bbox = NO_BOX
    return bool(turned)


def _shapes_in(records: Sequence[Any], geometry: Geometry) -> _Shapes:
    if geometry == "mask":
        return _Shapes(packed([record.segmentation for record in records]))
    if geometry == "keypoints":
        return _Shapes(_as_array([record.keypoints for record in records]))
    from mapdiff.data.geometry.rotated import corners_of

    turned = [row for row, record in enumerate(records) if record.rbox and not record.poly]
    rotated = np.array([records[row].rbox for row in turned], float).reshape(-1, 5)
    corners = [record.poly or _corners_without_rotation(record) for record in records]
    for row, own in zip(turned, corners_of(rotated).reshape(-1, 8).tolist(), strict=True):
        corners[row] = own
    return _Shapes(_as_array(corners), rotated if turned and len(turned) == len(records) else None)


def _corners_without_rotation(record: Any) -> list[float] | None:
    """The corners of a record that has no rotated box: its one polygon, or else its plain box."""
    if isinstance(record.segmentation, list) and len(record.segmentation) == 1:
        return list(record.segmentation[0])
    if record.bbox == NO_BOX or record.segmentation:
        return None
    x, y, width, height = record.bbox
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def _as_array(rows: list[Any]) -> Any:
    """Rows of numbers that are all there and equally long become an array, which is far smaller."""
    if not all(rows) or len(set(map(len, rows))) != 1:
        return rows
    return float_rows(rows, len(rows[0])).astype(np.float64)
