"""The report's charts as plain values, which Matplotlib and the SVG template both draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapdiff.analysis.errors.kinds import TIDE_KINDS
from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import in_points
from mapdiff.metrics.curves import cuts_of
from mapdiff.render.colours import DARK, GREY, colour_of
from mapdiff.render.explanation import levels_of
from mapdiff.render.short_names import short_names

if TYPE_CHECKING:
    from mapdiff.analysis.errors import Calibration, Confusion, Errors, OperatingPoints
    from mapdiff.analysis.explain.explain import Explanation
    from mapdiff.analysis.report import Report

_MOST_CLASSES = 24
_MOST_POINTS = 300
_DASHES = ((), (5, 3), (6, 2, 1, 2), (1, 2), (5, 1, 1, 1, 1, 1))


class Line(NamedTuple):
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str = DARK
    dashes: tuple[int, ...] = ()
    has_dots: bool = False


@dataclass(frozen=True)
class LineChart:
    """Lines of values from 0 to 1."""

    lines: list[Line]
    x_name: str
    y_name: str
    x_range: tuple[float, float] = (0, 1)


class Bar(NamedTuple):
    """From `start` up to `end`. In a waterfall, a bar of no length is a level."""

    name: str
    start: float
    end: float
    text: str
    colour: str


@dataclass(frozen=True)
class BarChart:
    bars: list[Bar]
    x_name: str

    def share(self, value: float) -> float:
        """Where a value lies between the lowest start (0) and the highest end (1)."""
        low, high = min(bar.start for bar in self.bars), max(bar.end for bar in self.bars)
        return round((value - low) / ((high - low) or 1), 4)


@dataclass(frozen=True, eq=False)
class GridChart:
    """Counts with true classes down and predicted classes across, and each one's share of its row."""

    names: list[str]
    counts: Ints
    shares: Floats
    title: str


def errors_chart(errors: "Errors") -> BarChart:
    colour = colour_of(errors.protocol)
    bars = [
        Bar(errors.words.name_of(kind), 0, 100 * cost, f"{100 * cost:.1f}", colour)
        for kind, cost in zip(TIDE_KINDS, errors.costs.values(), strict=True)
    ]
    return BarChart(bars, f"points of {errors.metric} gained if fixed")


def waterfall_chart(explanation: "Explanation") -> BarChart:
    levels = levels_of(explanation)
    start, end = (
        Bar(side.protocol, side.value, side.value, f"{side.value:.4f}", colour_of(side.protocol))
        for side in (explanation.start, explanation.end)
    )
    steps = [
        Bar(cause.name, min(before, after), max(before, after), in_points(cause.delta), GREY)
        for cause, before, after in zip(explanation.acting, levels, levels[1:], strict=False)
    ]
    return BarChart([start, *steps, end], f"{explanation.metric} (steps in points)")


def by_iou_chart(report: "Report") -> LineChart:
    lines = [
        Line(name, report.iou_levels, values.tolist(), colour_of(name), _DASHES[i % len(_DASHES)])
        for i, (name, values) in enumerate(report.by_iou.items())
    ]
    return LineChart(lines, f"{report.words.overlap} threshold", "AP", (0.5, 1))


def operating_chart(operating: "OperatingPoints") -> LineChart:
    threshold, precision, recall, f1 = cuts_of(operating.pooled)
    low, high = float(threshold.min(initial=0)), float(threshold.max(initial=1))
    rows = np.searchsorted(-threshold, -np.linspace(high, low, _MOST_POINTS))
    rows = np.unique(rows[rows < len(threshold)])
    x = threshold[rows].tolist()
    lines = [
        Line("precision", x, precision[rows].tolist(), dashes=_DASHES[1]),
        Line("recall", x, recall[rows].tolist(), dashes=_DASHES[3]),
        Line("F1", x, f1[rows].tolist()),
    ]
    if operating.overall and (best := operating.overall.threshold) is not None:
        lines.append(Line(f"chosen: {best}", [best, best], [0, 1], colour_of(operating.protocol)))
    return LineChart(lines, "score threshold", "", (low, high))


def calibration_chart(calibration: "Calibration") -> LineChart:
    scores = [row.mean_score for row in calibration.bins]
    precisions = [row.precision for row in calibration.bins]
    lines = [
        Line("perfectly calibrated", [0, 1], [0, 1], GREY, _DASHES[3]),
        Line("this model", scores, precisions, has_dots=True),
    ]
    return LineChart(lines, "score", "share that are true positives")


def confusion_chart(confusion: "Confusion") -> GridChart:
    """The classes with the most mistakes, and the background."""
    background = len(confusion.names) - 1
    labels = np.concatenate([confusion.truth, confusion.predicted])
    wrong = np.tile(np.where(confusion.truth != confusion.predicted, confusion.count, 0), 2)
    mistakes = np.bincount(labels, wrong, background + 1)
    used = np.setdiff1d(labels, [background])
    worst = used[np.argsort(-mistakes[used], kind="stable")[:_MOST_CLASSES]]
    shown = [*np.sort(worst).tolist(), background]

    rows = confusion.matrix[shown]
    shares = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    title = ""
    if len(used) > _MOST_CLASSES:
        title = f"the {_MOST_CLASSES} of {len(used):,} classes with the most mistakes"
    names = short_names([confusion.names[label] for label in shown], 22)
    return GridChart(names, rows[:, shown], shares[:, shown], title)
