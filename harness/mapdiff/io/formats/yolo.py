"""YOLO labels: one text file an image, with rows of a class index and a box or a polygon.

All coordinates are fractions of the image size, and a box is its centre, width and height.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data import limits
from mapdiff.data.arrays import Floats, Ints, offsets, ranges
from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import Annotations, Category, Codes, four_rows
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import images_of_files
from mapdiff.io.metadata.class_names import Names
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.text_rows import TextRows

BOX_FORMAT = BoxFormat("cxcywh", "fractions")
_ROW = "a class index, then centre x, centre y, width and height (or a polygon's points)"
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def is_row(row: list[str]) -> bool:
    """Whether a row is numbers that begin with a class and four fractions."""
    numbers = [number for number in map(parse_number, row) if number is not None]
    return len(numbers) == len(row) and not any(number > 2 for number in numbers[1:5])


def read_labels(text: TextRows, folder: Path, names: Names | None) -> Annotations:
    return _note_rejected_files(with_class_names(_read_rows(text, folder), names), text)


def with_class_names(labels: Annotations, names: Names | None) -> Annotations:
    """With a class for each position that `labels.label` may hold."""
    if names is None:
        classes = [Category()] * (labels.label.max(initial=-1) + 1)
        return replace(labels, classes=classes, lists_classes=False)
    origin, listed = names
    if (unnamed := labels.label >= len(listed)).any():
        row = int(unnamed.argmax())
        known = f"{origin} names only classes 0 to {len(listed) - 1}"
        raise InputError(
            "class-names", f"{labels.place(row)}: class {labels.label[row]}, but {known}."
        )
    return replace(labels, classes=[Category(name=name) for name in listed])


def read_predictions(text: TextRows, folder: Path, score: Floats) -> Annotations:
    """`text` is rows as in labels, from which the scores have been cut."""
    detections = _read_rows(text, folder)
    used, label = np.unique(detections.label, return_inverse=True)
    classes = [Category(id=index) for index in used.tolist()]
    return replace(
        detections,
        score=score,
        classes=classes,
        label=label,
        lists_classes=False,
        saved_by_yolo=True,
    )


def without_track_ids(text: TextRows) -> TextRows:
    """Saved predictions without the id that Ultralytics' tracker puts at the end of a row."""
    if not len(text) or not all(map(is_row, text.sample)):
        return text
    is_whole = text.column(-1).matching(r"^[1-9]\d*$") & (text.width > 5)
    # A frame on which the tracker has no track yet is saved without ids.
    is_box_with_id = is_whole & (text.width == 7)
    if is_box_with_id.any() and (text.width <= 7).all():
        return text.shortened(is_box_with_id.astype(np.int64))
    if is_whole.all() and (text.number(-1, "the track id") > 1).any():
        return text.shortened(1)
    return text


def _read_rows(text: TextRows, folder: Path) -> Annotations:
    text.require((text.width >= 5) & (text.width % 2 == 1), _ROW)
    index = text.whole_number(0, 0, limits.CLASSES - 1, "the class index")
    count = text.width - 1
    numbers, start = text.numbers_from(1, "a coordinate"), offsets(count)[:-1]
    polygon = np.flatnonzero(count > 4)
    boxes = numbers[start[:, None] + np.arange(4)]
    boxes[polygon] = _around_polygons(numbers, start[polygon], count[polygon] // 2)
    in_pixels = np.isfinite(boxes).all(axis=1) & (boxes > 2).any(axis=1)
    text.require(~in_pixels, "fractions of the image size, as YOLO labels have")

    outline, outlines = np.zeros(len(text), np.int64), []
    if len(polygon):
        rectangles = (boxes[:, None, :2] + boxes[:, None, 2:] * _CORNERS).reshape(-1, 8)
        points = np.split(numbers, start[1:])
        outline[polygon] = 1 + Codes[bytes]().of(points[row].tobytes() for row in polygon)
        outlines = [
            (written if len(written) > 4 else rectangle).tolist()
            for written, rectangle in zip(points, rectangles, strict=True)
        ]
    return Annotations(
        str(folder),
        images_of_files(text.paths),
        [],
        text.file,
        index,
        four_rows(boxes),
        text.place,
        BOX_FORMAT,
        columns={"outline": outline},
        class_numbers="positions",
        lists_images=False,
        outlines=outlines,
    )


def _around_polygons(numbers: Floats, start: Ints, points: Ints) -> Floats:
    corners = numbers[ranges(start, 2 * points)].reshape(-1, 2)
    first = offsets(points)[:-1]
    low, high = np.minimum.reduceat(corners, first), np.maximum.reduceat(corners, first)
    with np.errstate(invalid="ignore"):
        return np.hstack([(low + high) / 2, high - low])


def _note_rejected_files(labels: Annotations, text: TextRows) -> Annotations:
    outside = ((labels.numbers > 1.01) | (labels.numbers < -0.01)).any(axis=0)
    mixed = (text.width == 5) & np.isin(text.file, text.file[text.width > 5])
    if not len(rows := np.flatnonzero(outside | mixed)):
        return labels
    files = counted(len(np.unique(text.file[rows])), "label file")
    return labels.with_finding(
        "labels-rejected",
        f"Ultralytics skips or misreads {files} with values outside 0 to 1, or with both boxes"
        f" and polygons (first: {text.place(rows[0])}). They are scored here as written.",
    )
