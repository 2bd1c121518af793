"""Which classes are taken for which."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.errors.kinds import WORDS, Words
from mapdiff.analysis.errors.scored import BACKGROUND_IOU, NONE, Partners, Scored, scored_under
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.protocols import Spec

if TYPE_CHECKING:
    import pandas as pd

MIN_SCORE, IOU = 0.25, 0.45  # Ultralytics' defaults


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Shown):
    """A confusion matrix, held as its cells that are not 0, the largest first.

    Attributes:
        names: The classes, and last the background.
        truth: Each cell's true class, as a place in `names`.
        predicted: Each cell's predicted class.
        count: Each cell's count.
        min_score: The score that detections had to exceed.
        iou: The overlap that pairs had to exceed.
        words: What the geometry's shapes are called.
    """

    names: tuple[str, ...]
    truth: Ints
    predicted: Ints
    count: Ints
    min_score: float
    iou: float
    words: Words

    views = Views(
        document="error_tables.confusion_document",
        table="error_tables.confusion_table",
        plot="error_plots.plot_confusion",
    )

    @property
    def matrix(self) -> Ints:
        """True classes down, predicted classes across."""
        matrix = np.zeros((len(self.names),) * 2, int)
        matrix[self.truth, self.predicted] = self.count
        return matrix

    def to_dict(self) -> dict[str, Any]:
        """The cells that are not 0."""
        table = self.table()
        return {"cells": [dict(zip(table.columns, row, strict=True)) for row in table.rows]}

    def to_pandas(self) -> "pd.DataFrame":
        """The matrix, with the names of its rows and columns."""
        import pandas as pd

        return pd.DataFrame(
            self.matrix, pd.Index(self.names, name="true"), pd.Index(self.names, name="predicted")
        )


def confusion(
    data: Dataset, protocol: Spec = "coco", min_score: float = MIN_SCORE, iou: float = IOU
) -> Confusion:
    """Count which classes are taken for which, as Ultralytics' confusion matrix does.

    Each detection, from the most confident down, takes the best free object of any class.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: It says how overlap is measured, and which objects and detections count.
        min_score: Only detections above this score take part.
        iou: A detection takes an object only if they overlap by more than this.

    Returns:
        The matrix, with a last row and column for the background.

    Raises:
        InputError: The protocol is unknown, or has no meaning for this data.

    Example:
        >>> confusion(load(*demo_files())).matrix.shape
        (7, 7)
    """
    if not 0 <= iou < 1:
        raise InputError("usage", f"An IoU is a fraction under 1, such as 0.5, and not {iou}.")
    return confusion_of(scored_under(data, protocol), min_score, iou)


def confusion_of(scored: Scored, min_score: float = MIN_SCORE, iou: float = IOU) -> Confusion:
    takes_part = scored.is_ranked & (scored.detections.score > min_score)
    taken = pair_across_classes(scored, takes_part, iou).row[takes_part]
    label, background = scored.objects.label, len(scored.classes)
    copies = scored.copies.copy()
    copies[taken[taken != NONE]] -= 1
    left = np.repeat(np.arange(len(copies)), copies)
    truth = np.append(np.append(label, background)[taken], label[left])
    predicted = np.append(scored.detections.label[takes_part], np.full(len(left), background))
    cells, count = np.unique(truth * (background + 1) + predicted, return_counts=True)
    order = np.argsort(-count, kind="stable")
    truth, predicted = np.divmod(cells[order], background + 1)
    names, words = (*scored.classes, "(background)"), WORDS[scored.data.geometry]
    return Confusion(names, truth, predicted, count[order], min_score, iou, words)


def pair_across_classes(scored: Scored, takes_part: Flags, iou: float = IOU) -> Partners:
    """By detection: the object that it takes in the confusion matrix.

    Better scores choose first, so the pairs above any score threshold stay as they are.
    """
    pairs = scored.pairs if iou >= BACKGROUND_IOU else scored.pairs_from(iou)
    is_possible = takes_part[pairs.detection] & scored.is_counted[pairs.object]
    pairs = pairs[np.flatnonzero(is_possible & (pairs.overlap > iou))]
    score = scored.detections.score[pairs.detection]
    pairs = pairs[np.lexsort((-pairs.overlap, pairs.detection, -score))]

    pair_of: dict[int, int] = {}  # by detection
    taken: set[int] = set()
    candidates = zip(pairs.detection.tolist(), pairs.object.tolist(), strict=True)
    for place, (detection, annotation) in enumerate(candidates):
        if annotation not in taken and detection not in pair_of:
            pair_of[detection] = place
            taken.add(annotation)
    made = pairs[np.array(list(pair_of.values()), int)]
    partners = Partners(np.full(len(takes_part), NONE), np.zeros(len(takes_part)))
    partners.row[made.detection], partners.iou[made.detection] = made.object, made.overlap
    return partners
