"""YOLO labels: one text file an image, with rows of a class index and a box or a polygon.

All coordinates are fractions of the image size, and a box is its centre, width and height.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data import limits
from mapdiff.data.arrays import Floats, Ints, offsets, ranges
from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import (
    Annotations,
    Category,
    Codes,
    Image,
    classes_named,
    four_rows,
    in_fractions,
)
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.metadata.class_names import Names
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.text_rows import TextRows

ROW = "a class index, then centre x, centre y, width and height (or a polygon's points)"
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def are_labels(rows: list[list[str]]) -> bool:
    """Whether most of the first rows are YOLO's. The others then get an error of their own."""

    def fits(row: list[str]) -> bool:
        return all(map(is_number, row)) and len(row) != 6 and in_fractions(np.array(row[1:], float))

    return 2 * sum(map(fits, rows[:100])) >= len(rows[:100])


def read_labels(text: TextRows, folder: Path, names: Names | None) -> Annotations:
    width = np.array([len(row) for row in text.rows], int)
    for row in np.flatnonzero((width < 5) | (width % 2 == 0))[:1]:
        raise text.refuse(row, ROW)
    numbers, start = text.numbers(text.rows, ROW), offsets(width)[:-1]
    index = numbers[start]
    for row in np.flatnonzero(
        ~((index >= 0) & (index < limits.CLASSES) & (index == index.round()))
    )[:1]:
        raise text.refuse(row, ROW)

    polygon = np.flatnonzero(width > 5)
    boxes = numbers[start[:, None] + np.arange(1, 5)]
    boxes[polygon] = around_polygons(numbers, start[polygon] + 1, width[polygon] // 2)
    for row in np.flatnonzero(np.isfinite(boxes).all(axis=1) & (boxes > 2).any(axis=1))[:1]:
        raise text.refuse(row, "fractions of the image size, as YOLO labels have")
    outline = np.zeros(len(width), int)
    outline[polygon] = 1 + Codes[bytes]().of(
        numbers[start[row] : start[row] + width[row]].tobytes() for row in polygon
    )

    annotations = Annotations(
        str(folder),
        [Image(name=path.stem) for path in text.paths],
        [],
        text.file_of_rows(),
        index.astype(int),
        four_rows(boxes),
        text.place,
        BoxFormat("cxcywh", "fractions"),
        columns={"outline": outline},
        class_numbers="positions",
        lists_images=False,
    )
    if len(polygon):
        rectangles = (boxes[:, None, :2] + boxes[:, None, 2:] * CORNERS).reshape(-1, 8)
        outlines = [
            (numbers[first + 1 : first + count] if count > 5 else rectangle).tolist()
            for first, count, rectangle in zip(start, width, rectangles, strict=True)
        ]
        annotations = replace(annotations, outlines=outlines)
    return note_rejected_files(name_classes(annotations, names), boxes, width)


def around_polygons(numbers: Floats, start: Ints, points: Ints) -> Floats:
    corners = numbers[ranges(start, 2 * points)].reshape(-1, 2)
    first = offsets(points)[:-1]
    low, high = np.minimum.reduceat(corners, first), np.maximum.reduceat(corners, first)
    with np.errstate(invalid="ignore"):
        return np.hstack([(low + high) / 2, high - low])


def name_classes(annotations: Annotations, named: Names | None) -> Annotations:
    if named is None:
        classes = [Category()] * (annotations.label.max(initial=-1) + 1)
        return replace(annotations, classes=classes, lists_classes=False)
    origin, names = named
    for row in np.flatnonzero(annotations.label >= len(names))[:1]:
        known = f"{origin} names only classes 0 to {len(names) - 1}"
        raise InputError(
            "class-names", f"{annotations.place(row)}: class {annotations.label[row]}, but {known}."
        )
    return replace(annotations, classes=[Category(name=name) for name in names])


def note_rejected_files(annotations: Annotations, boxes: Floats, width: Ints) -> Annotations:
    outside = ((boxes > 1.01) | (boxes < -0.01)).any(axis=1)
    mixed = (width == 5) & np.isin(annotations.image, annotations.image[width > 5])
    if len(rows := np.flatnonzero(outside | mixed)):
        files = counted(len(set(annotations.image[rows].tolist())), "label file")
        return annotations.with_finding(
            "labels-rejected",
            f"Ultralytics skips or misreads {files} with values outside 0 to 1, or with both boxes"
            f" and polygons (first: {annotations.place(rows[0])}). They are scored here as written.",
        )
    return annotations


def are_polygon_predictions(rows: list[list[str]]) -> bool:
    return bool(rows) and all(
        len(row) > 7 and len(row) % 2 == 0 and is_number(row[0]) for row in rows
    )


def read_predictions(text: TextRows, folder: Path) -> Annotations:
    """Label rows with a score at the end."""
    score = text.numbers([[row.pop()] for row in text.rows], "a score at the end")
    annotations = read_labels(text, folder, None)
    classes, label = classes_named(annotations.label.tolist())
    return replace(
        annotations, score=score, classes=classes, label=label, saved_by_yolo=True, findings=()
    )
