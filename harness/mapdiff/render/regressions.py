"""The outcome of a check, as a Document and as JUnit XML."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from mapdiff.data.messages import counted
from mapdiff.render.document import (
    Cell,
    Document,
    Findings,
    Points,
    Table,
    Text,
    cell_text,
    printable,
)

if TYPE_CHECKING:
    from mapdiff.analysis.check.check import Move, Outcome

MOST_ROWS = 20


def verdict(outcome: "Outcome") -> str:
    if outcome.updated:
        return f"Recorded {', '.join(outcome.protocols)} in {outcome.path}."
    what = " and ".join(f"the {part}" for part in outcome.changed) or "nothing"
    failed = sum(move.fails for move in outcome.moves)
    if outcome.passed:
        moved = "within tolerance" if outcome.moves else "no value moved"
        return f"Passed: {moved}. Changed since the baseline: {what}."
    if outcome.changed == ["detections"]:
        return f"Failed: {counted(failed, 'value')} fell too far. Only the detections changed: the model got worse."
    same = " The detections are the same, so it is not the model." * (
        "detections" not in outcome.changed
    )
    return f"Failed: {counted(failed, 'value')} moved, and {what} changed.{same} --update accepts that."


def moves_table(moves: Sequence["Move"]) -> Table:
    rows: list[list[Cell]] = []
    for move in moves:
        change = (
            None if move.before is None or move.after is None else Points(move.after - move.before)
        )
        what = move.metric + (f" of {move.label}" if move.label else "")
        rows.append([move.protocol, what, move.before, move.after, change, "FAIL" * move.fails])
    return Table(["protocol", "value", "baseline", "now", "points", ""], rows)


def outcome_document(outcome: "Outcome") -> Document:
    def weight(move: "Move") -> tuple[bool, bool, bool, float]:
        change = abs((move.after or 0) - (move.before or 0))
        return (
            move.label is not None or move.metric not in ("AP", "AP50"),
            not move.fails,
            not move.label,
            -change,
        )

    moves = [
        m for m in outcome.moves if m.fails or (m.label is None and m.metric in ("AP", "AP50"))
    ]
    shown = sorted(moves, key=weight)[:MOST_ROWS]
    return [
        Text(verdict(outcome)),
        *[moves_table(shown)] * bool(shown),
        *[Text(f"And {len(moves) - len(shown):,} more, which --json lists.")]
        * (len(moves) > len(shown)),
        *(block for explanation in outcome.explanations for block in explanation.document()[:-2]),
        Findings(outcome.findings),
    ]


def junit(outcome: "Outcome") -> str:
    """A test case for each protocol."""
    suite = ElementTree.Element(
        "testsuite", name="mapdiff", tests=str(len(outcome.protocols)), errors="0"
    )
    causes = [
        f"{c.name}: {cell_text(Points(c.delta))}" for e in outcome.explanations for c in e.acting
    ]
    for name in outcome.protocols:
        case = ElementTree.SubElement(
            suite, "testcase", classname="mapdiff.check", name=printable(name)
        )
        if moves := [m for m in outcome.moves if m.fails and m.protocol.split(" to ")[-1] == name]:
            lines = [
                "{1}: {2} to {3}".format(*map(cell_text, row)) for row in moves_table(moves).rows
            ]
            failure = ElementTree.SubElement(case, "failure", message=printable(verdict(outcome)))
            failure.text = "\n".join(map(printable, [*causes, *lines]))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "us-ascii", xml_declaration=True).decode() + "\n"


def outcome_table(outcome: "Outcome") -> Table:
    return moves_table(outcome.moves)
