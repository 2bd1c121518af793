"""Kaggle's submissions: a row an image, with all of its boxes in the one cell `PredictionString`.

Each competition says what a box is. Those in use are a score and a box (Global Wheat, RSNA), a
class, a score and a box (Open Images, VinBigData), and for labels a class and a box (ImageNet).
"""

from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, image_called, in_fractions
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.cells import Cells
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, Table, has_header, read_csv

_PACKED = "predictionstring"
_NEEDED = ((_PACKED,),)
_SAMPLED_BOXES = 200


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
    width, has_class = _box_width(table, words, counts)
    image = np.repeat(np.arange(len(images)), counts // width)

    def column(index: int) -> Cells:
        return words.take(np.arange(index, len(words), width))

    def place(row: int) -> str:
        return f"{table.place(image[row])}, box {row - np.searchsorted(image, image[row]) + 1}"

    numbers = np.array(
        [column(i).numbers(place, "a side or corner") for i in range(width - 4, width)]
    )
    annotations = Annotations(
        table.source,
        images,
        [Category(name="object")],
        image,
        np.zeros(len(image), np.int64),
        numbers,
        place,
        BoxFormat(units="fractions" if in_fractions(numbers) else "pixels"),
        open_layouts=("xyxy", "xywh") if has_class else ("xywh", "xyxy"),
        lists_classes=False,
        has_classes=has_class,
    )
    if has_class:
        classes, label = columns.coded_classes(*column(0).codes())
        annotations = replace(annotations, classes=classes, label=label)
    if width == 4 + has_class:
        return annotations
    return replace(annotations, score=column(width - 5).numbers(place, "the score"))


def _box_width(table: Table, words: Cells, counts: Ints) -> tuple[int, bool]:
    """How many words a box has, and whether the first is its class."""
    first = words.take(np.arange(min(len(words), 30 * _SAMPLED_BOXES))).tolist()
    numbers = list(map(parse_number, first))

    def are_scores(values: list[float | None]) -> bool:
        return all(value is not None and 0 <= value <= 1 for value in values)

    def are_classes(values: list[float | None]) -> bool:
        return all(value is None or value.is_integer() for value in values)

    if not (counts % 6).any() and are_classes(numbers[::6]) and are_scores(numbers[1::6]):
        return 6, True
    if not (counts % 5).any():
        if are_scores(numbers[::5]):
            return 5, False
        if are_classes(numbers[::5]):
            return 5, True
    row = int(min((counts % 5 > 0, counts % 6 > 0), key=np.count_nonzero).argmax())
    raise InputError(
        "malformed",
        f"{table.place(row)}: PredictionString has {counts[row]} words. Each box must be a score"
        " from 0 to 1 and four numbers, with a class before the score in every box or in none.",
    )
