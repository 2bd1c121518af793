"""Holding today's numbers to a baseline, and saying what moved them."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mapdiff.analysis.bootstrap import RESAMPLES, Draws, mean_of_rows, resample
from mapdiff.analysis.check.baseline import (
    FORMAT,
    VERSION,
    Baseline,
    Record,
    digest,
    read_baseline,
    write_baseline,
)
from mapdiff.analysis.evaluate import Metrics, Result, score
from mapdiff.analysis.explain.explain import Explanation, explain_with
from mapdiff.analysis.shown import Shown, Views
from mapdiff.analysis.verify import run_check, usual_tools
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Named, Spec, resolve, resolve_all
from mapdiff.protocols.signature import signature
from mapdiff.references.reference import Reference

if TYPE_CHECKING:
    import pandas as pd

NOISE = 1e-9
# A better model may pick another balance of these two.
MAY_FALL = ("P", "R")


@dataclass(frozen=True)
class Move:
    protocol: str
    label: str | None  # the class, or None for the mean
    metric: str
    before: float | None
    after: float | None
    fails: bool


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Shown):
    path: str
    updated: bool
    protocols: list[str]
    changed: list[str]  # of "detections", "ground truth" and "evaluator"
    moves: list[Move]
    explanations: list[Explanation]  # of each change of evaluator, on today's data
    findings: list[Finding]

    views = Views(
        document="regressions.outcome_document",
        table="regressions.outcome_table",
        junit="regressions.junit",
    )

    @property
    def passed(self) -> bool:
        return not any(move.fails for move in self.moves)

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("passed", "updated", "protocols", "changed")},
            "moves": [
                {"class" if k == "label" else k: v for k, v in asdict(m).items()}
                for m in self.moves
            ],
            "explanations": [explanation.to_dict() for explanation in self.explanations],
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_junit(self) -> str:
        return cast(str, self._view("junit"))

    def to_pandas(self) -> "pd.DataFrame":
        return self.table().to_pandas()


def check(
    data: Dataset,
    baseline: str | Path,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    update: bool = False,
    verify: bool = False,
    tolerance: float = 0.001,
    class_tolerance: float = 0.01,
    interval: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Outcome:
    """Compare the data's values with the baseline's, or with `update` record them.

    The baseline's own protocols are used, unless `protocols` gives others to stand in their places.
    """
    path, evaluation = Path(baseline), Evaluation(data)
    old = None if update and not path.exists() else read_baseline(path)
    rows = (
        resolve_all(protocols, data.geometry)
        if protocols or not old
        else list(map(pinned, old.results))
    )
    results = [score(evaluation, named) for named in rows]
    digests = [digest(data, data.objects), digest(data, data.detections)]
    findings = list(dict.fromkeys(finding for result in results for finding in result.findings))
    if update or not old:
        tools = (
            run_tools(evaluation, usual_tools(data), required=False)
            if verify or (old and old.tools)
            else []
        )
        new = Baseline(
            FORMAT, VERSION, digests[0], digests[1], list(map(record_of, results)), tools
        )
        write_baseline(path, new)
        return Outcome(
            str(path), True, [r.protocol for r in new.results + tools], [], [], [], findings
        )

    pairs = list(zip(counterparts(old.results, rows), map(record_of, results), strict=True))
    allowances = [
        allowance(evaluation, result, resamples, seed) if interval else None for result in results
    ]
    if verify:
        if not old.tools:
            raise InputError(
                "baseline", f"{path} pins no real tool. Record them with --update --verify."
            )
        tools = run_tools(
            evaluation, [tool.protocol.partition("@")[0] for tool in old.tools], required=True
        )
        pairs += zip(old.tools, tools, strict=True)
        allowances += [None] * len(tools)
    elif old.tools:
        findings.append(
            Finding("tools-not-run", "The baseline pins real tools. Add --verify to run them.")
        )

    new_labels, new_detections = digests[0] != old.ground_truth, digests[1] != old.detections
    changed = {"detections": new_detections, "ground truth": new_labels, "evaluator": False}
    moves, explanations = [], []
    for (before, after), allowed in zip(pairs, allowances, strict=True):
        new_rules = resolve(before.signature).protocol != resolve(after.signature).protocol
        # With the same data and rules, only the code that applies them can have moved a value.
        any_move_fails = new_labels or new_rules or not new_detections
        own = list(
            moves_between(before, after, any_move_fails, allowed or (tolerance, class_tolerance))
        )
        changed["evaluator"] |= new_rules or (bool(own) and not new_labels and not new_detections)
        if (
            new_rules
            and own
            and None not in (before.metrics.get("AP", 0), after.metrics.get("AP", 0))
        ):
            explanations.append(explain_with(evaluation, pinned(before), pinned(after), None))
        moves += own
    names = [after.protocol for _, after in pairs]
    return Outcome(
        str(path), False, names, [k for k in changed if changed[k]], moves, explanations, findings
    )


def pinned(record: Record) -> Named:
    """Under its old name, but by its signature: what the name means may have changed since."""
    return replace(resolve(record.signature), name=record.protocol)


def counterparts(records: list[Record], rows: list[Named]) -> list[Record]:
    """For each row, the record with its rules, or of its tool, or else in its place."""
    found = []
    for place, row in enumerate(rows):
        tool = row.name.partition("@")[0]
        candidates = [
            r for r in records if (r.protocol, r.signature) == (row.name, signature(row.protocol))
        ]
        candidates += [r for r in records if r.signature == signature(row.protocol)]
        candidates += [r for r in records if r.protocol.partition("@")[0] == tool]
        candidates += [records[place]] if len(rows) == len(records) else []
        if not candidates:
            has = ", ".join(record.protocol for record in records)
            raise InputError(
                "baseline", f"The baseline has nothing to hold {row.name} to. It has {has}."
            )
        found.append(candidates[0])
    return found


def rounded(metrics: Metrics, names: Iterable[str]) -> Metrics:
    """Twelve decimals are the same on every machine."""
    return {name: value and round(value, 12) for name in names for value in [metrics[name]]}


def record_of(result: Result) -> Record:
    names = [name for name in dict.fromkeys([result.headline, "AP50"]) if name in result.metrics]
    classes = {
        label: rounded(m, names) for label, m in result.per_class.items() if m[names[0]] is not None
    }
    return Record(
        result.protocol, result.signature, rounded(result.metrics, result.metrics), classes
    )


def run_tools(evaluation: Evaluation, tools: Iterable[str], required: bool) -> list[Record]:
    records = []
    for tool in tools:
        if not (known := resolve(tool).tool) or not known.runs_live:
            raise InputError("baseline", f"The baseline pins {tool}, which mapdiff cannot run.")
        ran = run_check(evaluation, Reference(known.name))
        if ran.protocol:
            rules = signature(resolve(ran.protocol, evaluation.data.geometry).protocol)
            records.append(
                Record(f"{ran.protocol} (real)", rules, rounded(ran.metrics, ran.metrics), {})
            )
        elif required or ran.status == "failed":
            raise InputError("not-installed", f"The real {tool} gave no number. {ran.notes[0]}")
    return records


def allowance(
    evaluation: Evaluation, result: Result, resamples: int, seed: int
) -> dict[Any, float]:
    """By class and metric: how far above today's value its 95% interval reaches."""
    (draws,), name = resample([evaluation], result.conventions, resamples, seed), result.headline
    values: dict[str | None, Any] = {None: (result.metrics[name], mean_of_rows(draws))}
    values |= {
        label: (m[name], draws[:, i]) for i, (label, m) in enumerate(result.per_class.items())
    }
    return {
        (k, name): Draws(v, d).interval()[1] - v for k, (v, d) in values.items() if v is not None
    }


