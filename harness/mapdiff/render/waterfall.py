"""An explanation as a waterfall."""

from itertools import pairwise
from typing import TYPE_CHECKING

from mapdiff.render.document import Points, cell_text
from mapdiff.render.explanation import levels_of
from mapdiff.render.figures import GREY, Plot, as_text, colour_of, new_plot

if TYPE_CHECKING:
    from mapdiff.analysis.explain.explain import Explanation

_RISE, _FALL = "#444444", "#aaaaaa"  # greys, since colours stand for protocols


def plot_waterfall(explanation: "Explanation") -> Plot:
    """A bar for each acting cause, from one side's value down to the other's."""
    levels, causes = levels_of(explanation), explanation.acting
    figure, (axes,) = new_plot(5.4, 1.5 + 0.36 * len(causes))
    for row, (before, after) in enumerate(pairwise(levels), 1):
        axes.barh(row, after - before, 0.6, before, color=_RISE if after > before else _FALL)
        label = cell_text(Points(after - before))
        axes.annotate(
            label, (max(before, after), row), (5, 0), textcoords="offset points", va="center"
        )
    axes.vlines(levels, range(len(levels)), range(1, len(levels) + 1), GREY, linewidth=0.8)
    for row, side in ((0, explanation.start), (len(levels), explanation.end)):
        axes.plot(side.value, row, "o", color=colour_of(side.protocol), markersize=11)
        axes.annotate(
            f"{side.value:.4f}",
            (side.value, row),
            (10, 0),
            textcoords="offset points",
            va="center",
            weight="bold",
        )
    names = [
        explanation.start.protocol,
        *(cause.name for cause in causes),
        explanation.end.protocol,
    ]
    axes.set_yticks(range(len(names)), map(as_text, names))
    for end in (0, -1):
        axes.get_yticklabels()[end].set_fontweight("bold")
    span = max(max(levels) - min(levels), 1e-4)
    axes.set(
        xlim=(min(levels) - 0.06 * span, max(levels) + 0.28 * span), ylim=(len(names) - 0.4, -0.6)
    )
    axes.set_xlabel(f"{explanation.metric} (steps in points)")
    axes.ticklabel_format(axis="x", useOffset=False)
    return figure
