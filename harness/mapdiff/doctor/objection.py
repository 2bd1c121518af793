"""What the doctor looks at, and what it says when the input is being misread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.dataset import Dataset, Rows
from mapdiff.io.annotations import Annotations, Category, Key
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.evidence import Sample, confident_sample
from mapdiff.io.joining import Joined

Words = tuple[str, ...]  # options as they are typed, such as ("--boxes", "xyxy")


@dataclass(frozen=True)
class Objection:
    """A reason to stop. Its `repair` has not been tried yet."""

    code: str
    message: str
    repair: Words = ()
    may_be_the_model: bool = False  # the input may be read rightly, and the model be that wrong


@dataclass(frozen=True, eq=False)
class Side:
    """The ground truth's or the detections' boxes as they were written, by `position`."""

    source: str
    numbers: Floats
    box_format: BoxFormat
    classes: Sequence[Category]


@dataclass(frozen=True, eq=False)
class Case:
    """One reading of the input.

    Attributes:
        data: What would be scored.
        unclassed: The same, but with every detection, and each still in its own class.
        labels: The ground truth as it was written.
        detections: The detections as they were written.
        class_of: The ground truth's class for each of the detections' classes, or a negative number.
        class_numbers: The detections' class numbers, or None if classes were joined by name.
        joined: The files' join, which can be made again in other ways. None for a Dataset alone.
        is_stopped: The run stops in any case. Less evidence will then do for a repair, since it
            can no longer stop valid input.
    """

    data: Dataset
    unclassed: Dataset
    labels: Side
    detections: Side
    class_of: Ints
    class_numbers: Sequence[Key] | None
    joined: Joined | None = None
    is_stopped: bool = False

    @cached_property
    def sample(self) -> Sample:
        return confident_sample(self.unclassed)


def case_of_join(joined: Joined, is_stopped: bool = False) -> Case:
    def side(annotations: Annotations) -> Side:
        return Side(
            annotations.source, annotations.numbers, annotations.box_format, annotations.classes
        )

    # The join may have added classes that only the detections have.
    known = len(joined.unclassed.classes)
    return Case(
        joined.data,
        joined.unclassed,
        replace(side(joined.labels), classes=joined.labels.classes[:known]),
        side(joined.detections),
        np.where(joined.class_of < known, joined.class_of, -1),
        joined.class_numbers,
        joined,
        is_stopped,
    )


def case_of_dataset(data: Dataset) -> Case:
    classes = [Category(*pair) for pair in zip(data.class_ids, data.classes, strict=True)]

    def renumbered(rows: Rows) -> Rows:
        return replace(rows, position=np.arange(len(rows)))

    def side(source: str, rows: Rows) -> Side:
        layout = "xyxy" if rows.boxes.has_corners else "xywh"
        return Side(source, rows.boxes.values, BoxFormat(layout), classes)

    data = replace(data, objects=renumbered(data.objects), detections=renumbered(data.detections))
    return Case(
        data,
        data,
        side("the ground truth", data.objects),
        side("the model's output", data.detections),
        np.arange(len(classes)),
        data.class_ids,
    )
