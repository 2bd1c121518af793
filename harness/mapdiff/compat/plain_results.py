"""A shortcut for the usual results file: boxes, with small whole numbers for ids.

The command line reads a large file in several processes, which a library may not start. Here every
field is decoded as a float instead. MessagePack then lays all records out alike, so NumPy can read
them without a Python loop.
"""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import numpy as np

from mapdiff.data.arrays import Floats, Ints, run_starts
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.formats.coco_results import place_in

_FLOAT_TAG = 0xCB
_LARGEST_ID = 2**52  # that a float is sure to hold exactly


class _Result(msgspec.Struct, gc=False):
    image_id: float
    category_id: float
    bbox: tuple[float, float, float, float]
    score: float


def read_plain_results(decode: Callable[[Any], Iterable[Any]], source: str) -> Annotations | None:
    """What `coco_results.read_results` gives, or None if an id is not a small whole number.

    `decode` gives the records in chunks, as the type that it is passed.
    """
    columns = np.concatenate([_columns_of(chunk) for chunk in decode(_Result)], axis=1)
    if not columns.size or not -_LARGEST_ID < columns[:2].min() <= columns[:2].max() < _LARGEST_ID:
        return None
    ids = columns[:2].astype(np.int64)
    if (ids != columns[:2]).any():
        return None
    (image_ids, image), (class_ids, label) = map(_numbered, ids)
    return Annotations(
        source,
        [Image(key) for key in image_ids.tolist()],
        [Category(key) for key in class_ids.tolist()],
        image,
        label,
        columns[2:6],
        place=place_in(source),
        score=columns[6],
        class_numbers="coco",
    )


_BLANK = np.frombuffer(msgspec.msgpack.encode(_Result(0.0, 0.0, (0.0,) * 4, 0.0)), np.uint8)
_FLOAT_STARTS = (np.flatnonzero(_BLANK == _FLOAT_TAG) + 1).tolist()


def _columns_of(records: list[_Result]) -> Floats:
    """The seven numbers down, records across."""
    columns = np.empty((len(_FLOAT_STARTS), len(records)))
    if not records:
        return columns
    packed = msgspec.msgpack.encode(records)
    first = len(packed) - len(records) * len(_BLANK)  # after the list's own header
    for column, start in zip(columns, _FLOAT_STARTS, strict=True):
        column[:] = np.ndarray(len(records), ">f8", packed, first + start, (len(_BLANK),))
    return columns


def _numbered(ids: Ints) -> tuple[Ints, Ints]:
    """The distinct ids in order, and the place of each id among them."""
    if ids.min() >= 0 and ids.max() < len(ids):
        is_used = np.bincount(ids) > 0
        return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[ids]
    starts = run_starts(ids)  # an image's results mostly stand together
    distinct, place = np.unique(ids[starts], return_inverse=True)
    return distinct, place[np.cumsum(starts) - 1]
