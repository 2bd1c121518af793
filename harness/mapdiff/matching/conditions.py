"""Which rows meet a subset's conditions."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.attributes import Attributes
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Images
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.protocols.subsets import DERIVED_OF_IMAGES, Range

Columns = Callable[[str], Floats]

_OF_BOXES: dict[str, Callable[[Boxes], Floats]] = {
    "box_height": lambda boxes: boxes.sides[1],
    "x1": lambda boxes: boxes.near[0],
    "y1": lambda boxes: boxes.near[1],
    "x2": lambda boxes: boxes.far[0],
    "y2": lambda boxes: boxes.far[1],
}


def box_columns(
    boxes: Boxes, area: Floats, attributes: Attributes | None = None, needed: Flags | None = None
) -> Columns:
    """The values that conditions can name. The rows in `needed` must have one."""

    @cache
    def column(name: str) -> Floats:
        if name == "area":
            return area
        if name in _OF_BOXES:
            return _OF_BOXES[name](boxes)
        wanted = np.ones(len(area), bool) if needed is None else needed
        return _numbers(attributes or Attributes(), name, "annotation", wanted)

    return column


def images_within(images: Images, conditions: Sequence[Range]) -> Flags:
    def column(name: str) -> Floats:
        if name in DERIVED_OF_IMAGES:
            return DERIVED_OF_IMAGES[name](images)
        return _numbers(images.attributes, name, "image", np.ones(len(images), bool))

    return within(column, conditions, len(images))


def within(columns: Columns, conditions: Sequence[Range], rows: int) -> Flags:
    inside = np.ones(rows, bool)
    for condition in conditions:
        values = columns(condition.attribute)
        if condition.low > -np.inf:
            inside &= values >= condition.low
        if condition.high < np.inf:
            inside &= values <= condition.high
    return inside


def subset_bits(columns: Columns, subsets: Sequence[Sequence[Range]], rows: int) -> Ints:
    """For each row, a bit for each set of conditions that it meets."""
    bits = np.zeros(rows, np.uint8)
    for bit, conditions in enumerate(subsets):
        bits += within(columns, conditions, rows).view(np.uint8) * np.uint8(1 << bit)
    return bits


def _numbers(attributes: Attributes, name: str, noun: str, needed: Flags) -> Floats:
    if not needed.any():
        return np.full(len(needed), np.nan)
    start = f"This protocol picks {noun}s by their attribute {name!r}"
    if name not in attributes:
        others = f"They have {examples(attributes, 8)}." if attributes else "They have none."
        raise InputError("attribute", f"{start}, which the labels lack. {others}")
    values = attributes[name]
    if values.dtype.kind != "f":
        raise InputError("attribute", f"{start}, which in these labels is not a number.")
    if lacking := np.count_nonzero(np.isnan(values) & needed):
        raise InputError("attribute", f"{start}, which is missing from {counted(lacking, noun)}.")
    return values
