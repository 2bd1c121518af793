"""A table with one box a row, its columns known by their headings. Open Images' CSV files are such."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError, examples
from mapdiff.io.annotations import (
    Annotations,
    Codes,
    classes_named,
    image_called,
    in_fractions,
    known_side,
    plain,
)
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, Table, has_header, read_csv, read_parquet

IMAGE = (*IMAGE_HEADINGS, "imgid", "img", "frame")
CLASS = ("classname", "categoryname", "labelname", "name", "class", "category", "label", "cls")
CLASS += ("categoryid", "classid", "labelid", "labels")  # type: ignore[assignment]
SCORE = ("score", "confidence", "conf", "scores", "probability", "prob")
BOXES = {
    "xyxy": [
        "xmin ymin xmax ymax",
        "x1 y1 x2 y2",
        "x0 y0 x1 y1",
        "left top right bottom",
        "xtl ytl xbr ybr",
    ],
    "cxcywh": [
        "cx cy",
        "xc yc",
        "xcenter ycenter",
        "centerx centery",
        "xcentre ycentre",
        "centrex centrey",
    ],
    "xywh": ["x y", "xmin ymin", "x1 y1", "left top", "bboxx bboxy"],
}
SIDES = ["w h", "bboxwidth bboxheight", "bboxw bboxh", "boxwidth boxheight", "width height"]
FLAGS = {
    "crowd": ("iscrowd", "crowd", "isgroupof"),
    "difficult": ("difficult",),
    "ignore": ("ignore",),
}
NEEDED = (IMAGE, CLASS)
EXAMPLE = "image, class, xmin, ymin, xmax, ymax, and for detections score"


def claims(source: Source) -> bool:
    return source.kind == "parquet" or has_header(source.path, NEEDED)


def read(source: Source) -> Annotations:
    table = read_parquet(source.path) if source.kind == "parquet" else read_csv(source.path, NEEDED)
    assert table
    return read_table(table, source.is_detections)


def read_table(table: Table, detections: bool) -> Annotations:
    image_column, class_column = table.find(*IMAGE), table.find(*CLASS)
    spelling, box_columns = layout_of(table)
    if not image_column or not class_column or not box_columns:
        has = examples(table.header, 12)
        raise InputError("format", f"{table.source} needs columns such as {EXAMPLE}. It has {has}.")
    numbers = box_numbers(table, box_columns)
    names, words = table.texts(image_column), table.texts(class_column)
    # A row with only an image says that the image is background.
    has_class = np.fromiter(map(bool, words), bool)
    rows = np.flatnonzero(has_class | ~np.isnan(numbers).all(axis=0))
    for what, filled in (
        (image_column, np.fromiter(map(bool, names), bool)),
        (class_column, has_class),
    ):
        for row in rows[~filled[rows]][:1]:
            raise InputError("malformed", f"{table.place(row)}: {what} is empty.")

    first_row = {name: row for row, name in reversed(list(enumerate(names))) if name}
    images = Codes[str]()
    images.of(sorted(first_row, key=lambda name: (isinstance(plain(name), str), plain(name))))
    sizes = image_sizes(table, box_columns, [first_row[name] for name in images])
    classes, label = classes_named([words[row] for row in rows.tolist()])
    annotations = Annotations(
        table.source,
        [image_called(name, *size) for name, size in zip(images, sizes, strict=True)],
        classes,
        images.of(names[row] for row in rows.tolist()),
        label,
        numbers[:, rows],
        lambda row: table.place(rows[row]),
        BoxFormat(spelling, "fractions" if in_fractions(numbers[:, rows]) else "pixels"),
        columns={name: column[rows] for name, column in object_columns(table).items()},
        lists_images=False,
        lists_classes=False,
    )
    if score_column := table.find(*SCORE):
        score = table.numbers(score_column)[rows]
        # Open Images' labels have a confidence too, which is 1 or empty.
        if detections or not (np.isnan(score) | (score == 1)).all():
            return replace(annotations, score=score)
    return annotations


def layout_of(table: Table) -> tuple[str, list[str]]:
    def first(candidates: list[str]) -> list[str]:
        return next(
            (c.split() for c in candidates if all(table.find(name) for name in c.split())), []
        )

    for spelling, candidates in BOXES.items():
        if len(columns := first(candidates) + (first(SIDES) if spelling != "xyxy" else [])) == 4:
            return spelling, columns
    packed = table.find("bbox", "xywh", "xyxy")
    return "xyxy" if packed == "xyxy" else "xywh", [packed] if packed else []


def box_numbers(table: Table, columns: list[str]) -> Floats:
    if len(columns) == 4:
        return np.array([table.numbers(name) for name in columns])
    boxes = np.full((4, len(cells := table.cells(columns[0]))), np.nan)
    for row, cell in enumerate(cells):
        try:
            parts = re.findall(r"[^\s,;()[\]]+", cell) if isinstance(cell, str) else cell
            if parts is not None and len(parts):
                x, y, third, fourth = map(float, parts)
                boxes[:, row] = x, y, third, fourth
        except (ValueError, TypeError):
            raise InputError(
                "malformed", f"{table.place(row)}: {columns[0]} is not four numbers."
            ) from None
    return boxes


def image_sizes(table: Table, box_columns: list[str], rows: list[int]) -> list[tuple[float, ...]]:
    """`width` and `height` are the image's when they are not the box's."""
    names = [
        table.find(f"image{side}", f"img{side}", *{side} - set(box_columns))
        for side in ("width", "height")
    ]
    sides = [table.numbers(name)[rows].tolist() if name else [None] * len(rows) for name in names]
    if not names[0] or (
        len(box_columns) == 4 and names[0] == "width" and is_box_width(table, box_columns)
    ):
        sides = [[None] * len(rows)] * 2
    return [tuple(map(known_side, size)) for size in zip(*sides, strict=True)]


def is_box_width(table: Table, corners: list[str]) -> bool:
    """Some tables give corners and the box's own size too."""
    with np.errstate(all="ignore"):
        spare = table.numbers("width") - (table.numbers(corners[2]) - table.numbers(corners[0]))
    return not (np.abs(spare) > 1.01).any()


def object_columns(table: Table) -> dict[str, Any]:
    flags = {name: table.find(*headings) for name, headings in FLAGS.items()}
    columns: dict[str, Any] = {
        name: table.numbers(found) > 0 for name, found in flags.items() if found
    }
    return columns | ({"area": table.numbers("area")} if table.find("area") else {})
