"""The words of the `error` and `suspect` columns of `mapdiff matches`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapdiff.analysis.errors.kinds import Kind
from mapdiff.analysis.errors.mistakes import mistakes_of
from mapdiff.analysis.errors.scored import NONE, scored_under
from mapdiff.analysis.errors.suspects import suspects_of
from mapdiff.data.dataset import Dataset
from mapdiff.protocols import Spec


class WordColumns(NamedTuple):
    """A word or "" for each row of `data.detections` and of `data.objects`."""

    by_detection: NDArray[np.object_]
    by_annotation: NDArray[np.object_]


def error_columns(data: Dataset, protocol: Spec = "coco") -> WordColumns:
    """The kind of each false positive and of each false negative, at the lowest IoU threshold."""
    mistakes = mistakes_of(scored_under(data, protocol))
    words = np.array([*(kind.word for kind in Kind), ""], dtype=object)  # the last is for NONE
    return WordColumns(words[mistakes.kind], words[mistakes.miss_kind])


def suspect_columns(data: Dataset, protocol: Spec = "coco") -> WordColumns:
    """The detections that seem to lack a label, and the labels that seem duplicated or wrong."""
    scored = scored_under(data, protocol)
    columns = WordColumns(
        np.full(len(scored.detections), "", dtype=object),
        np.full(len(scored.objects), "", dtype=object),
    )
    for suspect in suspects_of(scored).ranked:
        if suspect.annotation == NONE:
            columns.by_detection[suspect.detection] = suspect.kind
        else:
            columns.by_annotation[suspect.annotation] = suspect.kind
    return columns
