"""The values that a baseline stores, from mapdiff's own protocols and from real tools."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mapdiff.analysis.check.baseline import Record
from mapdiff.analysis.evaluate import Metrics, Result, score
from mapdiff.analysis.slices import Slice
from mapdiff.analysis.verify import run_check, usual_tools
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Named, resolve
from mapdiff.protocols.signature import signature
from mapdiff.references.reference import Reference

_DECIMALS = 12  # these are the same on every machine


class RealTool(NamedTuple):
    """An evaluator that is run itself."""

    name: str
    release: str | None = None  # None for the installed one


def record_of(
    evaluation: Evaluation, result: Result, threshold: float | None, slices: Sequence[Slice]
) -> Record:
    """All of a result's overall metrics, and the main ones for each class and slice."""
    at_threshold = [name for name in result.metrics if name.startswith(("R@", "F1@"))]
    wanted = dict.fromkeys([result.headline, "AP50", *at_threshold])
    main = [name for name in wanted if name in result.metrics]

    def defined(rows: dict[str, Metrics]) -> dict[str, Metrics]:
        return {name: _rounded(row, main) for name, row in rows.items() if row[main[0]] is not None}

    of_slices = {s.name: score(evaluation, result.named, threshold, s.keep).metrics for s in slices}
    return Record(
        protocol=result.protocol,
        signature=result.signature,
        metrics=_rounded(result.metrics, result.metrics),
        per_class=defined(result.per_class),
        per_slice=defined(of_slices),
    )


def pinned(record: Record) -> Named:
    """The record's protocol by its signature, since what its name means may have changed."""
    return replace(resolve(record.signature), name=record.protocol)


def counterpart(
    data: Dataset, records: Sequence[Record], rows: Sequence[Named], place: int
) -> Record:
    """The record to hold one row to: that with its rules, or of its tool, or else in its place."""
    row = rows[place]
    same_rules = [r for r in records if resolve(r.signature, data).protocol == row.protocol]
    same_name = [record for record in records if record.protocol == row.name]
    candidates = [record for record in same_name if record in same_rules] + same_rules + same_name
    candidates += [record for record in records if _tool_of(record.protocol) == _tool_of(row.name)]
    if len(rows) == len(records):
        candidates.append(records[place])
    candidates += [record for record in records if record.protocol == row.name.partition(",")[0]]
    if not candidates:
        has = ", ".join(record.protocol for record in records)
        raise InputError(
            "baseline", f"The baseline has nothing to hold {row.name} to. It has {has}."
        )
    return candidates[0]


def pinned_tools(records: Iterable[Record]) -> list[RealTool]:
    """The real tools that gave these records."""
    return [RealTool(_tool_of(record.protocol), record.release) for record in records]


def named_tools(rows: Iterable[Named]) -> list[RealTool]:
    """The real tools behind these protocols, where mapdiff can run them."""
    return [RealTool(row.tool.name, row.release) for row in rows if row.tool and row.tool.runs_live]


def run_tools(
    evaluation: Evaluation, required: Sequence[RealTool], with_usual: bool = False
) -> list[Record]:
    """A record for each required tool, and `with_usual` for each usual one that is installed.

    Raises:
        InputError: A required tool gave no number, one that is installed failed, or none ran.
    """
    usual = [RealTool(name) for name in usual_tools(evaluation.data)] if with_usual else []
    records, missing = [], []
    for tool in dict.fromkeys([*required, *usual]):
        known = resolve(tool.name).tool
        if not known or not known.runs_live:
            raise InputError(
                "baseline", f"The baseline pins {tool.name}, which mapdiff cannot run."
            )
        ran = run_check(evaluation, Reference(known.name, tool.release))
        if ran.protocol and any(value is not None for value in ran.metrics.values()):
            rules = signature(resolve(ran.protocol, evaluation.data).protocol)
            metrics = _rounded(ran.metrics, ran.metrics)
            records.append(
                Record(f"{ran.protocol} (real)", rules, metrics, {}, release=tool.release)
            )
            continue
        missing.append(" ".join([f"The real {tool.name} gave no number.", *ran.notes[:1]]))
        if tool in required or ran.status != "not-installed":
            raise InputError("not-installed", missing[-1])
    if not records:
        raise InputError("not-installed", " ".join(missing) or "No real tool scores this geometry.")
    return records


def _tool_of(name: str) -> str:
    return name.partition("@")[0]


def _rounded(metrics: Metrics, names: Iterable[str]) -> Metrics:
    values = {name: metrics[name] for name in names}
    return {name: None if v is None else round(v, _DECIMALS) for name, v in values.items()}
