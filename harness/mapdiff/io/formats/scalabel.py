"""Scalabel's JSON, which BDD100K uses: frames with labels, whose boxes include both of their ends."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct, field, structs

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Image, known_side
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files

_BDD_CLASSES = {"pedestrian", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle"}
_BDD_CLASSES |= {"traffic light", "traffic sign"}
# The further names that BDD100K's toolkit knows, and the class that it takes each for.
_CROWDS = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}
_OLDER_NAMES = {"person": "pedestrian", "bike": "bicycle", "motor": "motorcycle"}
_CARS = {"van": "car", "caravan": "car"}


class _Box(Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float


class _Label(Struct, gc=False):
    category: str | None = None
    id: str | int | None = None
    box2d: _Box | None = None
    score: float | None = None
    attributes: dict[str, Any] | None = None


class _Size(Struct, gc=False):
    width: float | None = None
    height: float | None = None


class _Frame(Struct, gc=False):
    name: str | int
    labels: list[_Label] | None = None
    attributes: dict[str, Any] | None = None
    size: _Size | None = None
    video: str | None = field(name="videoName", default=None)


class _DataSet(Struct):
    frames: list[_Frame]


class _KeyFrame(Struct):
    objects: list[_Label]


class _Clip(_Frame):
    """BDD100K's first release has a file an image, with the labels under its one frame."""

    frames: tuple[_KeyFrame] = (_KeyFrame([]),)


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return source.holds_json_files(claims)
    if source.has_key("box2d"):
        return source.has_key("labels") or _is_clip(source)
    return {"name", "labels"} <= source.keys and source.has_key("videoName", "poly2d", "timestamp")


def read(source: Source) -> Annotations:
    frames = [frame for part in source.parts(".json") for frame in _frames_in(part)]
    images = _images_of(frames)
    columns.refuse_repeated_images(images, str(source.path))
    by_frame = [[label for label in frame.labels or () if label.box2d] for frame in frames]
    rows = [label for labels in by_frame for label in labels]
    image = columns.image_of_rows(by_frame)
    place = columns.place_on_image(str(source.path), images, image)
    names = [row.category or "" for row in rows]
    if "" in names:
        raise InputError("malformed", f"{place(names.index(''))}: it has no category.")
    boxes = (row.box2d for row in rows)
    numbers = json_files.box_columns([(box.x1, box.y1, box.x2, box.y2) for box in boxes if box])
    numbers[2:] = numbers[2:] - numbers[:2] + 1
    is_bdd = set(names) <= {*_BDD_CLASSES, *_CROWDS, *_OLDER_NAMES, *_CARS}
    renamed = _bdd_class_names(source) if is_bdd and not source.is_detections else {}
    classes, label = columns.classes_of(renamed.get(name, name) for name in names)
    score = np.array([row.score for row in rows], np.float64)
    annotations = Annotations(
        str(source.path),
        images,
        classes,
        image,
        label,
        numbers,
        place,
        BoxFormat("xywh"),
        score=columns.scores_if_any(score, source.is_detections),
        lists_classes=False,
        benchmark="bdd100k" if is_bdd else "",
    )
    others = (label for frame in frames for label in frame.labels or () if not label.box2d)
    kinds = Counter(label.category or "without a category" for label in others)
    annotations = columns.note_shapes_left_out(annotations, kinds)
    if source.is_detections:
        return annotations

    is_crowd = [_is_crowd(row) or (is_bdd and row.category in _CROWDS) for row in rows]
    frame_attributes = [{"video": frame.video, **(frame.attributes or {})} for frame in frames]
    labels = replace(
        annotations,
        columns={"crowd": np.array(is_crowd, bool)},
        attributes=columns.attributes_of([{"id": r.id, **(r.attributes or {})} for r in rows]),
        image_attributes=columns.attributes_of(frame_attributes),
    )
    return _note_merged_classes(labels, names, renamed)


def _is_clip(source: Source) -> bool:
    return {"name", "frames", "objects"} <= source.keys and not source.has_key("labels")


def _frames_in(source: Source) -> list[_Frame]:
    if _is_clip(source):
        return [structs.replace(c, labels=c.frames[0].objects) for c in source.records(_Clip)]
    if source.opening.startswith(b"{") and source.has_key("frames"):
        return json_files.decode(source.path, _DataSet).frames
    return source.records(_Frame)


def _images_of(frames: list[_Frame]) -> list[Image]:
    """Frames are named by their video too, where videos share the names of frames."""
    names_repeat = len({frame.name for frame in frames}) < len(frames)
    images = []
    for frame in frames:
        name = f"{frame.video}/{frame.name}" if names_repeat and frame.video else str(frame.name)
        size = frame.size or _Size()
        images.append(Image(None, name, known_side(size.width), known_side(size.height)))
    return images


def _is_crowd(label: _Label) -> bool:
    flags = label.attributes or {}
    return bool(flags.get("crowd") or flags.get("ignored"))


def _bdd_class_names(source: Source) -> dict[str, str]:
    """BDD100K's class for each name in its labels, under the name that the detections have for it."""
    detected = {c.name for c in source.detections.classes} if source.detections else set()
    older = {
        new: old for old, new in _OLDER_NAMES.items() if old in detected and new not in detected
    }
    merged = {old: new for old, new in (_OLDER_NAMES | _CARS).items() if old not in detected}
    return older | {name: older.get(new, new) for name, new in (merged | _CROWDS).items()}


def _note_merged_classes(
    labels: Annotations, names: list[str], renamed: dict[str, str]
) -> Annotations:
    """Another data set may use BDD100K's names and mean a van or a trailer to be a class."""
    counts = Counter(name for name in names if name in renamed and name not in _BDD_CLASSES)
    changes = [f"{name} as {renamed[name]}" for name in counts if name in _CARS]
    changes += [f"{name} as a crowd of {renamed[name]}" for name in counts if name in _CROWDS]
    if not changes:
        return labels
    total = sum(count for name, count in counts.items() if name not in _OLDER_NAMES)
    what = f"{counted(total, 'annotation')} ({examples(changes, 5)})"
    return labels.with_finding("classes-merged", f"Taken as BDD100K's toolkit does: {what}.", total)
