"""The ground truth or the detections as their source gives them: what every format returns."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from msgspec import Meta, Struct

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.attributes import Attributes, Columns
from mapdiff.data.limits import BOXES_PER_IMAGE, LARGEST_NUMBER
from mapdiff.data.messages import Finding, InputError, counted
from mapdiff.data.shapes import Geometry
from mapdiff.io.box_format import BoxFormat

Key = int | str
Count = Annotated[int, Meta(ge=0, le=2**32)]
Item = TypeVar("Item", bound=Hashable)

LEFT_OUT = -1  # in `Annotations.image` or `.label`: the row is not scored
EVERY_CLASS = -2  # in `Annotations.label`: an ignore region, which becomes a crowd of each class

# What a format means by a class number.
#   ids:       the id that the ground truth has for the class.
#   positions: the place, from 0, in the model's list of names (YOLO, Darknet, MMDetection).
#   coco:      an id, but YOLO tools also write this format, counting from 0, from 1 or as COCO does.
ClassNumbers = Literal["ids", "positions", "coco"]


class Image(NamedTuple):
    id: Key | None = None
    name: str | None = None  # a path, a file name or a stem, as the source wrote it
    width: float = math.inf
    height: float = math.inf
    file: str | None = None  # where the picture is, if the format found it


class Category(NamedTuple):
    id: Key | None = None
    name: str | None = None


class RunLengths(Struct, gc=False):
    """A mask as COCO codes it."""

    size: tuple[Count, Count]  # height and width
    counts: str | list[Count]


@dataclass(frozen=True, eq=False)
class Annotations:
    """One row for each object or detection, and the facts that are needed to interpret them."""

    source: str
    images: Sequence[Image]
    classes: Sequence[Category]
    image: Ints  # by row, into `images`
    label: Ints  # by row, into `classes`
    numbers: Floats  # 4 x rows, which `box_format` turns into boxes
    place: Callable[[int], str]  # where a row stands in the source, for messages
    box_format: BoxFormat = BoxFormat()
    score: Floats | None = None
    # Further columns of Objects: area, crowd, difficult, ignore, id, last_with_id and outline.
    columns: Mapping[str, Any] = field(default_factory=dict)
    attributes: Attributes = field(default_factory=Attributes)  # by row
    image_attributes: Attributes = field(default_factory=Attributes)  # by item of `images`
    findings: Sequence[Finding] = ()

    # What the format defines, and what it leaves open.
    class_numbers: ClassNumbers = "ids"
    open_layouts: tuple[str, ...] = ()  # the box layouts that its tools write, if there are several
    score_column: Literal["first", "last"] | None = None  # in rows of text without headings
    other_score_column: "Annotations | None" = None  # the rows if the score is at the other end
    lists_images: bool = True  # an image that is not in `images` is not in the data set
    lists_classes: bool = True  # likewise for classes, which are then in the source's own order
    first_class_is_heading: bool = False  # it names the others' group, and has no objects
    has_classes: bool = True  # False: the source has no class column, and its one name is a default
    split: str | None = None  # the split that was read, or that detections say they are for
    benchmark: str = ""  # the preset of the benchmark whose format this is
    saved_by_yolo: bool = False  # only YOLO tools write detections in this form

    # Federated labels, from an image to classes.
    absent: Mapping[int, list[int]] = field(default_factory=dict)  # checked, and not there
    present: Mapping[int, list[int]] = field(default_factory=dict)  # checked, and there
    partial: Mapping[int, list[int]] = field(default_factory=dict)  # not all are annotated
    frequency: Mapping[int, str] = field(default_factory=dict)  # LVIS's, by class

    # Masks, keypoints and rotated boxes.
    geometry: Geometry = "box"
    shapes: Any = ()  # by row, as COCO writes that geometry
    outlines: Sequence[Any] = ()  # by row: points that may be a mask's polygon or a rotated box
    rotated_boxes: Floats | None = None  # rows x 5, where `shapes` came from a size and an angle
    angle_unit: str = "radians"  # how those angles were read; they are now clockwise radians
    has_boxes: bool = True  # besides its shapes
    keypoints: int = 0  # in each shape
    sigmas: Any = None

    def __post_init__(self) -> None:
        for column in (self.image, self.label, self.numbers, self.score, *self.columns.values()):
            if isinstance(column, np.ndarray):
                column.flags.writeable = False

    def with_finding(self, code: str, message: str, count: int | None = None) -> "Annotations":
        return replace(self, findings=(*self.findings, Finding(code, message, count)))

    def with_columns(self, **columns: Any) -> "Annotations":
        return replace(self, columns={**self.columns, **columns})

    def with_images(self, images: Sequence[Image], new_index: Ints) -> "Annotations":
        """The same rows on another list of images.

        `new_index` gives each present image's place in `images`, or LEFT_OUT.
        """
        kept = np.flatnonzero(new_index >= 0)
        old_index = np.full(len(images), LEFT_OUT)
        old_index[new_index[kept]] = kept

        def moved(classes: Mapping[int, list[int]]) -> dict[int, list[int]]:
            return {int(new_index[old]): own for old, own in classes.items() if new_index[old] >= 0}

        return replace(
            self,
            images=images,
            image=np.append(new_index, LEFT_OUT)[self.image],
            image_attributes=Attributes(partial(_picked, self.image_attributes, old_index)),
            absent=moved(self.absent),
            present=moved(self.present),
            partial=moved(self.partial),
        )

    def take(self, rows: Ints) -> "Annotations":
        """The given rows, which may repeat. Annotation ids, which would then repeat too, are dropped."""
        shapes = self.shapes
        if len(shapes):
            shapes = shapes[rows] if isinstance(shapes, np.ndarray) else [shapes[r] for r in rows]
        return replace(
            self,
            image=self.image[rows],
            label=self.label[rows],
            numbers=self.numbers[:, rows],
            place=lambda row: self.place(rows[row]),
            score=None if self.score is None else self.score[rows],
            columns={
                k: v[rows] for k, v in self.columns.items() if k not in ("id", "last_with_id")
            },
            attributes=self.attributes.take(rows),
            shapes=shapes,
            outlines=[self.outlines[row] for row in rows] if self.outlines else (),
            rotated_boxes=None if self.rotated_boxes is None else self.rotated_boxes[rows],
        )

    def with_background(self, images: Sequence[Image]) -> "Annotations":
        """With further images, which have no rows."""
        return self.with_images([*self.images, *images], np.arange(len(self.images)))

    def check_numbers(self) -> None:
        """Refuses numbers that are not finite, and input that is past a limit."""
        if len(self.image) > BOXES_PER_IMAGE:
            boxes = np.bincount(self.image + 1, minlength=2)[1:]
            if boxes.max() > BOXES_PER_IMAGE:
                image = self.images[int(boxes.argmax())]
                what = f"{boxes.max():,} boxes on the image {image.name or image.id}"
                message = f"{self.source} has {what}. The limit is {BOXES_PER_IMAGE:,}."
                raise InputError("limit", message)
        self._check_range("box", self.numbers)
        if self.score is not None:
            self._check_range("score", self.score)
        if (area := self.columns.get("area")) is not None:
            self._check_range("area", np.where(np.isnan(area), 0, area))  # NaN is "not given"

    def _check_range(self, what: str, values: Floats) -> None:
        if not values.size or (values.min() >= -LARGEST_NUMBER and values.max() <= LARGEST_NUMBER):
            return
        bad = np.atleast_2d(~(np.abs(values) <= LARGEST_NUMBER))
        rows = np.flatnonzero(bad.any(axis=0))
        value = np.atleast_2d(values)[bad[:, rows[0]].argmax(), rows[0]]
        if np.isnan(value):
            code, fault = "not-finite", "NaN or missing"
        elif np.isinf(value):
            code, fault = "not-finite", "infinite"
        else:
            code, fault = "limit", "beyond 1e15"
        if len(rows) > 1:
            fault += f", and {counted(len(rows) - 1, 'more row')} cannot be used"
        raise InputError(code, f"{self.place(rows[0])}: the {what} is {fault}.")


class Codes(dict[Item, int], Generic[Item]):
    """Numbers its keys from 0, in the order in which they are first asked for."""

    def __missing__(self, key: Item) -> int:
        self[key] = len(self)
        return len(self) - 1

    def of(self, keys: Iterable[Item]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.int64)


def plain(key: Key) -> Key:
    """The number 7 for 7, "7" and "007". Other text stays as it is."""
    if isinstance(key, str) and key.isascii() and key.strip().isdigit() and len(key) < 100:
        return int(key)
    return key


def image_called(text: str, width: float = math.inf, height: float = math.inf) -> Image:
    """The image that a cell of text means: 7 and 7.0 are an id, but 007 is a file's stem."""
    if whole := re.fullmatch(r"(0|[1-9][0-9]{0,30})(\.0)?", _without_exponent(text)):
        return Image(int(whole[1]), None, width, height)
    return Image(None, text, width, height)


