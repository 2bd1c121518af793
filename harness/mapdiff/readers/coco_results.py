"""COCO results: a list of detections. Ultralytics' `predictions.json` is one."""

from collections.abc import Iterable

import msgspec
import numpy as np

from mapdiff.core.arrays import Floats
from mapdiff.core.boxes import Boxes
from mapdiff.readers.sheet import Category, Codes, Image, Key, Sheet

# MessagePack lays four floats out as a tag, then a tag and eight bytes for each.
PACKED_BOX = np.dtype([("tag", "u1"), ("numbers", [("tag", "u1"), ("value", ">f8")], 4)])


class Detection(msgspec.Struct, gc=False):
    image_id: Key
    category_id: Key
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None


def read_results(chunks: Iterable[list[Detection]], source: str) -> Sheet:
    images, classes = Codes[Key | tuple[Key, str]](), Codes[Key]()
    parts = [
        (
            images.of([(d.image_id, d.file_name) if d.file_name else d.image_id for d in chunk]),
            classes.of([d.category_id for d in chunk]),
            box_columns(chunk),
            np.fromiter([d.score for d in chunk], np.float64, len(chunk)),
        )
        for chunk in chunks
    ]
    image, label, boxes, score = (
        np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)
    )
    return Sheet(
        source,
        [Image(*key) if isinstance(key, tuple) else Image(key) for key in images],
        [Category(key) for key in classes],
        image,
        label,
        Boxes(boxes),
        place=lambda row: f"{source}, at [{row}]",
        score=score,
    )


def box_columns(chunk: list[Detection]) -> Floats:
    """Going through MessagePack moves the floats three times as fast as iterating over them."""
    packed = msgspec.msgpack.encode([d.bbox for d in chunk])
    boxes = np.frombuffer(packed, PACKED_BOX, offset=len(packed) - len(chunk) * PACKED_BOX.itemsize)
    return np.array(boxes["numbers"]["value"].T, np.float64, order="C")
