"""Where the candidates of `identify` fall around each claim."""

from typing import TYPE_CHECKING

from mapdiff.render.figures import GREY, Plot, as_text, colour_of, new_plot

if TYPE_CHECKING:
    from mapdiff.analysis.identify.identify import Identification

_LEAST_REACH = 0.04  # of the axis, either side of a claim


def plot_identification(found: "Identification") -> Plot:
    """A panel for each claim, with a tick for each candidate and a dot for the best."""
    figure, panels = new_plot(4.2 * len(found.claims) + 1, 2.6, len(found.claims))
    best = (found.matches or found.nearest)[0]
    rows = [min(candidate.settings, 1) for candidate in found.candidates]
    reach = max(_LEAST_REACH, 1.5 * best.distance)
    for index, (axes, claim) in enumerate(zip(panels, found.claims, strict=True)):
        axes.plot([c.values[index] for c in found.candidates], rows, "|", color=GREY, markersize=16)
        axes.axvline(claim.value, color="black", linewidth=1, label="claimed")
        colour, label = colour_of(best.protocol), as_text(best.label, 60)
        axes.plot(best.values[index], min(best.settings, 1), "o", color=colour, label=label)
        axes.set_xlim(claim.value - reach, claim.value + reach)
        axes.set(xlabel=claim.metric, ylim=(1.6, -0.6), yticks=[])
    panels[0].set_yticks([0, 1], ["presets", "with settings"])
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=2, frameon=False)
    return figure
