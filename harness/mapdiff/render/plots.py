"""The `plot()` of results that are a few values each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from mapdiff.data.messages import counted
from mapdiff.metrics.catalogue import headline_of
from mapdiff.render.figures import GREY, Plot, as_text, colour_of, new_plot

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison
    from mapdiff.analysis.evaluate import Result
    from mapdiff.analysis.rank.leaderboard import Leaderboard
    from mapdiff.analysis.sweep import Sweep

MOST_CLASSES = 40


def bars(axes: Axes, values: Sequence[float | None], colours: Sequence[str], title: str) -> None:
    drawn = axes.barh(
        range(len(values)), [value or 0 for value in values], color=colours, height=0.65
    )
    axes.bar_label(drawn, ["" if value is None else f"{value:.3f}" for value in values], padding=3)
    axes.set(
        xlim=(0, 1.12), xticks=[0, 0.25, 0.5, 0.75, 1], ylim=(len(values) - 0.4, -0.6), yticks=[]
    )
    axes.set_title(title, loc="left")


def plot_comparison(comparison: "Comparison") -> Plot:
    if comparison.slices:
        return _plot_slices(comparison)
    results = comparison.results
    metrics = list(dict.fromkeys(result.headline for result in results))
    figure, panels = new_plot(2.5 + 3.2 * len(metrics), 1 + 0.38 * len(results), len(metrics))
    colours = [colour_of(result.protocol) for result in results]
    for axes, metric in zip(panels, metrics, strict=True):
        bars(axes, [result.metrics.get(metric) for result in results], colours, metric)
    panels[0].set_yticks(range(len(results)), [as_text(result.protocol) for result in results])
    return figure


def _plot_slices(comparison: "Comparison") -> Plot:
    """A panel for each protocol, with a bar for all images and one for each slice."""
    slices = comparison.slices[:MOST_CLASSES]
    figure, panels = new_plot(
        2.5 + 2.8 * len(comparison), 1.4 + 0.32 * len(slices), len(comparison)
    )
    for place, (axes, overall) in enumerate(zip(panels, comparison, strict=True)):
        results = [overall, *(part.results[place] for part in slices)]
        colours = [GREY, *[colour_of(overall.protocol)] * len(slices)]
        title = f"{overall.headline}, {as_text(overall.protocol, 20)}"
        bars(axes, [result.metrics[overall.headline] for result in results], colours, title)
        for row, result in enumerate(results):
            if result.interval:  # under the bar, to keep clear of its label
                axes.plot(result.interval, [row + 0.4] * 2, color="black", linewidth=1)
    names = [
        "all",
        *(f"{as_text(part.name, 24)} ({counted(part.images, 'image')})" for part in slices),
    ]
    if len(slices) < len(comparison.slices):
        figure.suptitle(f"The first {len(slices)} of {len(comparison.slices):,} slices")
    panels[0].set_yticks(range(len(names)), names)
    return figure


def plot_classes(result: "Result") -> Plot:
    values = {name: metrics[result.headline] for name, metrics in result.per_class.items()}
    scored = sorted((value, name) for name, value in values.items() if value is not None)
    shown = scored[:MOST_CLASSES]
    figure, (axes,) = new_plot(7, 1.2 + 0.26 * len(shown))
    title = f"{result.headline} under {as_text(result.protocol)}"
    title += f": the weakest {len(shown)} of {len(scored):,} classes" * (len(shown) < len(scored))
    bars(axes, [value for value, _ in shown], [colour_of(result.protocol)], title)
    axes.set_yticks(range(len(shown)), [as_text(name) for _, name in shown])
    return figure


def plot_leaderboard(board: "Leaderboard") -> Plot:
    """A panel for each protocol and metric, with the models in the first one's order."""
    rankings = [ranking for ranking in board.rankings if ranking.models] or board.rankings[:1]
    names = list(dict.fromkeys([*(place.name for place in rankings[0].models), *board.models]))
    figure, panels = new_plot(1.8 + 2.3 * len(rankings), 1.3 + 0.45 * len(names), len(rankings))
    for axes, ranking in zip(panels, rankings, strict=True):
        for place in ranking.models:
            row, colour = names.index(place.name), colour_of(ranking.protocol)
            if place.interval:
                axes.plot(place.interval, [row, row], color=colour)
            if len(place.runs) > 1:
                axes.plot(place.runs, [row] * len(place.runs), "|", color=GREY, markersize=12)
            axes.plot(place.value, row, "o", color=colour)
        label = (
            ranking.metric if ranking.higher_is_better else f"{ranking.metric}\n(lower is better)"
        )
        axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5), yticks=[])
        axes.set_title(as_text(ranking.protocol, 24), loc="left", fontsize=11)
    panels[0].set_yticks(range(len(names)), map(as_text, names))
    return figure


def plot_sweep(sweep: "Sweep") -> Plot:
    """Shade is the distance from the best cell of the same protocol."""
    table = sweep.table()
    values = np.array(sweep.values, float)
    signs = [1 if headline_of(named.protocol).higher_is_better else -1 for named in sweep.protocols]
    merits = values * np.reshape(signs, (-1, 1, 1))
    best = np.fmax.reduce(merits, axis=(1, 2), keepdims=True)
    losses = np.nan_to_num(best - merits).reshape(len(table.rows), -1)
    figure, (axes,) = new_plot(3.6 + 0.75 * len(sweep.confidences), 1.2 + 0.32 * len(table.rows))
    limit = max(100 * losses.max(), 0.1)
    shaded = axes.imshow(100 * losses, cmap="cividis_r", aspect="auto", vmin=0, vmax=limit)
    for (row, column), value in np.ndenumerate(values.reshape(losses.shape)):
        colour = "white" if 100 * losses[row, column] > 0.4 * limit else "black"
        axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour, fontsize=9)
    axes.hlines(
        np.arange(1, len(sweep.protocols)) * len(sweep.nms) - 0.5,
        *axes.get_xlim(),
        "white",
        linewidth=3,
    )
    axes.set_xticks(range(len(sweep.confidences)), table.columns[1:])
    axes.set_yticks(range(len(table.rows)), [as_text(str(row[0])) for row in table.rows])
    axes.set_xlabel("confidence threshold")
    figure.colorbar(shaded, label="points from the best")
    return figure
