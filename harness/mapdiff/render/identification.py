"""What `identify` found, as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mapdiff.data.messages import counted
from mapdiff.render.document import Cell, Document, Findings, Items, Points, Table, Text

if TYPE_CHECKING:
    from mapdiff.analysis.identify.claims import Claim
    from mapdiff.analysis.identify.identify import Identification, Match


def matches_table(claims: Sequence["Claim"], matches: Sequence["Match"], title: str = "") -> Table:
    def row(match: "Match") -> list[Cell]:
        errors = [
            value - claim.value for claim, value in zip(claims, match.values.tolist(), strict=True)
        ]
        return [match.protocol, *match.values.tolist(), Points(max(errors, key=abs))]

    return Table(
        ["protocol", *(c.metric for c in claims), "off by"], list(map(row, matches)), title
    )


def identification_document(found: "Identification") -> Document:
    claims = " and ".join(claim.text for claim in found.claims)
    tried = counted(len(found.candidates), "candidate")
    spans = "; ".join(
        f"{name} from {low:.4f} to {high:.4f}" for name, (low, high) in found.range.items()
    )
    if not found.matches:
        return [
            Text(f"No protocol gives {claims}, of {tried} tried."),
            matches_table(found.claims, found.nearest, "Nearest"),
            Text(f"Distances are in points. The presets span {spans}."),
            Text("The figures may come from other weights, another split or other saved files."),
            Findings(found.findings),
        ]

    best = found.matches[0]
    notes = [(f"same as {m.protocol} here", "; ".join(m.same)) for m in found.matches if m.same]
    if loose := [match.protocol for match in found.matches if not match.exact]:
        reason = f"scores boxes before saving alters them, which allows up to {100 * found.margin:.2f} points"
        notes.append(("margin", f"{loose[0]} {reason}."))
    chance = f"{found.luck:.1%}" if found.luck >= 0.001 else "under 0.1%"
    notes.append(
        (
            "luck",
            f"Of made-up figures within a point of these, {chance} find as simple a match.",
        )
    )
    if found.settle:
        values = ", ".join(
            f"{value:.4f} under {name}" for name, value in list(found.settle["values"].items())[:4]
        )
        notes.append(("to settle it", f"Ask for {found.settle['metric']}: {values}."))
    return [
        Text(f"{best.protocol} gives {claims}. It is the simplest match of {tried}."),
        matches_table(found.claims, found.matches),
        Text("Distances are in points."),
        Items("Notes", notes),
        Items("Signature", [(best.protocol, best.result.signature)], literal=True),
        Findings(found.findings),
    ]


def identification_table(identification: "Identification") -> Table:
    return matches_table(identification.claims, identification.matches or identification.nearest)