def known_side(length: float | None) -> float:
    """Infinite for an unknown width or height, which exporters write as 0 or leave out."""
    return length if length is not None and 0 < length <= LARGEST_NUMBER else math.inf


def four_rows(boxes: Sequence[Sequence[float]] | Floats) -> Floats:
    """An N x 4 list of boxes as the 4 x N array that `Annotations.numbers` is."""
    return np.array(np.reshape(boxes, (-1, 4)).T, np.float64, order="C")


def in_fractions(numbers: Floats) -> bool:
    """Whether no number exceeds 2. Fractions may stick out of an image, but not as far as that."""
    return bool(numbers.size) and not (numbers > 2).any()


def _without_exponent(text: str) -> str:
    """The text "2" for the 2.000e+00 that `np.savetxt` writes. Other text stays as it is."""
    if re.fullmatch(r"[0-9]\.[0-9]{1,30}e\+[01][0-9]", text) and float(text).is_integer():
        return str(int(float(text)))
    return text


def classes_named(words: Sequence[Key]) -> tuple[list[Category], Ints]:
    """The classes in order, by id if they are all numbers, and the class of each word."""
    keys: dict[Key, Key] = {
        word: plain(re.sub(r"\.0+$", "", _without_exponent(str(word)))) for word in set(words)
    }
    numbered = all(isinstance(key, int) for key in keys.values())
    keys = keys if numbered else {word: str(word) for word in keys}
    codes = Codes[Key]()
    codes.of(sorted(set(keys.values())))
    classes = [Category(id=key) if numbered else Category(name=str(key)) for key in codes]
    return classes, codes.of(map(keys.__getitem__, words))


