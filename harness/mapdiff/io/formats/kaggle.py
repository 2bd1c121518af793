"""Kaggle's submissions: a row an image, with all of its boxes in the one cell `PredictionString`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import Annotations, Category, image_called
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.cells import Cells, Words
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, Table, has_header, read_csv

_PACKED = "predictionstring"
_NEEDED = ((_PACKED,),)
_SAMPLED_WORDS = 6000


class _Fields(NamedTuple):
    """How many words a detection has, and where its parts stand among them."""

    length: int
    box: int
    score: int | None
    label: int | None
    layouts: tuple[str, ...]


# Each competition says what a detection is. The first of these that the words fit is taken.
_COMPETITIONS = (
    _Fields(6, label=0, score=1, box=2, layouts=("xyxy", "xywh")),  # Open Images, VinBigData
    _Fields(6, score=0, box=1, label=5, layouts=("xywh", "xyxy")),
    _Fields(5, score=0, box=1, label=None, layouts=("xywh", "xyxy")),  # Global Wheat, RSNA
    _Fields(5, label=0, box=1, score=None, layouts=("xyxy", "xywh")),  # ImageNet's labels
)


def claims(source: Source) -> bool:
    return has_header(source.lines, _NEEDED)


def read(source: Source) -> Annotations:
    table = read_csv(source.path, _NEEDED)
    assert table
    others = [name for name in table.header if name and name != _PACKED]
    if not (image_column := table.find(*IMAGE_HEADINGS, "id", *others)):
        raise InputError("format", f"{source.path} has no column that names the images.")
    images = [image_called(name) for name in table.texts(image_column)]
    columns.refuse_repeated_images(images, table.source)
    words, counts = table.text_cells(_PACKED).words()
    fields = _fields_of(table, words, counts)
    image = np.repeat(np.arange(len(images)), counts // fields.length)

    def column(index: int) -> Cells:
        return words.take(np.arange(index, len(words), fields.length))

    def place(row: int) -> str:
        return f"{table.place(image[row])}, box {row - np.searchsorted(image, image[row]) + 1}"

    numbers = np.array([column(fields.box + n).numbers(place, "a coordinate") for n in range(4)])
    annotations = Annotations(
        table.source,
        images,
        [Category(name="object")],
        image,
        np.zeros(len(image), np.int64),
        numbers,
        place,
        BoxFormat(units=columns.units_of(numbers)),
        open_layouts=fields.layouts,
        lists_classes=False,
        has_classes=fields.label is not None,
    )
    if fields.label is not None:
        classes, label = columns.coded_classes(*column(fields.label).codes())
        annotations = replace(annotations, classes=classes, label=label)
    if fields.score is not None:
        annotations = replace(annotations, score=column(fields.score).numbers(place, "the score"))
    return annotations


def _fields_of(table: Table, words: Words, counts: Ints) -> _Fields:
    """`counts` is the number of words in each row of the table."""
    sample = words.take(np.arange(min(len(words), _SAMPLED_WORDS))).tolist()
    numbers = list(map(parse_number, sample))
    for fields in _COMPETITIONS:
        scores = [] if fields.score is None else numbers[fields.score :: fields.length]
        labels = [] if fields.label is None else numbers[fields.label :: fields.length]
        are_scores = all(score is not None and 0 <= score <= 1 for score in scores)
        are_classes = all(label is None or label.is_integer() for label in labels)
        if are_scores and are_classes and not (counts % fields.length).any():
            return fields
    is_odd = min((counts % 5 > 0, counts % 6 > 0), key=np.count_nonzero)
    row = int(is_odd.argmax() if is_odd.any() else (counts > 0).argmax())
    raise InputError(
        "malformed",
        f"{table.place(row)}: PredictionString has {counted(counts[row], 'word')}. Each box must be a score"
        " from 0 to 1 and four numbers, with a class first or last in every box or in none.",
    )
