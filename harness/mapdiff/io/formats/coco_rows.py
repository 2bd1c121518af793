"""The annotations of a COCO data set, from records to columns."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct, field

from mapdiff.data.arrays import Floats, Ints
from mapdiff.io.annotations import Codes, Key
from mapdiff.io.parsing.json_files import box_columns

_BENCHMARK_FIELDS = ("height", "vis_ratio", "occlusion")


class Annotation(Struct, gc=False):
    image_id: Key
    category_id: Key
    bbox: tuple[float, float, float, float]
    id: Key | None = None
    area: float | None = None
    iscrowd: bool | int | None = None
    difficult: bool | int | None = None
    ignore: bool | int | None = None
    score: float | None = None
    outline: Annotated[int, Meta(ge=0, lt=2**62)] = field(default=0, name="mapdiff_outline")
    # These tell which benchmark a file belongs to.
    height: Any = None
    vis_ratio: Any = None
    occlusion: Any = None


class Rows(NamedTuple):
    images: Codes[Key]  # each id as it is written, with its number in `image`
    classes: Codes[Key]  # the same for `label`
    image: Ints
    label: Ints
    boxes: Floats
    score: Floats | None  # if every row has one
    columns: dict[str, Any]  # as `Annotations` takes them
    benchmark_fields: set[str]  # those that every row has


def rows_of(chunks: Iterable[list[Annotation]]) -> Rows:
    """There must be at least one chunk. No record is kept, so each can be freed before the next."""
    images, classes = Codes[Key](), Codes[Key]()
    ids: list[Key | None] = []
    scores: list[float | None] = []
    parts, fields, has_scores = [], set(_BENCHMARK_FIELDS), True
    for chunk in chunks:
        parts.append(
            {
                "image": images.of([row.image_id for row in chunk]),
                "label": classes.of([row.category_id for row in chunk]),
                "boxes": box_columns([row.bbox for row in chunk]),
                **_area_and_flags(chunk),
            }
        )
        ids += [row.id for row in chunk]
        has_scores = has_scores and all(row.score is not None for row in chunk)
        if has_scores:
            scores += [row.score for row in chunk]
        fields = {name for name in fields if all(getattr(row, name) is not None for row in chunk)}
    columns = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    columns["id"], columns["last_with_id"] = _annotation_ids(ids)
    image, label, boxes = (columns.pop(name) for name in ("image", "label", "boxes"))
    score = np.array(scores) if scores and has_scores else None
    return Rows(images, classes, image, label, boxes, score, columns, fields if ids else set())


def _area_and_flags(rows: list[Annotation]) -> dict[str, Any]:
    marked = [  # most rows have none of these, and are looked at only once
        index
        for index, row in enumerate(rows)
        if row.iscrowd or row.difficult or row.ignore or row.outline
    ]

    def column(name: str, kind: type) -> Any:
        values: Any = np.zeros(len(rows), kind)
        values[marked] = [getattr(rows[index], name) or 0 for index in marked]
        return values

    return {
        "area": np.fromiter([row.area for row in rows], np.float64, len(rows)),
        "crowd": column("iscrowd", bool),
        "difficult": column("difficult", bool),
        "ignore": column("ignore", bool),
        "outline": column("outline", int),
    }


def _annotation_ids(ids: list[Any]) -> tuple[Ints, Ints]:
    """Each annotation's id as a number, and the last row that has the same id."""
    last: Ints = np.arange(len(ids))
    numbers = None
    if set(map(type, ids)) <= {int}:
        with suppress(OverflowError):
            numbers = np.fromiter(ids, np.int64, len(ids))
    if numbers is not None and (numbers[1:] > numbers[:-1]).all():
        return numbers, last
    if len(distinct := set(ids)) < len(ids):
        row_of = dict(zip(ids, range(len(ids)), strict=True))
        last = np.array([row if key is None else row_of[key] for row, key in enumerate(ids)], int)
    if numbers is not None:
        return numbers, last
    # Stand-ins keep what matters to evaluators: which ids are 0, and which are shared.
    is_zero = np.isin(last, [last[ids.index(key)] for key in (0, "0") if key in distinct])
    return np.where(is_zero, 0, last + 1), last
