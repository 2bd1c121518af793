"""The outcome of a check, as a Document and as JUnit XML."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from mapdiff.data.messages import counted, in_points
from mapdiff.data.reading import CLASS_JOINS
from mapdiff.render.document import (
    Cell,
    Document,
    Figures,
    Findings,
    Items,
    Points,
    Table,
    Text,
    cell_text,
    printable,
)
from mapdiff.render.explanation import causes_document

if TYPE_CHECKING:
    from mapdiff.analysis.check.changes import ReadingChange
    from mapdiff.analysis.check.limits import Held
    from mapdiff.analysis.check.moves import Move
    from mapdiff.analysis.check.outcome import Outcome

_MOST_ROWS = 16
_LONGEST_DECISION = 60


def outcome_document(outcome: "Outcome", percent: bool = False) -> Document:
    """All that `check` prints. With `percent`, the values in its sentences are percentages."""
    document: Document = [Text(_verdict(outcome))]
    if outcome.reading_changes:
        changes = [(change.name, _reading_change(change)) for change in outcome.reading_changes]
        document.append(Items("Read differently", changes))
    limits = sorted(outcome.limits, key=lambda held: not held.fails)
    if limits:
        document += [_limits_table(limits[:_MOST_ROWS]), *_more(limits)]
    if moves := _moves_shown(outcome.moves):
        document += [_moves_table(moves[:_MOST_ROWS]), *_more(moves)]
    for explanation in outcome.explanations:
        document += causes_document(explanation, percent)
    return [*document, Findings(outcome.findings)]


def outcome_table(outcome: "Outcome") -> Table:
    """Every move, or without a baseline every limit."""
    return _moves_table(outcome.moves) if outcome.path else _limits_table(outcome.limits)


def junit(outcome: "Outcome") -> str:
    """A test case for each protocol, one for each limit, and one if the Reading has changed."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="mapdiff", errors="0")
    for name, failures in _test_cases(outcome):
        case = ElementTree.SubElement(suite, "testcase", classname="mapdiff.check")
        case.set("name", printable(name))
        if failures:
            failure = ElementTree.SubElement(case, "failure", message=printable(_verdict(outcome)))
            failure.text = "\n".join(map(printable, failures))
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "us-ascii", xml_declaration=True).decode() + "\n"


def _test_cases(outcome: "Outcome") -> Iterator[tuple[str, list[str]]]:
    """Each one's name, and a line for each of its failures."""
    if outcome.reading_changes:
        yield "reading", [f"{c.name}: {_reading_change(c)}" for c in outcome.reading_changes]
    causes = [f"{c.name}: {in_points(c.delta)}" for e in outcome.explanations for c in e.acting]
    for name in outcome.protocols if outcome.path else []:
        lines = [
            f"{_value_name(move)}: {cell_text(move.before)} to {cell_text(move.after)}"
            for move in outcome.moves
            if move.fails and move.protocol.split(" to ")[-1] == name
        ]
        yield name, causes + lines if lines else []
    for held in outcome.limits:
        name = f"{held.protocol}: {_value_name(held)} {_bound(held)} {held.limit:g}"
        yield name, [f"It is {cell_text(held.value)}."] if held.fails else []


def _verdict(outcome: "Outcome") -> str:
    if outcome.updated:
        return f"Recorded {', '.join(outcome.protocols)} in {outcome.path}."
    failures = list(_failures(outcome))
    if failures:
        return "Failed: " + " Also, ".join(failures)
    if not outcome.path:
        return "Passed: every limit is met."
    moved = "within tolerance" if outcome.moves else "no value moved"
    limits = ", and every limit is met" if outcome.limits else ""
    return f"Passed: {moved}{limits}. Changed since the baseline: {_changed(outcome) or 'nothing'}."


