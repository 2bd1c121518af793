"""YOLO pose rows: a box's row, and then x, y and perhaps a visibility for each keypoint."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import yolo
from mapdiff.io.geometries import note_unscored
from mapdiff.io.metadata.class_names import Names, read_yaml
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.text_rows import TextRows


def cut_keypoints(text: TextRows, width: int, keep_last: bool = False) -> Any:
    """Leaves the rows as a box's."""
    expected = f"a class, a box and {width - 5 - keep_last} numbers for the keypoints"
    for row in (row for row, words in enumerate(text.rows) if len(words) != width):
        raise text.refuse(row, expected)
    span = slice(5, width - keep_last)
    points = text.numbers([row[span] for row in text.rows], expected)
    for words in text.rows:
        del words[span]
    return points.reshape(len(text.rows), width - 5 - keep_last)


def have_visibility(rows: list[list[str]]) -> bool:
    flags = {word for row in rows[:100] for word in row[7::3]}
    return (
        bool(flags)
        and len(rows[0]) % 3 == 2
        and all(is_number(w) and float(w) in (0, 1, 2) for w in flags)
    )


def read_labels(
    text: TextRows, folder: Path, names: Names | None, geometry: Geometry | None
) -> Annotations:
    """Any YOLO labels. Their data.yaml, their visibility flags or the user may say that they are poses."""
    origin = Path(str(names[0]) if names else "")
    about = read_yaml(origin) if origin.suffix.lower() in (".yaml", ".yml") else {}
    shape, extra = about.get("kpt_shape"), len(text.rows[0]) - 5 if text.rows else 0
    if not (
        isinstance(shape, list) and len(shape) == 2 and all(type(n) is int and n > 0 for n in shape)
    ):
        depth = 3 if have_visibility(text.rows) else 2
        if depth == 2 and (geometry != "keypoints" or extra < 2):
            return yolo.read_labels(text, folder, names)
        shape = [extra // depth, depth]
    points = cut_keypoints(text, 5 + shape[0] * shape[1])
    annotations = yolo.read_labels(text, folder, names)
    if geometry != "keypoints":
        return replace(annotations, keypoints=shape[0])
    labelled = points[:, 2::3] > 0 if shape[1] == 3 else points >= 0
    return replace(
        annotations.with_columns(ignore=~np.any(labelled, axis=1)),
        geometry=geometry,
        shapes=points,
        keypoints=shape[0],
        sigmas=about.get("kpt_oks_sigmas"),
    )


def are_predictions(rows: list[list[str]], geometry: Geometry | None) -> bool:
    """A polygon's row with a score has an even length, and so have some poses': those need the option."""
    width = len(rows[0]) if rows else 0
    return (
        width > 7 and all(map(is_number, rows[0])) and (geometry == "keypoints" or width % 6 == 3)
    )


def read_predictions(text: TextRows, folder: Path, geometry: Geometry | None) -> Annotations:
    points = cut_keypoints(text, len(text.rows[0]), keep_last=True)
    annotations = yolo.read_predictions(text, folder)
    if geometry == "keypoints":
        return replace(annotations, geometry=geometry, shapes=points)
    return annotations if geometry else note_unscored(annotations, ["keypoints"])


def refuse_misread(truth: Annotations, found: Annotations) -> None:
    """Only the labels can tell that rows which were taken for polygons are poses."""
    lengths = {len(outline) for outline in found.outlines}
    if truth.keypoints and lengths in ({4 + 2 * truth.keypoints}, {4 + 3 * truth.keypoints}):
        raise InputError("geometry", f"{found.source} holds poses. Give --geometry keypoints.")
