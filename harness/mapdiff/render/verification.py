"""The real tools' numbers, and how far they are from mapdiff's."""

from mapdiff.analysis.verify import Check, Verification
from mapdiff.render.document import Cell, Document, Items, Table, Text

_VERDICTS = {"open-tie": "open tie", "not-installed": "not installed"}


def verification_document(verification: Verification) -> Document:
    rows: list[list[Cell]] = []
    notes = []
    for check in verification.checks:
        settings = (check.protocol or "").split(",")[1:]
        name = ", ".join([f"{check.tool} {check.version or ''}".strip(), *settings])
        numbers = [check.metrics.get(metric, "") for metric in ("AP", "AP50")]
        distance = "" if check.distance is None else f"{check.distance:.1e}"
        verdict = _VERDICTS.get(check.status, check.status)
        rows.append([name, *numbers, distance, verdict if check.passed else verdict.upper()])
        notes += [(name, note) for note in _notes_on(check)]
    key = "The distance is the largest over all metrics, from mapdiff's preset for that tool."
    if verification.unchecked:
        key += f" Not checked, since no real tool at hand computes them: {'; '.join(verification.unchecked)}."
    table = Table(["tool", "AP", "AP50", "distance", "verdict"], rows, "The real tools")
    return [table, Text(key), Items("", notes)]


def _notes_on(check: Check) -> list[str]:
    notes = list(check.notes)
    if check.own_files and "," not in (check.protocol or ""):  # said once for each tool
        notes.append("It read your two files itself, so it checks mapdiff's reading too.")
    if check.status == "differs":
        theirs, ours = check.metrics, check.ours
        worst = max(theirs, key=lambda name: abs((theirs[name] or 0) - (ours.get(name) or 0)))
        notes.append(f"Its {worst} is {theirs[worst]}, and mapdiff's is {ours.get(worst)}.")
    elif not check.passed:
        notes.append("It was asked for and gave no number, so the verification fails.")
    return notes
