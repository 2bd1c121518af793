"""An explanation as text: a waterfall, and a paragraph for each cause."""

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from mapdiff.render.document import Cell, Document, Findings, Items, Points, Table, Text, cell_text

if TYPE_CHECKING:
    from mapdiff.analysis.explain.explain import Cause, Explanation

BAR_WIDTH = 24
FLIPS_SHOWN = 3


def levels_of(explanation: "Explanation") -> list[float]:
    return list(
        accumulate([explanation.start.value, *(cause.delta for cause in explanation.acting)])
    )


def explanation_document(explanation: "Explanation") -> Document:
    start, end, levels = explanation.start, explanation.end, levels_of(explanation)
    low, span = min(levels), (max(levels) - min(levels)) or 1

    def bar(*ends: float) -> str:
        left, right = sorted(round((level - low) / span * BAR_WIDTH) for level in ends)
        return "·" * left + ("█" * (right - left) or "|")

    rows: list[list[Cell]] = [[start.protocol, "", start.value, bar(levels[0], levels[0])]]
    for cause, (before, after) in zip(explanation.acting, pairwise(levels), strict=True):
        rows.append([f"  {cause.name}", Points(cause.delta), after, bar(before, after)])
    rows.append([end.protocol, Points(explanation.gap), end.value, bar(levels[-1], levels[-1])])
    idle = [cause.name for cause in explanation.causes if not cause.delta]
    summary = (
        f"{start.protocol} gives {start.metric} {start.value:.4f} and {end.protocol} gives"
        f" {end.metric} {end.value:.4f}: {abs(100 * explanation.gap):.2f} points apart."
    )
    return [
        Text(summary),
        Table(["", "points", explanation.metric, ""], rows),
        *[Text(f"Different, but with no effect here: {', '.join(idle)}.")] * bool(idle),
        *map(details, explanation.acting),
        Items(
            "Signatures", [(side.protocol, side.signature) for side in (start, end)], literal=True
        ),
        Findings(explanation.findings),
    ]


def details(cause: "Cause") -> Items:
    entries = [("", cause.sentence)]
    if moved := [
        f"{name} {cell_text(Points(d))}" for name, d in cause.classes.items() if abs(d) > 5e-5
    ]:
        entries.append(("moves most", ", ".join(moved[:3])))
    entries += [
        ("flips", flip_text(flip))
        for flip in (cause.flips.records(FLIPS_SHOWN) if cause.flips else [])
    ]
    return Items(f"{cause.name}: {cell_text(Points(cause.delta))}", entries)


def flip_text(flip: dict[str, Any]) -> str:
    lowest, *higher = flip["iou"]
    where = f"IoU {lowest}" + (f" and {len(higher)} more" if higher else "")
    which = f"{flip['class']} {flip['score']:.3f} on {flip['image']} (#{flip['index']})"
    return f"{which}, {flip['from']} to {flip['to']} at {where}"
