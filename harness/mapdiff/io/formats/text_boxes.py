"""One text file an image, with rows of a class, a score if it is a detection, and four numbers.

A label's row may end in `difficult`. YOLO's saved predictions are such rows with the score last.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.io.box_readings import Reading
from mapdiff.io.sheet import Image, Sheet, classes_named, in_fractions
from mapdiff.io.text_rows import TextRows, is_number


def read_boxes(text: TextRows, folder: Path, detections: bool) -> Sheet:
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
    sheet = Sheet(
        str(folder),
        [Image(name=path.stem) for path in text.paths],
        classes,
        text.file_of_rows(),
        label,
        columns[-4:],
        text.place,
        Reading(units="fractions" if in_fractions(columns[-4:]) else "pixels"),
        spelling_is_open=True,
        columns={} if scored else {"difficult": difficult},
        lists_images=False,
        lists_classes=False,
        indexed=True,
    )
    if not scored:
        return sheet
    first = replace(sheet, score=columns[0])
    last = replace(sheet, score=columns[4], numbers=columns[:4])
    if not in_fractions(columns[4:]):
        return first
    if not in_fractions(columns[:1]):
        return replace(last, reading=Reading())
    if any(category.name for category in classes):
        return first
    yolo = replace(last, reading=Reading("cxcywh", "fractions"), spelling_is_open=False)
    return replace(yolo, rival=first)
