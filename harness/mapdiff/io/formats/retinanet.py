"""keras-retinanet's CSV: no headings, and rows of path, x1, y1, x2, y2 and class.

A row with only a path is an image of background. A `classes.csv` beside it numbers the classes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category
from mapdiff.io.formats import box_table
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.files import IMAGE_SUFFIXES
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.tables import first_row, read_headless_csv

_HEADER = ["path", "xmin", "ymin", "xmax", "ymax", "class"]


def claims(source: Source) -> bool:
    return first_row(source.lines, _is_row) is not None and not box_table.claims(source)


def read(source: Source) -> Annotations:
    table = read_headless_csv(source.path, _HEADER, _is_row)
    assert table
    labels = box_table.read_table(table, source.is_detections)
    listing = source.path.with_name("classes.csv")
    return _with_listed_classes(labels, listing) if listing.is_file() else labels


def _is_row(cells: list[str]) -> bool:
    if len(cells) != 6 or Path(cells[0].strip()).suffix.lower() not in IMAGE_SUFFIXES:
        return False
    if not "".join(cells[1:]).strip():
        return True
    is_class = cells[5].strip().isdigit() or not is_number(cells[5])
    return is_class and all(map(is_number, cells[1:5]))


def _with_listed_classes(labels: Annotations, path: Path) -> Annotations:
    table = read_headless_csv(
        path, ["name", "id"], lambda c: len(c) == 2 and c[1].strip().isdigit()
    )
    if table is None or not all(own.name for own in labels.classes):
        return labels
    if not all(text.isdecimal() for text in table.texts("id")):
        raise InputError("class-names", f"{path} must have rows of a name and a whole number.")
    ids = {
        name: int(text[:18])
        for name, text in zip(table.texts("name"), table.texts("id"), strict=True)
    }
    names = sorted(ids, key=ids.__getitem__)
    for own in labels.classes:
        if own.name not in ids:
            raise InputError(
                "class-names", f"{labels.source} has a class {own.name}, but {path} has not."
            )
    label = np.array([names.index(own.name or "") for own in labels.classes], np.int64)[
        labels.label
    ]
    classes = [Category(ids[name], name) for name in names]
    return replace(labels, classes=classes, label=label, lists_classes=True)
