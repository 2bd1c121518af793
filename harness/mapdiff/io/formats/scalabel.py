"""Scalabel's JSON, which BDD100K uses: frames with labels, whose boxes include both of their ends."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct, field

from mapdiff.io.annotations import Annotations, Image, known_side
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files

_CLASSES = {"pedestrian", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle"}
_CLASSES |= {"traffic light", "traffic sign"}
_CROWDS = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}
_OLDER_NAMES = {"person": "pedestrian", "bike": "bicycle", "motor": "motorcycle"}
_CARS = {"van": "car", "caravan": "car"}


class _Box(Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float


class _Label(Struct, gc=False):
    category: str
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


class _Frames(Struct):
    frames: list[_Frame]


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return source.holds_json_files(claims)
    if source.has_key("box2d"):
        return source.has_key("labels")
    return {"name", "labels"} <= source.keys and source.has_key("videoName", "poly2d", "timestamp")


def read(source: Source) -> Annotations:
    frames = [frame for part in source.parts(".json") for frame in _frames_in(part)]
    images = _images_of(frames)
    columns.refuse_repeated_images(images, str(source.path))
    by_frame = [[label for label in frame.labels or () if label.box2d] for frame in frames]
    rows = [label for labels in by_frame for label in labels]
    boxes = (label.box2d for label in rows)
    numbers = json_files.box_columns([(b.x1, b.y1, b.x2, b.y2) for b in boxes if b])
    numbers[2:] = numbers[2:] - numbers[:2] + 1
    image = columns.image_of_rows(by_frame)
    names = [label.category for label in rows]
    is_benchmark = set(names) <= {*_CLASSES, *_CROWDS, *_OLDER_NAMES, *_CARS}
    renamed = _class_names(source) if is_benchmark and not source.is_detections else {}
    classes, label = columns.classes_of(map(renamed.get, names, names))
    annotations = Annotations(
        str(source.path),
        images,
        classes,
        image,
        label,
        numbers,
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("xywh"),
        lists_classes=False,
        benchmark="bdd100k" if is_benchmark else "",
    )
    if sum(len(frame.labels or ()) for frame in frames) > len(rows):
        others = (label for frame in frames for label in frame.labels or () if not label.box2d)
        annotations = columns.note_shapes_left_out(annotations, Counter(o.category for o in others))
    score = np.array([label.score for label in rows], np.float64)
    annotations = replace(annotations, score=columns.scores_if_any(score, source.is_detections))
    if source.is_detections:
        return annotations

    def is_crowd(label: _Label) -> bool:
        flags = label.attributes or {}
        stands_for_crowd = is_benchmark and label.category in _CROWDS
        return stands_for_crowd or bool(flags.get("crowd") or flags.get("ignored"))

    about = [{"video": frame.video, **(frame.attributes or {})} for frame in frames]
    return replace(
        annotations,
        columns={"crowd": np.array(list(map(is_crowd, rows)), bool)},
        attributes=columns.attributes_of([{"id": r.id, **(r.attributes or {})} for r in rows]),
        image_attributes=columns.attributes_of(about),
    )


def _frames_in(source: Source) -> list[_Frame]:
    if source.opening.startswith(b"{") and source.has_key("frames"):
        return json_files.decode(source.path, _Frames).frames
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


def _class_names(source: Source) -> dict[str, str]:
    """BDD100K's class for each name in its labels, under the name that the detections have for it."""
    used = {own.name for own in source.detections.classes} if source.detections else set()
    older = {new: old for old, new in _OLDER_NAMES.items() if old in used and new not in used}
    merged = {old: new for old, new in (_OLDER_NAMES | _CARS).items() if old not in used}
    return older | {name: older.get(new, new) for name, new in (merged | _CROWDS).items()}
