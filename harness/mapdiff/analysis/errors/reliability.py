"""Calibration: whether a detection's score is its chance of being a true positive."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.analysis.errors.scored import scored_under
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.metrics.curves import Curve
from mapdiff.protocols import Spec

if TYPE_CHECKING:
    import pandas as pd

_BINS = 10


class Bin(NamedTuple):
    scores: str  # such as "0.1 to 0.2"
    detections: int
    mean_score: float
    precision: float


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Shown):
    """How well scores predict precision. With scores outside 0 to 1, there are no bins and no error.

    Attributes:
        bins: For each range of `scores`, its `detections`, their `mean_score` and their `precision`.
        error: The distance from mean score to precision, averaged over the detections (ECE).
    """

    bins: list[Bin]
    error: float | None

    views = Views(
        document="error_tables.calibration_document",
        table="error_tables.calibration_table",
        plot="error_plots.plot_calibration",
    )

    def to_dict(self) -> dict[str, Any]:
        """The error and the bins."""
        columns = self.table().columns
        bins = [dict(zip(columns, row, strict=True)) for row in self.bins]
        return {"error": self.error, "bins": bins}

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each bin that has detections."""
        return self.table().to_pandas()


def calibration(data: Dataset, protocol: Spec = "coco") -> Calibration:
    """Say how often detections are true positives, in ten ranges of their score.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: Whose matches to use, at its lowest IoU threshold.

    Returns:
        Each range's mean score and precision, and the expected calibration error.

    Raises:
        InputError: The protocol is unknown, or has no meaning for this data.

    Example:
        >>> calibration(load(*demo_files())).bins[-1].scores
        '0.9 to 1'
    """
    return calibration_of(scored_under(data, protocol).pooled)


def calibration_of(pooled: Curve) -> Calibration:
    if not len(pooled.score) or pooled.score.min() < 0 or pooled.score.max() > 1:
        return Calibration([], None)
    index = np.minimum((pooled.score * _BINS).astype(int), _BINS - 1)
    count = np.bincount(index, minlength=_BINS)
    scores, tp = np.bincount(index, pooled.score, _BINS), np.bincount(index, pooled.hit, _BINS)
    bins = [
        Bin(
            f"{place / _BINS:g} to {(place + 1) / _BINS:g}",
            int(count[place]),
            float(scores[place] / count[place]),
            float(tp[place] / count[place]),
        )
        for place in np.flatnonzero(count).tolist()
    ]
    return Calibration(bins, float(np.abs(scores - tp).sum() / count.sum()))
