"""One text file an image, with rows of a class, a score if it is a detection, and four numbers.

A label's row may end in `difficult`. YOLO's saved predictions are such rows with the score last.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Image, classes_named, in_fractions
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.text_rows import TextRows


def read_boxes(text: TextRows, folder: Path, detections: bool) -> Annotations:
    difficult = np.array([row[-1].lower() == "difficult" for row in text.rows], bool)
    for row in np.flatnonzero(difficult):
        text.rows[row].pop()
    # A name may end in a number, so rows have scores only if every one has room for it.
    scored = all(len(row) > 5 and is_number(row[-5]) for row in text.rows)
    if detections and not scored and all(len(row) == 5 for row in text.rows):
        raise InputError(
            "no-scores",
            f"{text.place(0)}: the rows have no scores. YOLO saves them with save_conf=True.",
        )
    scored = detections or (scored and not all(row[-5].isdigit() for row in text.rows))
    expected = f"a class, {'a score, ' * scored}and four numbers"
    names, numbers = text.named_numbers(4 + scored, expected)
    classes, label = classes_named(names)
    columns = np.ascontiguousarray(numbers.T)
    annotations = Annotations(
        str(folder),
        [Image(name=path.stem) for path in text.paths],
        classes,
        text.file_of_rows(),
        label,
        columns[-4:],
        text.place,
        BoxFormat(units="fractions" if in_fractions(columns[-4:]) else "pixels"),
        open_layouts=("xyxy", "xywh", "cxcywh"),
        columns={} if scored else {"difficult": difficult},
        lists_images=False,
        lists_classes=False,
        class_numbers="positions",
    )
    if not scored:
        return annotations
    first = replace(annotations, score=columns[0], score_column="first")
    last = replace(annotations, score=columns[4], numbers=columns[:4], score_column="last")
    if not in_fractions(columns[4:]):
        return first
    if not in_fractions(columns[:1]):
        return replace(last, box_format=BoxFormat())
    if any(category.name for category in classes):
        return first
    yolo = replace(
        last, box_format=BoxFormat("cxcywh", "fractions"), open_layouts=(), saved_by_yolo=True
    )
    return replace(yolo, other_score_column=first)
