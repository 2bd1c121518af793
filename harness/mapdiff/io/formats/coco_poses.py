"""A shortcut for the usual results file of poses, in which every record has the same keys.

A pose has some fifty numbers, and making a Python object of each takes most of the time. simdjson
puts them into an array instead. Any other file is left to `coco_shapes`, which also names the faults.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import simdjson

from mapdiff.data.arrays import Floats
from mapdiff.io.annotations import Annotations, Key
from mapdiff.io.formats import coco_results
from mapdiff.io.parsing.json_files import FAULTS

_MOST_KEYS = 16  # simdjson finds a key by going through them all


def read_plain_poses(chunks: Iterable[bytearray], source: str) -> Annotations | None:
    """Read JSON arrays of COCO results with keypoints. The value is None if they are unusual."""
    poses: list[Floats] = []

    def without_poses() -> Iterator[coco_results.Columns]:
        for chunk in chunks:
            fields = _fields_of(chunk)
            poses.append(_narrowed(_rows_of(fields["keypoints"])))
            yield _columns_of(fields)

    try:
        annotations = coco_results.read_columns(without_poses(), source)
        return replace(annotations, shapes=np.concatenate(poses))
    except (*FAULTS, LookupError, TypeError, AttributeError, RuntimeError):
        return None


def _fields_of(chunk: bytearray) -> dict[str, list[Any]]:
    """The records' values by key. Lists stay with simdjson."""
    array: Any = simdjson.Parser().parse(chunk)
    records = list(array)
    keys = set(records[0])
    if len(keys) > _MOST_KEYS or set(map(len, records)) != {len(keys)}:
        raise ValueError("the records have too many keys, or different ones")
    return {key: [record[key] for record in records] for key in keys}


def _rows_of(lists: list[Any]) -> Floats:
    buffers = [numbers.as_buffer(of_type="d") for numbers in lists]  # which flattens nested lists
    if {buffer.size for buffer in buffers} != {8 * len(lists[0])}:
        raise ValueError("the lists differ in length, or are nested")
    return np.frombuffer(b"".join(buffers)).reshape(len(lists), -1)


def _narrowed(numbers: Floats) -> Floats:
    """In half the memory if that changes no number, as it does not for what a network gave."""
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    return narrow if np.array_equal(narrow, numbers) else numbers


def _columns_of(fields: dict[str, list[Any]]) -> coco_results.Columns:
    def checked(key: str, kind: Any) -> list[Any]:
        return msgspec.convert(fields[key], list[kind], strict=False)

    images = checked("image_id", Key)
    if "file_name" in fields:
        named = zip(images, checked("file_name", str | None), strict=True)
        images = [(key, name) if name else key for key, name in named]
    boxes = np.broadcast_to(coco_results.NO_BOX, (len(images), 4))
    if "bbox" in fields:
        boxes = _rows_of(fields["bbox"]).reshape(boxes.shape)
    return coco_results.Columns(
        images, checked("category_id", Key), boxes.T.copy(), checked("score", float)
    )
