"""DOTA: labels as one file an image, and results as `Task1_<class>.txt`, with four corners a box."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.io.annotations import Annotations, Category, Codes, Image, classes_named
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.files import files_in
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.text_rows import TextRows

FILE_NAME = re.compile(r"Task1_(?P<name>.+)\.txt", re.IGNORECASE)
LABEL = "eight numbers for the corners, a class, and 0 or 1 for difficult"


def claims(source: Source) -> bool:
    """Results. DOTA's labels are among the folders of text files."""
    return bool(_result_files(source))


def read(source: Source) -> Annotations:
    return read_results(_result_files(source), str(source.path))


def _result_files(source: Source) -> list[Path]:
    paths = files_in(source.path, ".txt") if source.kind == "folder" else [source.path]
    return [path for path in paths if FILE_NAME.fullmatch(path.name)]


def are_labels(rows: list[list[str]]) -> bool:
    return any(
        len(row) in (9, 10) and all(map(is_number, row[:8])) and not is_number(row[8])
        for row in rows[:20]
    )


def with_corners(annotations: Annotations, corners: Floats) -> Annotations:
    points = corners.reshape(-1, 4, 2)
    return replace(
        annotations,
        numbers=np.vstack([points.min(axis=1).T, points.max(axis=1).T]),
        box_format=BoxFormat("xyxy"),
        outlines=corners.reshape(-1, 8).tolist(),
    )


def read_labels(text: TextRows, folder: Path) -> Annotations:
    rows = [
        index for index, row in enumerate(text.rows) if not re.match("(imagesource|gsd):", row[0])
    ]
    for index in (index for index in rows if len(text.rows[index]) not in (9, 10)):
        raise text.refuse(index, LABEL)
    corners = text.numbers([row[:8] * (len(row) > 8) for row in text.rows], LABEL)
    classes, label = classes_named([text.rows[index][8] for index in rows])
    annotations = Annotations(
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
    return with_corners(annotations, corners)


def read_results(paths: list[Path], source: str) -> Annotations:
    text, images = TextRows(paths), Codes[str]()
    stems, numbers = text.named_numbers(9, "an image, a score, and eight numbers for the corners")
    image, classes = (
        images.of(stems),
        [Category(name=path.name[len("Task1_") : -len(".txt")]) for path in paths],
    )
    names = [Image(name=stem) for stem in images]
    annotations = Annotations(
        source,
        names,
        classes,
        image,
        text.file_of_rows(),
        numbers,
        text.place,
        score=numbers[:, 0].copy(),
    )
    return with_corners(annotations, numbers[:, 1:])
