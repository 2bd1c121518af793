"""A leaderboard as text."""

from typing import TYPE_CHECKING

from mapdiff.render.document import Cell, Document, Findings, Items, Points, Table, Text, cell_text

if TYPE_CHECKING:
    from mapdiff.analysis.rank.rank import Breakdown, Flip, Leaderboard, Place

CLASSES_SHOWN = 4  # at each end


def interval_text(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.4f} to {interval[1]:.4f}"


def place_row(place: "Place") -> list[Cell]:
    if place.leads_next is None or place.lead_interval is None:
        return [place.name, place.value, interval_text(place.interval), "", ""]
    lead = " to ".join(cell_text(Points(end)) for end in place.lead_interval)
    return [place.name, place.value, interval_text(place.interval), lead, f"{place.leads_next:.1%}"]


def flip_text(flip: "Flip") -> str:
    (ahead, behind), (first, second) = flip.models, flip.protocols
    return (
        f"{ahead} leads {behind} by {100 * flip.leads[0]:.2f} under {first}, but trails by"
        f" {-100 * flip.leads[1]:.2f} under {second}. Cause: {flip.cause} ({', '.join(flip.conventions)})."
    )


def breakdown_items(breakdown: "Breakdown") -> Items:
    def listed(leads: list[tuple[str, float]]) -> str:
        return ", ".join(f"{name} {cell_text(Points(lead))}" for name, lead in leads) or "none"

    classes = list(breakdown.by_class.items())
    return Items(
        "The lead of {} over {} under {}, in points".format(*breakdown.models, breakdown.protocol),
        [
            ("by size", listed(list(breakdown.by_size.items()))),
            ("by IoU", listed([(f"at {iou}", lead) for iou, lead in breakdown.by_iou.items()])),
            ("wins most", listed([item for item in classes if item[1] > 0][:CLASSES_SHOWN])),
            ("loses most", listed([item for item in classes[::-1] if item[1] < 0][:CLASSES_SHOWN])),
        ],
    )


def leaderboard_document(board: "Leaderboard") -> Document:
    tables = [
        Table(
            [ranking.protocol, ranking.metric, "95% interval", "lead, in points", "leads next"],
            [place_row(place) for place in ranking.models],
        )
        for ranking in board.rankings
    ]
    method = f"From {board.resamples:,} resamples of the images, shared by the models (seed {board.seed})."
    flips = [("", flip_text(flip)) for flip in board.flips] or [("", "No pair changes order.")]
    return [
        *tables,
        Text(method),
        Items("Between protocols", flips * (len(tables) > 1)),
        *([breakdown_items(board.breakdown)] if board.breakdown else []),
        Items("Signatures", [(r.protocol, r.signature) for r in board.rankings], literal=True),
        Findings(board.findings),
    ]