def moves_between(
    before: Record,
    after: Record,
    any_move_fails: bool,
    allowed: tuple[float, float] | dict[Any, float],
) -> Iterator[Move]:
    name = " to ".join(dict.fromkeys([before.protocol, after.protocol]))
    rows: list[tuple[str | None, Metrics, Metrics]] = [(None, before.metrics, after.metrics)]
    if not before.metrics.keys() & after.metrics.keys():
        raise InputError(
            "baseline", f"{after.protocol} shares no metric with the baseline's {before.protocol}."
        )
    for name_of_class in before.per_class | after.per_class:
        shared = dict.fromkeys(
            next(iter(before.per_class.values()), {}).keys() & after.metrics.keys()
        )
        old, new = (side.per_class.get(name_of_class, shared) for side in (before, after))
        rows.append((name_of_class, old, new))
    for label, old, new in rows:
        for metric in (metric for metric in old if metric in new):
            was, now = old[metric], new[metric]
            if was == now or (was is not None and now is not None and abs(was - now) <= NOISE):
                continue
            limit = (
                allowed.get((label, metric), np.inf)
                if isinstance(allowed, dict)
                else allowed[label is not None]
            )
            fell = was is not None and was - (now or 0) > limit + NOISE and metric not in MAY_FALL
            yield Move(name, label, metric, was, now, any_move_fails or bool(fell))
