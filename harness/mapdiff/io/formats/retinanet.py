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
from mapdiff.io.parsing.files import has_image_suffix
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
    if len(cells) < 6 or "".join(cells[6:]).strip() or not has_image_suffix(cells[0]):
        return False
    if not "".join(cells[1:]).strip():
        return True
    is_class = cells[5].strip().isdigit() or not is_number(cells[5])
    return is_class and all(map(is_number, cells[1:5]))


def _with_listed_classes(labels: Annotations, path: Path) -> Annotations:
    table = read_headless_csv(path, ["name", "id"], _is_class_row)
    used = [category.name or "" for category in labels.classes]
    if table is None or "" in used:
        return labels
    if not all(text.isdecimal() and len(text) < 10 for text in table.texts("id")):
        raise InputError("class-names", f"{path} must have rows of a name and a whole number.")
    ids = dict(zip(table.texts("name"), map(int, table.texts("id")), strict=True))
    for name in used:
        if name not in ids:
            message = f"{labels.source} has a class {name}, but {path} has not."
            raise InputError("class-names", message)
    names = sorted(ids, key=ids.__getitem__)
    new_label = np.array([names.index(name) for name in used], np.int64)
    classes = [Category(ids[name], name) for name in names]
    return replace(labels, classes=classes, label=new_label[labels.label], lists_classes=True)


def _is_class_row(cells: list[str]) -> bool:
    return len(cells) == 2 and cells[1].strip().isdigit()
