"""One side of the input, as its source spells it: what every reader returns."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import Meta, Struct

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.limits import BOXES_PER_IMAGE, LARGEST_NUMBER
from mapdiff.data.messages import Finding, InputError, counted
from mapdiff.data.shapes import Geometry
from mapdiff.io.box_readings import Reading

Key = int | str
Count = Annotated[int, Meta(ge=0, le=2**32)]
Item = TypeVar("Item", bound=Hashable)


class Image(NamedTuple):
    id: Key | None = None
    name: str | None = None  # a file name or a stem
    width: float = math.inf
    height: float = math.inf


class Category(NamedTuple):
    id: Key | None = None
    name: str | None = None


class RunLengths(Struct, gc=False):
    """A mask as COCO codes it."""

    size: tuple[Count, Count]  # height and width
    counts: str | list[Count]


@dataclass
class Sheet:
    source: str
    images: list[Image]
    classes: list[Category]
    image: Ints  # by row, into `images`
    label: Ints  # by row, into `classes`
    numbers: Floats  # four rows, which `reading` turns into boxes
    place: Callable[[int], str]  # where a row stands in the source, for messages
    reading: Reading = Reading()
    spelling_is_open: bool = False  # the format does not fix it
    score: Floats | None = None
    rival: "Sheet | None" = None  # the same rows, if another column may be the score
    columns: dict[str, Any] = field(default_factory=dict)  # further columns of Objects
    lists_images: bool = True  # an image that is not in `images` is not in the data set
    lists_classes: bool = True  # and likewise for classes
    indexed: bool = False  # class numbers are a model's indices, not any data set's ids
    split: str | None = None  # the split that the source says it covers
    # From an image to classes: checked and not there, checked and there, not all annotated.
    absent: dict[int, list[int]] = field(default_factory=dict)
    present: dict[int, list[int]] = field(default_factory=dict)
    partial: dict[int, list[int]] = field(default_factory=dict)
    frequency: dict[int, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    geometry: Geometry = "box"
    shapes: Any = field(default_factory=list)  # by row, as COCO spells that geometry
    outlines: list[Any] = field(default_factory=list)  # by row: a mask's polygon or a rotated box
    has_boxes: bool = True  # besides its shapes
    keypoints: int = 0  # in each shape
    sigmas: Any = None

    def note(self, code: str, message: str, count: int | None = None) -> None:
        self.findings.append(Finding(code, message, count))

    def check_numbers(self) -> None:
        boxes = (
            np.bincount(self.image + 1)[1:] if len(self.image) > BOXES_PER_IMAGE else np.arange(0)
        )
        for image in np.flatnonzero(boxes > BOXES_PER_IMAGE)[:1]:
            what = f"{boxes[image]:,} boxes on the image {self.images[image].name or self.images[image].id}"
            raise InputError(
                "limit", f"{self.source} has {what}. The limit is {BOXES_PER_IMAGE:,}."
            )
        area = self.columns.get("area")
        area = None if area is None else np.where(np.isnan(area), 0, area)  # NaN is "not given"
        columns = {"box": self.numbers, "score": self.score, "area": area}
        for what, values in columns.items():
            if values is None or not values.size:
                continue
            if values.min() >= -LARGEST_NUMBER and values.max() <= LARGEST_NUMBER:
                continue
            bad = np.atleast_2d(~(np.abs(values) <= LARGEST_NUMBER))
            rows = np.flatnonzero(bad.any(axis=0))
            value = np.atleast_2d(values)[bad[:, rows[0]].argmax(), rows[0]]
            fault = (
                "NaN or missing"
                if np.isnan(value)
                else "infinite"
                if np.isinf(value)
                else "beyond 1e15"
            )
            others = f", and {counted(len(rows) - 1, 'more row')} cannot be used" * (len(rows) > 1)
            message = f"{self.place(rows[0])}: the {what} is {fault}{others}."
            raise InputError("limit" if np.isfinite(value) else "not-finite", message)


class Codes(dict[Item, int], Generic[Item]):
    """Numbers its keys from 0, in the order in which they are first asked for."""

    def __missing__(self, key: Item) -> int:
        self[key] = len(self)
        return len(self) - 1

    def of(self, keys: Iterable[Item]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.int64)


def plain(key: Key) -> Key:
    """One spelling for 7, "7" and "007"."""
    if isinstance(key, str) and key.isascii() and key.strip().isdigit() and len(key) < 100:
        return int(key)
    return key


def known_side(length: float | None) -> float:
    """Exporters write a size that they do not know as 0, or leave it out."""
    return length if length is not None and 0 < length <= LARGEST_NUMBER else math.inf


def four_rows(boxes: Sequence[Sequence[float]] | Floats) -> Floats:
    """From one row a box."""
    return np.array(np.reshape(boxes, (-1, 4)).T, np.float64, order="C")


def in_fractions(numbers: Floats) -> bool:
    """Fractions of an image may stick out of it, but nothing like as far as pixels do."""
    return bool(numbers.size) and not (numbers > 2).any()


def classes_named(words: Sequence[Key]) -> tuple[list[Category], Ints]:
    """The classes in order, by id if they are all numbers, and the class of each word."""
    keys: dict[Key, Key] = {word: plain(str(word).removesuffix(".0")) for word in set(words)}
    numbered = all(isinstance(key, int) for key in keys.values())
    keys = keys if numbered else {word: str(word) for word in keys}
    codes = Codes[Key]()
    codes.of(sorted(set(keys.values())))
    classes = [Category(id=key) if numbered else Category(name=str(key)) for key in codes]
    return classes, codes.of(map(keys.__getitem__, words))


def could_be_corners(numbers: Floats, share: float = 0.98) -> bool:
    """In practically every row, the third and fourth numbers exceed the first and second."""
    return bool((numbers[2:] > numbers[:2]).all(axis=0).mean() >= share)


def end_to_end(parts: Sequence[Any]) -> Any:
    """Of shapes, which are in lists or in arrays."""
    parts = [part for part in parts if len(part)]
    if parts and all(
        isinstance(part, np.ndarray) and len(part[0]) == len(parts[0][0]) for part in parts
    ):
        return np.concatenate(parts)
    return [
        shape for part in parts for shape in (part if isinstance(part, list) else part.tolist())
    ]


def concatenate(sheets: Sequence[Sheet]) -> Sheet:
    """Sheets of one format, end to end. Images and classes that are spelled alike are one."""
    filled = [sheet for sheet in sheets if len(sheet.image)] or sheets[:1]
    for odd in [
        sheet
        for sheet in filled
        if (sheet.reading, sheet.geometry) != (filled[0].reading, filled[0].geometry)
    ][:1]:
        raise InputError(
            "format", f"{filled[0].source} and {odd.source} give their boxes differently."
        )
    images, classes = Codes[Image](), Codes[Category]()
    starts = np.cumsum([0, *(len(sheet.image) for sheet in sheets)]).tolist()
    scores = [sheet.score for sheet in filled if sheet.score is not None]
    shared = [name for name in filled[0].columns if all(name in sheet.columns for sheet in filled)]

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return sheets[index].place(row - starts[index])

    return replace(
        filled[0],
        image=np.concatenate([images.of(sheet.images)[sheet.image] for sheet in sheets]),
        label=np.concatenate([classes.of(sheet.classes)[sheet.label] for sheet in sheets]),
        images=list(images),
        classes=list(classes),
        numbers=np.hstack([sheet.numbers for sheet in sheets]),
        place=place,
        shapes=end_to_end([sheet.shapes for sheet in sheets]),
        outlines=[outline for sheet in sheets for outline in sheet.outlines],
        score=np.concatenate(scores) if len(scores) == len(filled) else None,
        columns={
            name: np.concatenate([sheet.columns[name] for sheet in filled]) for name in shared
        },
    )
