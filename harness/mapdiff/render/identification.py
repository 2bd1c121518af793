"""What `identify` found, as text. The first word is the verdict."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mapdiff.analysis.identify.identify import MOST_LUCK
from mapdiff.data.messages import counted, examples
from mapdiff.render.document import Cell, Document, Figures, Findings, Items, Points, Table, Text

if TYPE_CHECKING:
    from mapdiff.analysis.identify.claims import Claim
    from mapdiff.analysis.identify.identify import Identification
    from mapdiff.analysis.identify.matches import Match

_MOST_NAMES = 8


@dataclass(frozen=True)
class _Printer:
    """Prints values with four decimals, or with the claims' if those have more."""

    claims: Sequence["Claim"]
    percent: bool

    def __call__(self, value: float) -> Figures:
        decimals = max(4, *(round(-math.log10(2 * claim.slack)) for claim in self.claims))
        return Figures(
            f"{100 * value:.{decimals - 2}f}" if self.percent else f"{value:.{decimals}f}"
        )


def identification_document(found: "Identification", percent: bool = False) -> Document:
    """All that `identify` prints. With `percent`, its values are percentages."""
    figure = _Printer(found.claims, percent)
    claims = " and ".join(claim.text for claim in found.claims)
    tried = counted(len(found.candidates), "candidate")
    if not found.matches:
        spans = "; ".join(
            f"{name} from {figure(low)} to {figure(high)}"
            for name, (low, high) in found.range.items()
        )
        return [
            Text(f"No match. No protocol gives {claims}, of {tried} tried."),
            _matches_table(found.claims, found.nearest, figure, "Nearest"),
            Text(f"Distances are in points. The presets span {spans}."),
            Text("The figures may come from other weights, another split or other saved files."),
            Findings(found.findings),
        ]
    best = found.matches[0]
    return [
        Text(_verdict(found, claims, figure)),
        _matches_table(found.claims, found.matches, figure),
        Text(f"Distances are in points. {tried} were tried, and the simplest are first."),
        Items("Notes", list(_notes(found, figure))),
        Items("Signature", [(best.protocol, best.result.signature)], literal=True),
        Findings(found.findings),
    ]


def identification_table(found: "Identification") -> Table:
    """The matches, or with none the nearest candidates."""
    return _matches_table(found.claims, found.matches or found.nearest)


def _verdict(found: "Identification", claims: str, figure: _Printer) -> str:
    best = found.matches[0]
    values = " and ".join(
        f"{name} {figure(value)}" for name, value in zip(best.metrics, best.values, strict=True)
    )
    gives = {
        "digits": claims,
        "margin": f"{values}, as near to {claims} as its saved files allow",
        "ties": f"{values}, and under another order of tied scores {claims}",
    }[str(best.within)]
    if found.verdict == "inconclusive":
        settle = f" {found.settle['metric']} would settle it." if found.settle else ""
        return (
            f"Inconclusive. {best.label} gives {gives}, but {_chance(found.luck)} of made-up figures"
            f" find as simple a match.{settle}"
        )
    rivals = [match.label for match in found.matches[1:] if match.settings == best.settings]
    also = f" So {'does' if len(rivals) == 1 else 'do'} {_names(rivals, 3)}." if rivals else ""
    return f"Match. {best.label} gives {gives}.{also}"


def _names(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + more


def _chance(luck: float) -> str:
    if luck < 0.001:
        return "under 0.1%"
    return f"{luck:.1%}" if luck < 0.1 else f"{luck:.0%}"


def _notes(found: "Identification", figure: _Printer) -> Iterator[tuple[str, str]]:
    best = found.matches[0]
    for match in found.matches:
        if match.same and match.settings == best.settings:
            yield "same", f"Here {match.label} is the same as {_names(match.same, _MOST_NAMES)}."
    if classes := best.selection.get("only_classes"):
        yield "classes", f"--only-classes scores these alone: {examples(classes, _MOST_NAMES)}"
    if images := best.selection.get("only_images"):
        yield "images", f"--only-images scores these alone (--json has all): {examples(images)}"
    if loose := next((m for m in found.matches if m.within == "margin"), None):
        allows = f"which allows up to {100 * loose.margin:.2f} points"
        yield "margin", f"{loose.protocol} scores boxes before saving alters them, {allows}."
    if loose := next((m for m in found.matches if m.within == "ties"), None):
        ranges = " and ".join(
            f"{name} from {figure(low)} to {figure(high)}"
            for name, (low, high) in zip(loose.metrics, loose.tie_range, strict=True)
        )
        yield (
            "ties",
            f"{loose.protocol} leaves the order of tied scores open, which allows {ranges}.",
        )
    luck = _chance(found.luck)
    yield "luck", f"Of made-up figures within a point of these, {luck} find as simple a match."
    if found.settle and (len(found.matches) > 1 or found.luck >= MOST_LUCK):
        values = "; ".join(
            f"{figure(v)} under {name}" for name, v in found.settle["values"].items()
        )
        yield "to settle it", f"Ask for {found.settle['metric']}: {values}."


def _matches_table(
    claims: Sequence["Claim"],
    matches: Sequence["Match"],
    figure: _Printer | None = None,
    title: str = "",
) -> Table:
    rows: list[list[Cell]] = []
    for match in matches:
        values = match.values.tolist()
        errors = [value - claim.value for claim, value in zip(claims, values, strict=True)]
        shown = map(figure, values) if figure else values
        rows.append([match.label, *shown, Points(max(errors, key=abs))])
    return Table(["protocol", *(claim.metric for claim in claims), "off by"], rows, title)
