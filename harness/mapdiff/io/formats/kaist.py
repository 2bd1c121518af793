"""KAIST's detections: one text file with rows of image,x,y,w,h,score. The image is its id plus 1."""

import numpy as np

from mapdiff.data.limits import LARGEST_NUMBER
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.text_rows import TextRows


def claims(source: Source) -> bool:
    return source.has_rows_of_numbers(_is_row)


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
    if len(row) != 6:
        return False
    image, _, _, width, height, score = row
    return image >= 1 and image.is_integer() and min(width, height) > 1 and score <= 1
