"""The real tools' numbers, and how far they are from mapdiff's."""

from typing import TYPE_CHECKING

from mapdiff.render.document import Cell, Document, Items, Table, Text

if TYPE_CHECKING:
    from mapdiff.analysis.verify import Verification

VERDICTS = {"differs": "DIFFERS", "open-tie": "open tie", "not-installed": "not installed"}


def verification_document(verification: "Verification") -> Document:
    rows: list[list[Cell]] = []
    notes = []
    for check in verification.checks:
        name = f"{check.tool} {check.version or ''}".strip()
        numbers = [check.metrics.get(metric, "") for metric in ("AP", "AP50")]
        distance = "" if check.distance is None else f"{check.distance:.1e}"
        rows.append([name, *numbers, distance, VERDICTS.get(check.status, check.status)])
        notes += [(name, note) for note in check.notes]
        if check.status == "differs":
            pairs = [(key, value, check.ours.get(key)) for key, value in check.metrics.items()]
            worst = max(pairs, key=lambda pair: abs((pair[1] or 0) - (pair[2] or 0)))
            notes.append((name, "Its {} is {}, and mapdiff's is {}.".format(*worst)))
    key = "The distance is the largest over all metrics, from mapdiff's preset for that tool."
    if verification.unchecked:
        key += f" Not checked by this run: {'; '.join(verification.unchecked)}."
    table = Table(["tool", "AP", "AP50", "distance", "verdict"], rows, "The real tools")
    return [table, Text(key), Items("", notes)]
