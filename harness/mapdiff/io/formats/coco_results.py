"""COCO results: a list of detections. Ultralytics' `predictions.json` is one."""

from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from mapdiff.io.annotations import Annotations, Category, Codes, Image, Key
from mapdiff.io.parsing.json_files import box_columns


class Detection(msgspec.Struct, gc=False):
    image_id: Key
    category_id: Key
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None


def place_in(source: str) -> Callable[[int], str]:
    return lambda row: f"{source}, at [{row}]"


def read_results(chunks: Iterable[list[Detection]], source: str) -> Annotations:
    images, classes = Codes[Key | tuple[Key, str]](), Codes[Key]()
    parts = [
        (
            images.of([(d.image_id, d.file_name) if d.file_name else d.image_id for d in chunk]),
            classes.of([d.category_id for d in chunk]),
            box_columns([d.bbox for d in chunk]),
            np.fromiter([d.score for d in chunk], np.float64, len(chunk)),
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
