"""Plots of errors, scores and thresholds."""

from typing import TYPE_CHECKING

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import cuts_of
from mapdiff.protocols.presets import TEN
from mapdiff.render.figures import DARK, GREY, Plot, as_text, colour_of, new_plot

if TYPE_CHECKING:
    from mapdiff.analysis.errors.confusion import Confusion
    from mapdiff.analysis.errors.errors import Errors
    from mapdiff.analysis.errors.operating import Calibration, OperatingPoints

SIZE = 4.8, 3.3
MOST_CLASSES = 24
LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def plot_errors(errors: "Errors") -> Plot:
    figure, (axes,) = new_plot(*SIZE)
    points = [100 * cost for cost in errors.costs.values()]
    bars = axes.barh(list(errors.costs), points, 0.65, color=colour_of(errors.protocol))
    axes.bar_label(bars, [f"{value:.1f}" for value in points], padding=3)
    axes.set(
        xlabel=f"points of {errors.metric} gained if mended", xlim=(0, 1.15 * max(*points, 0.1))
    )
    axes.invert_yaxis()
    return figure


def plot_by_iou(by_iou: dict[str, Floats]) -> Plot:
    figure, (axes,) = new_plot(*SIZE)
    for index, (name, values) in enumerate(by_iou.items()):
        axes.plot(
            TEN,
            values,
            color=colour_of(name),
            linestyle=LINES[index % len(LINES)],
            label=as_text(name, 28),
        )
    axes.set(xlabel="IoU threshold", ylabel="AP", ylim=(0, 1.02))
    axes.legend(frameon=False, fontsize=9)
    return figure


def plot_operating_points(points: "OperatingPoints") -> Plot:
    figure, (axes,) = new_plot(*SIZE)
    threshold, *measures = cuts_of(points.pooled)
    levels = np.linspace(
        threshold.max(initial=0), threshold.min(initial=0), 300 * bool(len(threshold))
    )
    rows = np.unique(np.searchsorted(-threshold, -levels).clip(max=len(threshold) - 1))
    for name, values, line in zip(
        ("precision", "recall", "F1"), measures, ("--", ":", "-"), strict=True
    ):
        axes.plot(threshold[rows], values[rows], line, color=DARK, label=name)
    if points.overall and (best := points.overall.threshold) is not None:
        axes.axvline(best, color=colour_of(points.protocol), label=f"chosen: {best:.3g}")
    axes.set(xlabel="score threshold", ylim=(0, 1.02))
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9, columnspacing=1)
    return figure


def plot_calibration(calibration: "Calibration") -> Plot:
    figure, (axes,) = new_plot(*SIZE)
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="perfectly calibrated")
    axes.plot(*([row[column] for row in calibration.bins] for column in (2, 3)), "o-", color=DARK)
    axes.set(xlabel="score", ylabel="share that are hits", xlim=(0, 1), ylim=(0, 1.03))
    axes.legend(frameon=False, fontsize=9, loc="lower right")
    return figure


def plot_confusion(confusion: "Confusion") -> Plot:
    """Of the classes with the most mistakes. Shade is the share of the row."""
    background, wrong = (
        len(confusion.names) - 1,
        confusion.count * (confusion.truth != confusion.predicted),
    )
    sides = confusion.truth, confusion.predicted
    mistakes, boxes = (
        sum(np.bincount(s, w, background + 1) for s in sides) for w in (wrong, confusion.count)
    )
    used = np.flatnonzero(np.asarray(boxes)[:-1])
    shown = [
        *np.sort(used[np.argsort(-np.asarray(mistakes)[used], kind="stable")[:MOST_CLASSES]]),
        background,
    ]
    matrix = confusion.matrix[shown]
    counts, shares = (
        matrix[:, shown],
        matrix[:, shown] / np.maximum(matrix.sum(axis=1, keepdims=True), 1),
    )
    side = max(4.2, 2 + 0.24 * len(shown))
    figure, (axes,) = new_plot(side + 0.4, side)
    edges = np.arange(len(shown) + 1) - 0.5
    axes.pcolormesh(edges, edges, np.ma.masked_equal(shares, 0), cmap="Greys", vmin=-0.12, vmax=1.1)
    for row, column in np.argwhere(counts):
        count, colour = counts[row, column], "white" if shares[row, column] > 0.5 else "black"
        text = f"{count / 1000:.0f}k" if count >= 1000 and len(shown) > 9 else str(count)
        axes.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            color=colour,
            fontsize=9 if len(shown) < 10 else 7,
        )
    names = [as_text(confusion.names[label], 22) for label in shown]
    axes.set_xticks(
        range(len(shown)), names, rotation=50, ha="right", rotation_mode="anchor", fontsize=9
    )
    axes.set_yticks(range(len(shown)), names, fontsize=9)
    axes.set(xlabel="predicted", ylabel="true", ylim=(len(shown) - 0.5, -0.5))
    if len(used) > MOST_CLASSES:
        axes.set_title(
            f"the {MOST_CLASSES} of {len(used):,} classes with the most mistakes",
            loc="left",
            fontsize=10,
        )
    return figure
