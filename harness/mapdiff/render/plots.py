"""Bar charts of results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from mapdiff.render.figures import Plot, as_text, colour_of, new_plot

if TYPE_CHECKING:
    from mapdiff.analysis.evaluate import Result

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


def plot_comparison(results: Sequence["Result"]) -> Plot:
    metrics = list(dict.fromkeys(result.headline for result in results))
    figure, panels = new_plot(2.5 + 3.2 * len(metrics), 1 + 0.38 * len(results), len(metrics))
    colours = [colour_of(result.protocol) for result in results]
    for axes, metric in zip(panels, metrics, strict=True):
        bars(axes, [result.metrics.get(metric) for result in results], colours, metric)
    panels[0].set_yticks(range(len(results)), [as_text(result.protocol) for result in results])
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