def could_be_corners(numbers: Floats, share: float = 0.98) -> bool:
    """Whether the third and fourth numbers exceed the first and second in this share of rows."""
    return bool((numbers[2:] > numbers[:2]).all(axis=0).mean() >= share)


def end_to_end(parts: Sequence[Any]) -> Any:
    """Several runs of shapes, in lists or in arrays, as one."""
    parts = [part for part in parts if len(part)]
    if parts and all(
        isinstance(part, np.ndarray) and len(part[0]) == len(parts[0][0]) for part in parts
    ):
        return np.concatenate(parts)
    return [
        shape
        for part in parts
        for shape in (part.tolist() if isinstance(part, np.ndarray) else part)
    ]


def concatenate(parts: Sequence[Annotations]) -> Annotations:
    """Parts in one format, end to end. Images and classes that are written alike are one."""
    filled = [part for part in parts if len(part.image)] or parts[:1]
    first = filled[0]
    for part in filled:
        if (part.box_format, part.geometry) != (first.box_format, first.geometry):
            message = f"{first.source} and {part.source} give their boxes differently."
            raise InputError("format", message)
    images, classes = Codes[Image](), Codes[Category]()
    image_codes = [images.of(part.images) for part in parts]
    class_codes = [np.append(classes.of(part.classes), [EVERY_CLASS, LEFT_OUT]) for part in parts]
    starts = np.cumsum([0, *(len(part.image) for part in parts)]).tolist()

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return parts[index].place(row - starts[index])

    def if_all_have(columns: list[Any]) -> Any:
        return None if any(column is None for column in columns) else np.concatenate(columns)

    columns = {name: if_all_have([p.columns.get(name) for p in filled]) for name in first.columns}
    by_row = partial(_stacked, [(part.attributes, len(part.image)) for part in filled])
    by_image = partial(_stacked, [(part.image_attributes, len(part.images)) for part in parts])
    first_mention = np.unique(np.concatenate(image_codes), return_index=True)[1]
    return replace(
        first,
        images=list(images),
        classes=list(classes),
        image=np.concatenate([own[p.image] for own, p in zip(image_codes, parts, strict=True)]),
        label=np.concatenate([own[p.label] for own, p in zip(class_codes, parts, strict=True)]),
        numbers=np.hstack([part.numbers for part in parts]),
        place=place,
        score=if_all_have([part.score for part in filled]),
        columns={name: column for name, column in columns.items() if column is not None},
        attributes=Attributes(by_row),
        image_attributes=Attributes(by_image).take(first_mention),
        shapes=end_to_end([part.shapes for part in parts]),
        outlines=[outline for part in parts for outline in part.outlines],
        rotated_boxes=if_all_have([part.rotated_boxes for part in filled]),
    )


def _blank(like: Any, length: int) -> Any:
    return np.full(length, np.nan if like.dtype.kind == "f" else "", like.dtype)


def _picked(attributes: Attributes, rows: Ints) -> Columns:
    """The given rows of each column, and a blank for a row that is LEFT_OUT."""
    return {name: np.append(column, _blank(column, 1))[rows] for name, column in attributes.items()}


def _stacked(parts: list[tuple[Attributes, int]]) -> Columns:
    """The columns of parts with the given lengths, end to end. Those that a part lacks are blank."""
    examples = {name: column for part, _ in parts for name, column in part.items()}
    return {
        name: np.concatenate([part.get(name, _blank(like, length)) for part, length in parts])
        for name, like in examples.items()
    }
