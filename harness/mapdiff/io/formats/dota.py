"""DOTA: labels as one file an image, and results as `Task1_<class>.txt`, with four corners a box."""

import re
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.io.box_readings import Reading
from mapdiff.io.sheet import Category, Codes, Image, Sheet, classes_named
from mapdiff.io.text_rows import TextRows, is_number

FILE_NAME = re.compile(r"Task1_(?P<name>.+)\.txt", re.IGNORECASE)
LABEL = "eight numbers for the corners, a class, and 0 or 1 for difficult"


def are_labels(rows: list[list[str]]) -> bool:
    return any(
        len(row) in (9, 10) and all(map(is_number, row[:8])) and not is_number(row[8])
        for row in rows[:20]
    )


def with_corners(sheet: Sheet, corners: Floats) -> Sheet:
    points = corners.reshape(-1, 4, 2)
    sheet.numbers, sheet.reading = (
        np.vstack([points.min(axis=1).T, points.max(axis=1).T]),
        Reading("xyxy"),
    )
    sheet.outlines = corners.reshape(-1, 8).tolist()
    return sheet


def read_labels(text: TextRows, folder: Path) -> Sheet:
    rows = [
        index for index, row in enumerate(text.rows) if not re.match("(imagesource|gsd):", row[0])
    ]
    for index in (index for index in rows if len(text.rows[index]) not in (9, 10)):
        raise text.refuse(index, LABEL)
    corners = text.numbers([row[:8] * (len(row) > 8) for row in text.rows], LABEL)
    classes, label = classes_named([text.rows[index][8] for index in rows])
    sheet = Sheet(
        str(folder),
        [Image(name=path.stem) for path in text.paths],
        classes,
        text.file_of_rows()[rows],
        label,
        corners,
        lambda row: text.place(rows[row]),
        columns={
            "difficult": np.array([text.rows[index][9:] not in ([], ["0"]) for index in rows], bool)
        },
        lists_images=False,
        lists_classes=False,
    )
    return with_corners(sheet, corners)


def read_results(paths: list[Path], source: str) -> Sheet:
    text, images = TextRows(paths), Codes[str]()
    stems, numbers = text.named_numbers(9, "an image, a score, and eight numbers for the corners")
    image, classes = (
        images.of(stems),
        [Category(name=path.name[len("Task1_") : -len(".txt")]) for path in paths],
    )
    names = [Image(name=stem) for stem in images]
    sheet = Sheet(
        source,
        names,
        classes,
        image,
        text.file_of_rows(),
        numbers,
        text.place,
        score=numbers[:, 0].copy(),
    )
    return with_corners(sheet, numbers[:, 1:])
