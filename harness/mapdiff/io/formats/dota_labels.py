"""DOTA's labels: a text file an image, with rows of four corners, a class and a difficult flag."""

from pathlib import Path

import numpy as np

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.columns import attributes_of, coded_classes, images_of_files
from mapdiff.io.formats.dota import CORNERS, around_quadrilaterals
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.text_rows import TextRows

HEADER = r"^(imagesource|gsd):"
_ROW = "eight numbers for the corners, a class, and 0 or 1 for difficult"


def is_row(row: list[str]) -> bool:
    return len(row) in (9, 10) and all(map(is_number, row[:8])) and not is_number(row[8])


def read_rows(text: TextRows, headers: TextRows, folder: Path) -> Annotations:
    """`headers` are the lines such as `gsd:0.146`, which become attributes of their image."""
    text.require(np.isin(text.width, (9, 10)), _ROW)
    corners = text.numbers(0, 8, "a corner").T
    classes, label = coded_classes(*text.column(8).codes())
    flagged = text.width == 10
    difficult = np.zeros(len(text), bool)
    difficult[flagged] = text.only(flagged).number(9, "the difficult flag") != 0
    fields: list[dict[str, str]] = [{} for _ in text.paths]
    for row, file in enumerate(headers.file.tolist()):
        name, _, value = " ".join(headers.row(row)).partition(":")
        fields[file][name] = "" if value == "null" else value
    return Annotations(
        str(folder),
        images_of_files(text.paths),
        classes,
        text.file,
        label,
        around_quadrilaterals(corners),
        text.place,
        CORNERS,
        columns={"difficult": difficult},
        image_attributes=attributes_of(fields),
        lists_images=False,
        lists_classes=False,
        benchmark="dota",
        outlines=corners.tolist(),
    )
