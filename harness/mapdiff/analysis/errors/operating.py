"""What a score threshold buys: precision and recall at each, the best one, and whether scores are odds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.curves import Curve, cuts_of, pool
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.transitional import at_lowest_threshold

if TYPE_CHECKING:
    import pandas as pd


BINS = 10


class Goal(NamedTuple):
    """The best F1, unless one of these is given."""

    precision: float | None = None
    recall: float | None = None
    costs: tuple[float, float] | None = None  # of a false alarm and of a miss

    def __str__(self) -> str:
        if self.costs:
            return "the least cost, at {:g} a false alarm and {:g} a miss".format(*self.costs)
        if self.precision is not None:
            return f"the most recall at a precision of {self.precision:g} or more"
        return (
            "the best F1"
            if self.recall is None
            else f"the best precision at a recall of {self.recall:g} or more"
        )


class Point(NamedTuple):
    """Keep the scores from `threshold` up. With no threshold, keep none."""

    threshold: float | None
    precision: float | None
    recall: float
    f1: float
    false_alarms: int
    misses: int


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoints(Shown):
    """A point is None where no threshold reaches the goal."""

    protocol: str
    goal: Goal
    overall: Point | None  # one threshold, with the detections of all classes pooled
    per_class: dict[str, Point | None]
    pooled: Curve

    views = Views(
        document="error_tables.operating_document",
        table="error_tables.operating_table",
        plot="error_plots.plot_operating_points",
    )

    def to_dict(self) -> dict[str, Any]:
        classes = {name: point and point._asdict() for name, point in self.per_class.items()}
        return {
            "goal": str(self.goal),
            "overall": self.overall and self.overall._asdict(),
            "per_class": classes,
        }

    def to_pandas(self) -> "pd.DataFrame":
        return self.table().to_pandas()


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Shown):
    bins: list[
        tuple[str, int, float, float]
    ]  # scores, detections, their mean score, their precision
    error: float | None  # the mean distance between the last two, by detection

    views = Views(
        document="error_tables.calibration_document",
        table="error_tables.calibration_table",
        plot="error_plots.plot_calibration",
    )

    def to_dict(self) -> dict[str, Any]:
        return {
            "error": self.error,
            "bins": [dict(zip(self.table().columns, b, strict=True)) for b in self.bins],
        }

    def to_pandas(self) -> "pd.DataFrame":
        return self.table().to_pandas()


def operating_points(
    data: Dataset,
    protocol: Spec = "coco",
    *,
    precision: float | None = None,
    recall: float | None = None,
    costs: tuple[float, float] | None = None,
) -> OperatingPoints:
    """The best score thresholds at the protocol's lowest IoU threshold, overall and for each class."""
    return operating_points_with(
        Evaluation(data), resolve(protocol, data.geometry), Goal(precision, recall, costs)
    )


def calibration(data: Dataset, protocol: Spec = "coco") -> Calibration:
    """How often detections are hits at the protocol's lowest threshold, by their score."""
    return calibration_of(operating_points(data, protocol).pooled)


def operating_points_with(evaluation: Evaluation, named: Named, goal: Goal) -> OperatingPoints:
    if sum(part is not None for part in goal) > 1:
        raise InputError("usage", "Give one goal: a precision, a recall, or costs.")
    curves = evaluation.curves(at_lowest_threshold(named.protocol))
    each = [curves.in_full(label) for label in range(len(curves.objects))]
    pooled = pool(each)
    classes = {
        name: best_point(c, goal)
        for name, c in zip(evaluation.data.classes, each, strict=True)
        if c.objects
    }
    return OperatingPoints(
        named.name, goal, best_point(pooled, goal) if pooled.objects else None, classes, pooled
    )


def best_point(curve: Curve, goal: Goal) -> Point | None:
    """Of equally good thresholds, the highest."""
    threshold, precision, recall, f1 = cuts_of(curve)
    hits, kept = np.rint(recall * curve.objects), np.searchsorted(-curve.score, -threshold, "right")
    merit = np.where(f1 > 0, f1, -np.inf)
    if goal.costs:
        merit = goal.costs[1] * hits - goal.costs[0] * (
            kept - hits
        )  # saved, against keeping nothing
        if merit.max(initial=0) <= 0:
            return Point(None, None, 0.0, 0.0, 0, curve.objects)
    elif goal.precision is not None:
        merit = np.where(precision >= goal.precision, recall, -np.inf)
    elif goal.recall is not None:
        merit = np.where(recall >= goal.recall, precision, -np.inf)
    if merit.max(initial=-np.inf) == -np.inf:
        return None
    best = merit.argmax()
    numbers: Any = [float(column[best]) for column in (threshold, precision, recall, f1)]
    return Point._make([*numbers, int(kept[best] - hits[best]), int(curve.objects - hits[best])])


def calibration_of(pooled: Curve) -> Calibration:
    if not len(pooled.score) or pooled.score.min() < 0 or pooled.score.max() > 1:
        return Calibration([], None)
    index = np.minimum((pooled.score * BINS).astype(int), BINS - 1)
    count, scores, hits = (
        np.bincount(index, weights, BINS) for weights in (None, pooled.score, pooled.hit)
    )
    bins = [
        (
            f"{b / BINS:g} to {(b + 1) / BINS:g}",
            int(count[b]),
            float(scores[b] / count[b]),
            float(hits[b] / count[b]),
        )
        for b in np.flatnonzero(count).tolist()
    ]
    return Calibration(bins, float(np.abs(scores - hits).sum() / count.sum()))
