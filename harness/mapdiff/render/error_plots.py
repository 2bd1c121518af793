"""The charts of errors, scores and thresholds as Matplotlib figures, for `.plot()`."""

from typing import TYPE_CHECKING

import numpy as np

from mapdiff.render import charts
from mapdiff.render.figures import Plot, as_text, new_plot

if TYPE_CHECKING:
    from mapdiff.analysis.errors import Calibration, Confusion, Errors, OperatingPoints
    from mapdiff.analysis.report import Report

_SIZE = 4.8, 3.3


def plot_errors(errors: "Errors") -> Plot:
    chart = charts.errors_chart(errors)
    figure, (axes,) = new_plot(*_SIZE)
    lengths = [bar.end for bar in chart.bars]
    bars = axes.barh([bar.name for bar in chart.bars], lengths, 0.65, color=chart.bars[0].colour)
    axes.bar_label(bars, [bar.text for bar in chart.bars], padding=3)
    axes.set(xlabel=chart.x_name, xlim=(0, 1.15 * max(*lengths, 0.1)))
    axes.invert_yaxis()
    return figure


def plot_by_iou(report: "Report") -> Plot:
    return _plot_lines(charts.by_iou_chart(report))


def plot_operating_points(points: "OperatingPoints") -> Plot:
    return _plot_lines(charts.operating_chart(points))


def plot_calibration(calibration: "Calibration") -> Plot:
    return _plot_lines(charts.calibration_chart(calibration))


def _plot_lines(chart: charts.LineChart) -> Plot:
    figure, (axes,) = new_plot(*_SIZE)
    for line in chart.lines:
        axes.plot(
            line.x,
            line.y,
            color=line.colour,
            linestyle=(0, line.dashes) if line.dashes else "-",
            marker="o" if line.has_dots else "",
            label=as_text(line.name, 28),
        )
    axes.set(xlabel=chart.x_name, ylabel=chart.y_name, xlim=chart.x_range, ylim=(0, 1.02))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
    return figure


def plot_confusion(confusion: "Confusion") -> Plot:
    chart = charts.confusion_chart(confusion)
    size = len(chart.names)
    side = max(4.2, 2 + 0.24 * size)
    figure, (axes,) = new_plot(side + 0.4, side)
    edges, shades = np.arange(size + 1) - 0.5, np.ma.masked_equal(chart.shares, 0)
    axes.pcolormesh(edges, edges, shades, cmap="Greys", vmin=-0.12, vmax=1.1)
    for row, column in np.argwhere(chart.counts):
        count = chart.counts[row, column]
        axes.text(
            column,
            row,
            f"{count / 1000:.0f}k" if count >= 1000 and size > 9 else str(count),
            ha="center",
            va="center",
            color="white" if chart.shares[row, column] > 0.5 else "black",
            fontsize=9 if size < 10 else 7,
        )
    names = [as_text(name) for name in chart.names]
    axes.set_xticks(range(size), names, rotation=50, ha="right", rotation_mode="anchor", fontsize=9)
    axes.set_yticks(range(size), names, fontsize=9)
    axes.set(xlabel="predicted", ylabel="true", ylim=(size - 0.5, -0.5))
    axes.set_title(chart.title, loc="left", fontsize=10)
    return figure
