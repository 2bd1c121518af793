"""KAIST's detections: one text file with rows of image,x,y,w,h,score. The image is its id plus 1."""

import numpy as np

from mapdiff.data.limits import LARGEST_NUMBER
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.text_rows import TextRows


def claims(source: Source) -> bool:
    rows = source.rows_of_numbers
    return bool(rows) and 2 * sum(map(_is_row, rows)) > len(rows)


def read(source: Source) -> Annotations:
    text = TextRows.read([source.path])
    text.require(text.width == 6, "an image's number, x, y, width, height and a score")
    numbers = text.whole_number(0, 1, int(LARGEST_NUMBER), "the image's number")
    used, image = np.unique(numbers, return_inverse=True)
    return Annotations(
        str(source.path),
        [Image(id=number - 1) for number in used.tolist()],
        [Category(1, "person")],
        image,
        np.zeros(len(text), np.int64),
        text.numbers(1, 4, "a coordinate"),
        text.place,
        BoxFormat("xywh"),
        score=text.number(5, "the score"),
        has_classes=False,
        benchmark="kaist",
    )


def _is_row(row: list[float]) -> bool:
    return len(row) == 6 and row[0] >= 1 and row[0].is_integer() and min(row[3:5]) > 1 >= row[5]
