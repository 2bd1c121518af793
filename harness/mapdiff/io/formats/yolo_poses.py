"""YOLO pose rows: a box's row, and then x, y and perhaps a visibility for each keypoint."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations, four_rows
from mapdiff.io.formats import yolo
from mapdiff.io.geometries import note_unscored
from mapdiff.io.metadata.class_names import YAML_SUFFIXES, Names, read_yaml
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.text_rows import TextRows

_BOX_FIELDS = 5
_ROWS_TO_TELL = 20  # poses from polygons, by their length alone


def read_labels(
    text: TextRows, folder: Path, names: Names | None, geometry: Geometry | None
) -> Annotations:
    """Any YOLO labels. Their data.yaml, their visibility flags or the user may say that they are poses."""
    origin = Path(str(names[0]) if names else "")
    settings = read_yaml(origin) if origin.suffix.lower() in YAML_SUFFIXES else {}
    if "kpt_shape" in settings:
        count, depth = _declared_shape(settings["kpt_shape"], origin)
    else:
        extra = int(text.width[0]) - _BOX_FIELDS if len(text) else 0
        depth = 3 if _have_visibility(text.sample) else 2
        if depth == 2 and (geometry != "keypoints" or extra < 2):
            return yolo.read_labels(text, folder, names)
        count = extra // depth
    boxes, points = _cut_keypoints(text, count * depth)
    labels = replace(yolo.read_labels(boxes, folder, names), keypoints=count)
    if geometry != "keypoints":
        return labels
    labelled = points[:, 2::3] > 0 if depth == 3 else points >= 0
    labels = labels.with_columns(ignore=~np.any(labelled, axis=1))
    return replace(labels, geometry=geometry, shapes=points, sigmas=settings.get("kpt_oks_sigmas"))


def are_predictions(text: TextRows, geometry: Geometry | None) -> bool:
    """Whether saved predictions are poses, as far as their rows and the option tell.

    Some poses have rows of an even length, as polygons do. `as_labels_declare` tells those later.
    """
    width = int(text.width[0])
    if geometry == "keypoints":
        return width > 7
    return width > 7 and width % 6 == 3 and bool((text.width == width).all())


def read_predictions(text: TextRows, folder: Path, geometry: Geometry | None) -> Annotations:
    score = text.number(-1, "the score")
    boxes, points = _cut_keypoints(text.shortened(1), int(text.width[0]) - _BOX_FIELDS - 1)
    detections = yolo.read_predictions(boxes, folder, score)
    if geometry == "keypoints":
        return replace(detections, geometry=geometry, shapes=points)
    return detections if geometry else note_unscored(detections, ["keypoints"])


def as_labels_declare(
    labels: Annotations, detections: Annotations, stated: Geometry | None
) -> Annotations:
    """The boxes of rows that were taken for polygons, if the labels show that they are poses."""
    lengths = {len(outline) for outline in detections.outlines}
    if not detections.saved_by_yolo or len(lengths) != 1:
        return detections
    (length,) = lengths
    if not labels.keypoints:
        # The outlines of masks differ in length, and a rotated box has 8 numbers.
        if length > 8 and len(detections.outlines) >= _ROWS_TO_TELL and not _has_shapes(labels):
            raise InputError(
                "geometry",
                f"All rows of {detections.source} have the same length, as poses do, but"
                f" {labels.source} has no keypoints. Keep each row's first five numbers and its score.",
            )
        return detections
    pose_lengths = (4 + 2 * labels.keypoints, 4 + 3 * labels.keypoints)
    if length + 1 in pose_lengths:
        raise no_scores(detections.place(0))
    if length not in pose_lengths:
        return detections
    if stated not in (None, "box"):
        raise InputError("geometry", f"{detections.source} holds poses. Give --geometry keypoints.")
    boxes = four_rows([outline[:4] for outline in detections.outlines])
    poses = replace(
        detections,
        numbers=boxes,
        columns={},
        geometry="box",
        shapes=(),
        outlines=(),
        has_boxes=True,
    )
    return poses if stated else note_unscored(poses, ["keypoints"])


def _has_shapes(labels: Annotations) -> bool:
    return labels.geometry != "box" or bool(labels.outlines)


def no_scores(place: str) -> InputError:
    message = f"{place}: the rows have no scores. YOLO saves them with save_conf=True."
    return InputError("no-scores", message)


def _declared_shape(shape: object, origin: Path) -> tuple[int, int]:
    """The number of keypoints, and of numbers for each."""
    words = list(map(str, shape)) if isinstance(shape, list) else []
    if len(words) != 2 or not words[0].isdecimal() or words[1] not in ("2", "3"):
        message = f"{origin}: kpt_shape must be a number of keypoints and 2 or 3, as in [17, 3]."
        raise InputError("malformed", message)
    return int(words[0][:9]), int(words[1])


def _have_visibility(rows: list[list[str]]) -> bool:
    flags = {parse_number(word) for row in rows for word in row[7::3]}
    return bool(flags) and len(rows[0]) % 3 == 2 and flags <= {0, 1, 2}


def _cut_keypoints(text: TextRows, count: int) -> tuple[TextRows, Floats]:
    """The rows as a box's, and the `count` numbers that follow in each."""
    expected = f"a class, a box and {count} numbers for the keypoints"
    text.require(text.width == _BOX_FIELDS + count, expected)
    points = text.numbers_from(_BOX_FIELDS, "a number of a keypoint")
    return text.shortened(count), points.reshape(len(text), count)