def _failures(outcome: "Outcome") -> Iterator[str]:
    failing = [move for move in outcome.moves if move.fails]
    if outcome.reading_changes:
        names = " and ".join(change.name for change in outcome.reading_changes)
        yield (
            f"the reading of the files has changed ({names}), so the values cannot be compared."
            " If that is meant, --update accepts it."
        )
    elif failing and outcome.changed == ["detections"] and outcome.improved:
        yield (
            f"{_count(failing)} got worse, though {outcome.improved} improved. Only the detections"
            " changed. If that is a fair trade, --update accepts it."
        )
    elif failing and outcome.changed == ["detections"]:
        yield f"{_count(failing)} got worse. Only the detections changed: the model got worse."
    elif failing:
        sentence = f"{_count(failing)} moved, and {_changed(outcome)} changed."
        if "detections" not in outcome.changed:
            sentence += " The detections are the same, so it is not the model."
        yield f"{sentence} --update accepts that."
    if broken := sum(held.fails for held in outcome.limits):
        yield f"{counted(broken, 'value')} {'is past its' if broken == 1 else 'are past their'} limit."


def _changed(outcome: "Outcome") -> str:
    parts = f" ({', '.join(outcome.label_changes)})"
    return " and ".join(
        f"the {name}{parts}" if name == "ground truth" else f"the {name}"
        for name in outcome.changed
    )


def _count(moves: Sequence["Move"]) -> str:
    """Such as "3 means and 1 class"."""
    counts = {
        "mean": sum(move.is_overall for move in moves),
        "class": len({move.label for move in moves} - {None}),
        "slice": len({move.slice for move in moves} - {None}),
    }
    *firsts, last = (counted(count, noun) for noun, count in counts.items() if count)
    return f"{', '.join(firsts)} and {last}" if firsts else last


def _reading_change(change: "ReadingChange") -> str:
    def in_words(decision: str | None) -> str:
        if change.name == "classes":
            decision = CLASS_JOINS.get(decision or "", decision)
        text = decision or ("all" if change.name.startswith("only_") else "none")
        return text if len(text) <= _LONGEST_DECISION else f"{text[:_LONGEST_DECISION]}..."

    return f"The baseline has: {in_words(change.before)}. Now: {in_words(change.after)}."


def _moves_shown(moves: Sequence["Move"]) -> list["Move"]:
    """Each protocol's first mean, each failing class or slice once, and the other failing means."""
    means = [move for move in moves if move.is_overall]
    first_means = list({move.protocol: move for move in reversed(means)}.values())[::-1]
    parts: dict[tuple[str | None, str | None], Move] = {}
    for move in sorted(moves, key=lambda move: -move.size):
        if move.fails and not move.is_overall:
            parts.setdefault((move.label, move.slice), move)
    other_means = [move for move in means if move.fails and move not in first_means]
    # Where the labels or the rules changed, every class moves, and the means say more.
    got_worse = [move for move in parts.values() if move.allowed is not None]
    only_moved = [move for move in parts.values() if move.allowed is None]
    return first_means + got_worse + other_means + only_moved


def _more(rows: Sequence[object]) -> Document:
    hidden = len(rows) - _MOST_ROWS
    return [Text(f"And {hidden:,} more, which --json lists.")] if hidden > 0 else []


def _value_name(row: "Move | Held") -> str:
    name = row.metric if row.label is None else f"{row.metric} of {row.label}"
    return name if row.slice is None else f"{name} in {row.slice}"


def _moves_table(moves: Sequence["Move"]) -> Table:
    rows: list[list[Cell]] = []
    for move in moves:
        name = _value_name(move)
        if move.objects is not None and move.fails:
            name += f" ({counted(move.objects, 'object')})"
        points = None
        if move.before is not None and move.after is not None:
            points = Points(move.after - move.before)
        allowed = "" if move.allowed is None else Figures(f"{100 * move.allowed:.2f}")
        mark = "FAIL" if move.fails else ""
        rows.append([move.protocol, name, move.before, move.after, points, allowed, mark])
    return Table(["protocol", "value", "baseline", "now", "points", "allowed", ""], rows)


def _bound(held: "Held") -> str:
    return "at least" if held.bound == "min" else "at most"


def _limits_table(limits: Sequence["Held"]) -> Table:
    rows: list[list[Cell]] = [
        [h.protocol, _value_name(h), h.value, _bound(h), h.limit, "FAIL" if h.fails else ""]
        for h in limits
    ]
    return Table(["protocol", "value", "now", "must be", "limit", ""], rows)
