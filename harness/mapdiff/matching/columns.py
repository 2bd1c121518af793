"""The three groups of columns in a MatchTable."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from mapdiff.data.arrays import Floats, Ints

Group = TypeVar("Group", bound="_Columns")


@dataclass(frozen=True, eq=False)
class _Columns:
    """Row-aligned arrays. A column that a protocol has no use for is None."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self: Group, rows: Ints | slice) -> Group:
        present = {name: column for name, column in vars(self).items() if column is not None}
        return replace(self, **{name: column[rows] for name, column in present.items()})

    @classmethod
    def joined(cls: type[Group], parts: Sequence[Group]) -> Group:
        """The parts' rows, one part after the other."""
        if len(parts) == 1:
            return parts[0]
        names = [name for name, column in vars(parts[0]).items() if column is not None]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in names
        }
        return cls(**columns)


@dataclass(frozen=True, eq=False)
class DetectionColumns(_Columns):
    """Every detection, dropped ones included, in order of image."""

    image: Ints
    label: Ints
    score: Floats
    reason: Ints  # why it is dropped, or cannot be a false positive; or else Reason.NONE
    fp_unless_matched: Ints  # a bit for each subset
    position: Ints | None = None  # its place in the file, if ties go by that
    row: Ints | None = None  # in the data set; None if that is its own row


@dataclass(frozen=True, eq=False)
class AnnotationColumns(_Columns):
    """The annotations that took part, in order of image."""

    image: Ints
    label: Ints
    reason: Ints  # why it counts in no subset, or Reason.NONE
    counted: Ints  # a bit for each subset in which it is to be found
    row: Ints  # in the data set


@dataclass(frozen=True, eq=False)
class Matches(_Columns):
    """A row for each detection and annotation that were paired in some lane.

    Most detections match nothing and have no row. In each lane, a detection has at most one.
    """

    detection: Ints
    annotation: Ints
    iou: Floats
    rank: Ints  # of the detection among those of its image and class, from 0
    tp: Ints  # lanes
    ignored: Ints  # lanes
    wasted: Ints | None = None  # lanes in which it took the annotation, yet counts as unmatched
    sets_cut: Ints | None = None  # lanes in which its score may be a cut, if not those of `tp`
