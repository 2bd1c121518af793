"""VisDrone-DET: a text file an image, with rows of x,y,w,h,score,class,truncation,occlusion.

In labels the score is a flag, and 0 says that the object is to be ignored.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.attributes import Attributes
from mapdiff.data.messages import counted
from mapdiff.io.annotations import EVERY_CLASS, Annotations, Category
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import images_of_files
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.text_rows import TextRows

_NAMES = (
    *("ignored regions", "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle"),
    *("awning-tricycle", "bus", "motor", "others"),
)
_REGION, _OTHERS = 0, 11
_ROW = "x, y, width, height, score, class, truncation and occlusion"


def is_row(row: list[str]) -> bool:
    numbers = [number for number in map(parse_number, row) if number is not None]
    if len(row) != 8 or len(numbers) != 8:
        return False
    return max(numbers[:4]) > 2 and all(number.is_integer() for number in numbers[5:])


def read_rows(text: TextRows, folder: Path, is_detections: bool) -> Annotations:
    text.require(text.width == 8, _ROW)
    class_id = text.whole_number(5, _REGION, _OTHERS, "the class")
    score = text.number(4, "the score")
    if is_detections or not np.isin(score, (0, 1)).all():
        used, label = np.unique(class_id, return_inverse=True)
        return replace(_annotations(text, folder, used.tolist(), label), score=score)

    judged = class_id != _OTHERS
    text, class_id, flag = text.only(judged), class_id[judged], score[judged]
    label = np.where(class_id == _REGION, EVERY_CLASS, class_id - 1)
    attributes = {
        "truncation": text.number(6, "truncation"),
        "occlusion": text.number(7, "occlusion"),
    }
    labels = replace(
        _annotations(text, folder, list(range(1, _OTHERS)), label),
        columns={"ignore": (flag == 0) & (class_id != _REGION)},
        attributes=Attributes(attributes),
    )
    if others := int((~judged).sum()):
        what = f"{counted(others, 'annotation')} of class 11 (others)"
        message = f"Left out: {what}, which VisDrone does not score."
        return labels.with_finding("class-left-out", message, others)
    return labels


def _annotations(text: TextRows, folder: Path, ids: list[int], label: Ints) -> Annotations:
    return Annotations(
        str(folder),
        images_of_files(text.paths),
        [Category(number, _NAMES[number]) for number in ids],
        text.file,
        label,
        text.numbers(0, 4, "a coordinate"),
        text.place,
        BoxFormat("xywh"),
        lists_images=False,
        benchmark="visdrone",
    )
