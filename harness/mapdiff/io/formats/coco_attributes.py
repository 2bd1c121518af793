"""The further fields of a COCO data set's images and annotations, read when first asked for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from msgspec import Struct

from mapdiff.data.attributes import Column, Columns
from mapdiff.data.messages import InputError

_MOST_FIELDS = 1000
_NESTS = ("extra", "attributes")  # where Roboflow, and CVAT and BDD100K, put further fields
_OF_EVERY_IMAGE = {"id", "file_name", "width", "height"}
_OF_EVERY_ANNOTATION = {"id", "image_id", "category_id", "area", "iscrowd", "mapdiff_outline"}


class _Records(Struct):
    annotations: list[dict[Any, Any]]
    images: list[dict[Any, Any]] | None = None


class FurtherFields:
    """Decodes a data set a second time, with every field. Most runs never ask it to."""

    def __init__(self, decode: Callable[[Any], Any], source: str) -> None:
        self._decode, self._source = decode, source

    def of_annotations(self) -> Columns:
        """One value for each annotation. Ids are among the fields if any is text."""
        return self._columns[0]

    def of_images(self) -> Columns:
        """One value for each image, in the file's order."""
        return self._columns[1]

    @cached_property
    def _columns(self) -> tuple[Columns, Columns]:
        records = self._decode(_Records)
        known = _OF_EVERY_ANNOTATION
        if any(isinstance(record.get("id"), str) for record in records.annotations):
            known = known - {"id"}
        return (
            self._columns_of(records.annotations, known),
            self._columns_of(records.images or [], _OF_EVERY_IMAGE),
        )

    def _columns_of(self, records: Sequence[dict[Any, Any]], known: Collection[str]) -> Columns:
        values: dict[str, dict[int, Any]] = {}
        for row, record in enumerate(records):
            for name, value in _single_values(record, known):
                values.setdefault(name, {})[row] = value
        if len(values) > _MOST_FIELDS:
            message = f"{self._source} has {len(values):,} different fields in its records."
            raise InputError("limit", f"{message} The limit is {_MOST_FIELDS:,}.")
        return {name: _column(by_row, len(records)) for name, by_row in values.items()}


def _single_values(record: dict[Any, Any], known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """A record's numbers and texts, after those that it has under one of `_NESTS`."""
    nests = [record[name] for name in _NESTS if isinstance(record.get(name), dict)]
    own = [(name, value) for name, value in record.items() if name not in known]
    for name, value in chain(*(nest.items() for nest in nests), own):
        if isinstance(value, str | Real | np.bool_):
            yield str(name), value


def _column(by_row: dict[int, Any], length: int) -> Column:
    values = list(by_row.values())
    if any(isinstance(value, str) or abs(value) > 1e300 for value in values):
        column, values = np.full(length, "", object), list(map(str, values))
    else:
        column = np.full(length, np.nan)
    column[list(by_row)] = values
    return column
