"""KITTI's object labels and results: a text file an image, with 15 fields and then any score."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.attributes import Attributes
from mapdiff.io.annotations import EVERY_CLASS, Annotations, Category
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import images_of_files, scores_if_any
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.text_rows import TextRows

_TYPES = ("Car", "Van", "Truck", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "Misc")
_DONT_CARE = "DontCare"
_BY_LOWER_CASE = {name.lower(): name for name in (*_TYPES, _DONT_CARE)}
_ATTRIBUTES = {"truncation": 1, "occlusion": 2, "alpha": 3, "distance": 13}
_LABEL_FIELDS = 15
_ROW = "a type, truncation, occlusion, alpha, four corners and seven 3D fields"


def is_row(row: list[str]) -> bool:
    if len(row) not in (_LABEL_FIELDS, _LABEL_FIELDS + 1):
        return False
    return not is_number(row[0]) and all(map(is_number, row[1:]))


def read_rows(text: TextRows, folder: Path, is_detections: bool) -> Annotations:
    has_scores = 2 * (text.width > _LABEL_FIELDS).sum() > len(text)
    score = None
    if has_scores:
        text.require(text.width == _LABEL_FIELDS + 1, f"{_ROW}, and then a score")
        score = scores_if_any(text.number(-1, "the score"), is_detections)
    else:
        text.require(text.width == _LABEL_FIELDS, _ROW)
    written, type_of = text.column(0).codes()
    types = [_BY_LOWER_CASE.get(name.lower(), name) for name in written]
    regions = set() if is_detections else {_DONT_CARE}
    names = sorted(set(types) - regions)
    class_of_type = np.array([EVERY_CLASS if t in regions else names.index(t) for t in types])
    # Other data sets borrow the format for classes of their own.
    is_benchmark = set(types) <= set(_BY_LOWER_CASE.values())
    annotations = Annotations(
        str(folder),
        images_of_files(text.paths),
        [Category(name=name) for name in names],
        text.file,
        class_of_type[type_of],
        text.numbers(4, 4, "a corner"),
        text.place,
        BoxFormat("xyxy"),
        score=score,
        lists_images=False,
        lists_classes=False,
        benchmark="kitti" if is_benchmark else "",
    )
    if is_detections:
        return annotations
    columns = {name: text.number(index, name) for name, index in _ATTRIBUTES.items()}
    return replace(annotations, attributes=Attributes(columns))
