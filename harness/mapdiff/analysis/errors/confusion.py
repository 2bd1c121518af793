"""Which classes are taken for which."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Spec, resolve
from mapdiff.protocols.protocol import Protocol
from mapdiff.transitional import Matches, blind_to_class, matches_of

if TYPE_CHECKING:
    import pandas as pd


MIN_SCORE, IOU = 0.25, 0.45


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Shown):
    """The cells that are not 0, the largest first. The last name is the background."""

    names: tuple[str, ...]
    truth: Ints
    predicted: Ints
    count: Ints
    min_score: float
    iou: float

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
        table = self.table()
        return {"cells": [dict(zip(table.columns, row, strict=True)) for row in table.rows]}

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            self.matrix, pd.Index(self.names, name="true"), pd.Index(self.names, name="predicted")
        )


def confusion(
    data: Dataset, protocol: Spec = "coco", min_score: float = MIN_SCORE, iou: float = IOU
) -> Confusion:
    """Detections above `min_score` take the best free object of any class, as in Ultralytics' matrix."""
    evaluation, rules = Evaluation(data), resolve(protocol, data.geometry).protocol
    return confusion_with(evaluation, rules, matches_of(evaluation, rules), min_score, iou)


def confusion_with(
    evaluation: Evaluation,
    protocol: Protocol,
    matches: Matches,
    min_score: float = MIN_SCORE,
    iou: float = IOU,
) -> Confusion:
    rows = np.flatnonzero((matches.false | (matches.taken >= 0)) & (matches.score > min_score))
    blind, measure = blind_to_class(evaluation, protocol, matches.objects, rows)
    rules = replace(measure, iou=(iou,), grid=protocol.grid, passes="gt", match="best-free")
    paired, background = matches_of(blind, rules), len(evaluation.data.classes)
    unfound = matches.objects.label[~paired.found]
    truth = np.append(np.append(matches.objects.label, background)[paired.taken], unfound)
    predicted = np.append(evaluation.data.detections.label[rows], np.full(len(unfound), background))
    cells, count = np.unique(truth * (background + 1) + predicted, return_counts=True)
    order = np.argsort(-count, kind="stable")
    truth, predicted = np.divmod(cells[order], background + 1)
    return Confusion(
        (*evaluation.data.classes, "(background)"), truth, predicted, count[order], min_score, iou
    )
