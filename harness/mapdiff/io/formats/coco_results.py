"""COCO results: a list of detections. Ultralytics' `predictions.json` is one."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.io.annotations import Annotations, Category, Codes, Image, Key
from mapdiff.io.parsing.json_files import box_columns

NO_BOX = (-1.0, -1.0, -1.0, -1.0)  # stands in where a record has only a shape


class Detection(msgspec.Struct, gc=False):
    image_id: Key
    category_id: Key
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None


class Columns(NamedTuple):
    """A chunk of detections."""

    images: list[Key | tuple[Key, str]]  # each id, with the file's name if there is one
    classes: list[Key]
    boxes: Floats  # 4 x rows
    scores: list[float]


def place_in(source: str) -> Callable[[int], str]:
    return lambda row: f"{source}, at [{row}]"


def read_results(chunks: Iterable[list[Detection]], source: str) -> Annotations:
    return read_columns(map(_columns_of, chunks), source)


def _columns_of(chunk: list[Detection]) -> Columns:
    return Columns(
        [(d.image_id, d.file_name) if d.file_name else d.image_id for d in chunk],
        [d.category_id for d in chunk],
        box_columns([d.bbox for d in chunk]),
        [d.score for d in chunk],
    )


def read_columns(chunks: Iterable[Columns], source: str) -> Annotations:
    images, classes = Codes[Key | tuple[Key, str]](), Codes[Key]()
    parts = [
        (
            images.of(chunk.images),
            classes.of(chunk.classes),
            chunk.boxes,
            np.fromiter(chunk.scores, np.float64, len(chunk.scores)),
        )
        for chunk in chunks
    ]
    image, label, boxes, score = (
        np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)
    )
    return Annotations(
        source,
        [Image(*key) if isinstance(key, tuple) else Image(key) for key in images],
        [Category(key) for key in classes],
        image,
        label,
        boxes,
        place=place_in(source),
        score=score,
        class_numbers="coco",
        saved_by_yolo=bool(images) and all(isinstance(key, tuple) for key in images),
    )
