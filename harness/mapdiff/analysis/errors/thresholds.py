"""The score threshold that best meets a goal, overall and for each class."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.analysis.errors.scored import Scored, scored_under
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.metrics.curves import Curve, cuts_of
from mapdiff.protocols import Spec

if TYPE_CHECKING:
    import pandas as pd


class Threshold(float):
    """The lowest score that is kept. It prints as a short number that keeps the same scores."""

    next_lower: float

    def __new__(cls, score: float, next_lower: float = -math.inf) -> "Threshold":
        threshold = super().__new__(cls, score)
        threshold.next_lower = next_lower
        return threshold

    @property
    def printed(self) -> float:
        """Rounded down to three digits, or to as many more as it takes to stay above the next score."""
        exact = Decimal(repr(float(self)))
        rounded = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(3, 18))
        return next((value for value in rounded if value > self.next_lower), float(self))

    def __str__(self) -> str:
        return str(self.printed)


class Goal(NamedTuple):
    """The best F1, unless one of these is given."""

    precision: float | None = None
    recall: float | None = None
    costs: tuple[float, float] | None = None  # of a false positive and of a false negative

    def __str__(self) -> str:
        if self.costs:
            return "the least cost, at {:g} a false alarm and {:g} a miss".format(*self.costs)
        if self.precision is not None:
            return f"the most recall at a precision of {self.precision:g} or more"
        if self.recall is not None:
            return f"the best precision at a recall of {self.recall:g} or more"
        return "the best F1"


class Point(NamedTuple):
    """Keep the scores from `threshold` up. With no threshold, keep none."""

    threshold: Threshold | None
    precision: float | None
    recall: float
    f1: float
    false_alarms: int
    misses: int

    def to_dict(self) -> dict[str, Any]:
        """With the threshold as a plain float, which any serialiser takes."""
        threshold = None if self.threshold is None else float(self.threshold)
        return self._asdict() | {"threshold": threshold}


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoints(Shown):
    """The thresholds that best meet a goal. A point is None where no threshold reaches it.

    Attributes:
        protocol: The protocol's name.
        goal: What the thresholds were chosen for.
        overall: One threshold for all classes, with its `precision`, `recall`, `f1`, `false_alarms`
            (FP) and `misses` (FN).
        per_class: The same for each class that has objects.
        pooled: The curve of all classes' detections together.
    """

    protocol: str
    goal: Goal
    overall: Point | None
    per_class: dict[str, Point | None]
    pooled: Curve

    views = Views(
        document="error_tables.operating_document",
        table="error_tables.operating_table",
        plot="error_plots.plot_operating_points",
    )

    def to_dict(self) -> dict[str, Any]:
        """The goal, and the points overall and for each class."""
        classes = {name: point and point.to_dict() for name, point in self.per_class.items()}
        return {
            "goal": str(self.goal),
            "overall": self.overall and self.overall.to_dict(),
            "per_class": classes,
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for all classes together, then one for each."""
        return self.table().to_pandas()


def operating_points(
    data: Dataset,
    protocol: Spec = "coco",
    *,
    precision: float | None = None,
    recall: float | None = None,
    costs: tuple[float, float] | None = None,
) -> OperatingPoints:
    """Choose score thresholds: by default, those with the best F1.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: Whose matches to use, at its lowest IoU threshold.
        precision: Choose the most recall at this precision or better.
        recall: Choose the best precision at this recall or better.
        costs: Choose the least cost, given that of a false positive and that of a false negative.

    Returns:
        A threshold for all classes together and one for each, with what they give.

    Raises:
        InputError: More than one goal is given, or the protocol is unknown.

    Example:
        >>> operating_points(load(*demo_files()), precision=0.9).overall.precision >= 0.9
        True
    """
    return operating_points_of(scored_under(data, protocol), goal_of(precision, recall, costs))


def goal_of(
    precision: float | None, recall: float | None, costs: tuple[float, float] | None
) -> Goal:
    goal = Goal(precision, recall, costs)
    if sum(part is not None for part in goal) > 1:
        raise InputError("usage", "Give one goal: a precision, a recall, or costs.")
    for name, share in (("precision", precision), ("recall", recall)):
        if share is not None and not 0 <= share <= 1:
            raise InputError("usage", f"A {name} is a fraction from 0 to 1, not {share}.")
    if costs is not None and not all(0 <= cost < math.inf for cost in costs):
        raise InputError("usage", f"Costs are finite numbers from 0 up, not {costs}.")
    return goal


def operating_points_of(scored: Scored, goal: Goal) -> OperatingPoints:
    per_class = {
        scored.classes[label]: _best_point(scored.curves.in_full(label), goal)
        for label in np.flatnonzero(scored.curves.objects).tolist()
    }
    overall = _best_point(scored.pooled, goal) if scored.pooled.objects else None
    return OperatingPoints(scored.named.name, goal, overall, per_class, scored.pooled)


def _best_point(curve: Curve, goal: Goal) -> Point | None:
    """Of equally good thresholds, the highest."""
    cuts = cuts_of(curve)
    tp = np.rint(cuts.recall * curve.objects)
    fp = np.searchsorted(-curve.score, -cuts.threshold, "right") - tp
    if goal.costs:
        fp_cost, fn_cost = goal.costs
        merit = fn_cost * tp - fp_cost * fp  # what is saved, against keeping nothing
        if merit.max(initial=0) <= 0:
            return Point(None, None, 0.0, 0.0, 0, curve.objects)
    elif goal.precision is not None:
        merit = np.where(cuts.precision >= goal.precision, cuts.recall, -np.inf)
    elif goal.recall is not None:
        merit = np.where(cuts.recall >= goal.recall, cuts.precision, -np.inf)
    else:
        merit = np.where(cuts.f1 > 0, cuts.f1, -np.inf)
    if merit.max(initial=-np.inf) == -np.inf:
        return None
    best = int(merit.argmax())
    next_lower = cuts.threshold[best + 1] if best + 1 < len(merit) else -np.inf
    return Point(
        threshold=Threshold(float(cuts.threshold[best]), float(next_lower)),
        precision=float(cuts.precision[best]),
        recall=float(cuts.recall[best]),
        f1=float(cuts.f1[best]),
        false_alarms=int(fp[best]),
        misses=int(curve.objects - tp[best]),
    )
