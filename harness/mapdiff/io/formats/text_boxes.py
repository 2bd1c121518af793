"""One text file an image, with rows of a class, a score if it is a detection, and four numbers.

A label's row may end in `difficult`. YOLO's saved predictions are such rows with the score last.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, could_be_corners, in_fractions
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import yolo
from mapdiff.io.formats.columns import coded_classes, images_of_files, units_of
from mapdiff.io.formats.unrecognised import table_advice
from mapdiff.io.formats.yolo_poses import no_scores
from mapdiff.io.parsing.numbers import is_number, parse_number
from mapdiff.io.parsing.text_rows import TextRows

_LAYOUTS = ("xyxy", "xywh", "cxcywh")


def is_row(row: list[str]) -> bool:
    words = row[:-1] if row[-1].lower() == "difficult" else row
    return len(words) >= 5 and all(map(is_number, words[-4:])) and sum(map(is_number, words)) <= 6


def read_rows(text: TextRows, folder: Path, is_detections: bool) -> Annotations:
    difficult = text.column(-1).matching("(?i)^difficult$") & (text.width > 1)
    text = text.shortened(difficult.astype(np.int64))
    _refuse_box_first(text, is_detections)
    if is_detections and len(text) and (text.width == 5).all():
        raise no_scores(text.place(0))
    has_scores = is_detections or _have_scores(text)
    count, expected = 4, "a class and four numbers"
    if has_scores:
        count, expected = 5, "a class, a score, and four numbers"
    classes, label = coded_classes(*text.names_before(count, expected))
    numbers = text.numbers(-count, count, "a coordinate")
    annotations = Annotations(
        str(folder),
        images_of_files(text.paths),
        classes,
        text.file,
        label,
        numbers[-4:],
        text.place,
        BoxFormat(units=units_of(numbers[-4:])),
        class_numbers="positions",
        open_layouts=_LAYOUTS,
        lists_images=False,
        lists_classes=False,
    )
    if not has_scores:
        return annotations.with_columns(difficult=difficult)

    first = replace(annotations, score=numbers[0], score_column="first")
    last = replace(
        annotations,
        score=numbers[4],
        score_column="last",
        numbers=numbers[:4],
        box_format=BoxFormat(units=units_of(numbers[:4])),
    )
    if not in_fractions(numbers[4:]):
        return first
    if not in_fractions(numbers[:1]):
        return last
    if any(category.name for category in classes):
        return replace(first, other_score_column=last)
    saved = replace(last, box_format=yolo.BOX_FORMAT, open_layouts=(), saved_by_yolo=True)
    return replace(saved, other_score_column=first)


def _refuse_box_first(text: TextRows, is_detections: bool) -> None:
    """Rows such as `x1 y1 x2 y2 score class` would pass for a class and then other numbers."""
    rows = [row for row in text.sample if len(row) == len(text.sample[0]) and len(row) in (5, 6)]
    if not rows or not all(is_number(word) for row in rows for word in row[:5]):
        return
    numbers = np.array([[parse_number(word) for word in row[:5]] for row in rows]).T
    box, fifth = numbers[:4], numbers[4]
    is_whole = bool((fifth == fifth.round()).all())
    # No fourth coordinate stays under one pixel where the three before it are large.
    is_score = (
        is_detections
        and not is_whole
        and fifth.max() <= 1
        and bool((box[1:] > 2).any(axis=1).all())
    )
    is_class = (
        is_whole
        and len(set(box[0])) >= max(10, 2 * len(set(fifth)))
        and could_be_corners(box)
        and not could_be_corners(numbers[1:], 0.9)
    )
    if is_score or is_class:
        expected = (
            "a class, and then a score and a box" if is_detections else "a class, and then a box"
        )
        raise InputError(
            "format",
            f"{text.place(0)}: the rows begin with the box, as in {' '.join(rows[0])[:80]!r}."
            f" They must hold {expected}. {table_advice(is_detections)}",
        )


def _have_scores(text: TextRows) -> bool:
    """Whether rows that were given as labels have scores.

    A class's name may end in a whole number, so one of the supposed scores must have a fraction.
    """
    if not len(text) or (text.width <= 5).any():
        return False
    words = text.column(-5).codes()[0]
    return all(map(is_number, words)) and not all(word.isdigit() for word in words)
