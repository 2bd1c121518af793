"""An explanation as text: a waterfall, and a paragraph for each cause."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from mapdiff.data.messages import in_points
from mapdiff.render.document import (
    Cell,
    Document,
    Findings,
    Items,
    Percent,
    Points,
    Table,
    Text,
    cell_text,
)

if TYPE_CHECKING:
    from mapdiff.analysis.explain.causes import Cause
    from mapdiff.analysis.explain.explain import Explanation, Gap, Side

_BAR_WIDTH = 24
_FLIPS_SHOWN = _CLASSES_SHOWN = 3
_LEAST_SHOWN = 5e-5  # a smaller change prints as 0.00 points


def levels_of(explanation: "Explanation") -> list[float]:
    """The start's value, and what it has become after each acting cause."""
    deltas = (cause.delta for cause in explanation.acting)
    return list(accumulate(deltas, initial=explanation.start.value))


def explanation_document(explanation: "Explanation", percent: bool = False) -> Document:
    """All that `explain` prints. With `percent`, the values in its sentences are percentages."""
    document = causes_document(explanation, percent)
    if explanation.at_threshold:
        document.append(_gaps_table(explanation, explanation.at_threshold, "At the threshold"))
    if explanation.slices:
        document.append(_gaps_table(explanation, explanation.slices, "By slice"))
    signatures = [(side.protocol, side.signature) for side in (explanation.start, explanation.end)]
    return [
        *document,
        Items("Signatures", signatures, literal=True),
        Findings(explanation.findings),
    ]


def causes_document(explanation: "Explanation", percent: bool = False) -> Document:
    """The gap and its causes alone, for use inside another result."""

    def gives(side: "Side") -> str:
        value = cell_text(Percent(side.value) if percent else side.value)
        return f"{side.protocol} gives {side.metric} {value}"

    apart = f"{abs(100 * explanation.gap):.2f} points apart"
    summary = f"{gives(explanation.start)} and {gives(explanation.end)}: {apart}."
    document: Document = [Text(summary), _waterfall(explanation)]
    if idle := [cause.name for cause in explanation.causes if not cause.delta]:
        document.append(Text(f"Different, but with no effect here: {', '.join(idle)}."))
    if others := explanation.also_differ:
        document.append(Text(f"They do differ in {', '.join(others)}. Add --metric {others[0]}."))
    return [*document, *map(_details, explanation.acting)]


def _waterfall(explanation: "Explanation") -> Table:
    start, end, levels = explanation.start, explanation.end, levels_of(explanation)
    low, span = min(levels), (max(levels) - min(levels)) or 1

    def bar(*ends: float) -> str:
        left, right = sorted(round((level - low) / span * _BAR_WIDTH) for level in ends)
        return "·" * left + ("█" * (right - left) or "|")

    rows: list[list[Cell]] = [[start.protocol, "", start.value, bar(levels[0], levels[0])]]
    for cause, (before, after) in zip(explanation.acting, pairwise(levels), strict=True):
        rows.append([f"  {cause.name}", Points(cause.delta), after, bar(before, after)])
    rows.append([end.protocol, Points(explanation.gap), end.value, bar(levels[-1], levels[-1])])
    return Table(["", "points", explanation.metric, ""], rows)


def _gaps_table(explanation: "Explanation", gaps: Sequence["Gap"], title: str) -> Table:
    are_slices = gaps[0].images is not None
    rows: list[list[Cell]] = []
    for gap in gaps:
        size = [gap.images, gap.objects] if are_slices else []
        points = None if gap.start is None or gap.end is None else Points(gap.end - gap.start)
        causes = [f"{c} {in_points(d)}" for c, d in gap.causes.items() if abs(d) > _LEAST_SHOWN]
        rows.append([gap.name, *size, gap.start, gap.end, points, causes[0] if causes else ""])
    first_columns = ["slice", "images", "objects"] if are_slices else ["metric"]
    sides = [explanation.start.protocol, explanation.end.protocol]
    return Table([*first_columns, *sides, "points", "largest cause"], rows, title)


def _details(cause: "Cause") -> Items:
    entries = [("", cause.sentence)]
    moved = [f"{c} {in_points(d)}" for c, d in cause.classes.items() if abs(d) > _LEAST_SHOWN]
    if moved:
        entries.append(("moves most", ", ".join(moved[:_CLASSES_SHOWN])))
    if cause.flips:
        entries += [("flips", _flip_text(flip)) for flip in cause.flips.records(_FLIPS_SHOWN)]
    return Items(f"{cause.name}: {in_points(cause.delta)}", entries)


def _flip_text(flip: dict[str, Any]) -> str:
    lowest, *higher = flip["iou"]
    where = f"IoU {lowest} and {len(higher)} more" if higher else f"IoU {lowest}"
    which = f"{flip['class']} {flip['score']:.3f} on {flip['image']} (#{flip['index']})"
    return f"{which}, {flip['from']} to {flip['to']} at {where}"
