"""Holding today's numbers to a baseline and to limits, and saying what moved them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mapdiff.analysis.bootstrap import RESAMPLES, with_intervals
from mapdiff.analysis.check import records
from mapdiff.analysis.check.baseline import (
    FORMAT,
    VERSION,
    Baseline,
    Record,
    read_baseline,
    write_baseline,
)
from mapdiff.analysis.check.changes import ground_truth_digests, input_changes
from mapdiff.analysis.check.limits import hold_to, read_limits
from mapdiff.analysis.check.moves import Judge, Move, Tolerances, failing_once, moves_between
from mapdiff.analysis.check.outcome import Outcome
from mapdiff.analysis.digest import detections_digest
from mapdiff.analysis.evaluate import Result, score
from mapdiff.analysis.explain.explain import Explanation, explain_with
from mapdiff.analysis.named_metrics import Figures
from mapdiff.analysis.slices import AttributeTable, By, Slice, slices_of
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation, evaluation_of
from mapdiff.protocols import Named, Spec, resolve, resolve_all


def check(
    data: Dataset,
    baseline: str | Path | None = None,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    update: bool = False,
    minimum: Figures | None = None,
    maximum: Figures | None = None,
    threshold: float | None = None,
    by: By | None = None,
    image_attributes: "AttributeTable | None" = None,
    verify: bool = False,
    tolerance: float = 0.001,
    class_tolerance: float | None = None,
    interval: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Outcome:
    """Hold the data's metrics to a stored baseline, to absolute limits, or to both.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        baseline: The baseline's file.
        protocols: Those to score by. By default the baseline's own, or else the five best known.
        update: Write the baseline instead of comparing with it, unless a limit fails.
        minimum: The least that metrics may be, as `{"R@0.25": 0.9}` or `["AP50 of car=80%"]`.
        maximum: The most that they may be, as `{"MR": 0.1}`.
        threshold: A score. Precision, recall and F1 from that score up are recorded and held too.
        by: An attribute of the images, as in `compare`. Each slice is recorded and held too.
        image_attributes: A CSV file or a DataFrame with a column `image`, and the one `by` names.
        verify: Record the installed real tools too, or run those that the baseline has recorded.
        tolerance: How far a mean may get worse.
        class_tolerance: How far a class or a slice may. By default, as far as its number of objects
            explains, and at least 0.01.
        interval: Let the headline get worse as long as its 95% interval has the baseline's value.
        resamples: How often the images are drawn afresh, for that interval.
        seed: The seed of those draws.

    Returns:
        Whether it `passed`, what has `changed`, and each value that moved or has a limit.

    Raises:
        InputError: The baseline is missing or damaged, a limit cannot be read, or a real tool that
            was asked for gave no number.

    Example:
        >>> check(load(*demo_files()), minimum={"AP": 0.5}).passed
        True
    """
    evaluation = evaluation_of(as_dataset(data))
    _refuse_unusable(baseline, minimum or maximum, update, verify, interval)
    if not all(0 <= each <= 1 for each in (tolerance, class_tolerance or 0)):
        raise InputError("usage", "A tolerance is a fraction from 0 to 1.")
    path = None if baseline is None else Path(baseline)
    old = None if path is None or (update and not path.exists()) else read_baseline(path)
    if old and not update and not (minimum or maximum):
        _refuse_unrecorded(old, threshold, by)

    named = protocols or (old and [records.pinned(record) for record in old.results])
    rows = resolve_all(named or None, evaluation.data)
    if threshold is None and old:
        threshold = old.threshold
    if by is None and old:
        by = _recorded_by(old)
    slices = slices_of(evaluation.data, by, image_attributes)
    limits = [
        held
        for limit in read_limits(minimum, maximum, threshold)
        for held in hold_to(limit, evaluation, rows, slices, under_each=bool(protocols))
    ]
    findings = [*evaluation.data.findings, *(f for row in rows for f in row.findings)]
    names = list(dict.fromkeys(held.protocol for held in limits))
    outcome = Outcome(
        str(path) if path else None, False, names, limits, list(dict.fromkeys(findings))
    )
    if path is None or (update and not outcome.passed):
        return outcome

    if old and not update:  # a threshold or slices that it lacks serve the limits alone
        threshold, slices = old.threshold, _recorded_slices(old, by, slices)
    today = _Today(
        evaluation, [score(evaluation, row, threshold) for row in rows], threshold, slices
    )
    if old and not update:
        if interval:
            results = with_intervals(evaluation, today.results, resamples, seed)
            today = replace(today, results=results)
        return _compared(outcome, today, old, verify, Tolerances(tolerance, class_tolerance))

    required = records.pinned_tools(old.tools if old else [])
    required += records.named_tools(rows if protocols and verify else [])
    tools = records.run_tools(evaluation, required, verify) if verify or required else []
    new = today.as_baseline(by, tools)
    write_baseline(path, new)
    return replace(outcome, updated=True, protocols=[r.protocol for r in new.results + tools])


@dataclass(frozen=True, eq=False)
class _Today:
    """What this run has scored."""

    evaluation: Evaluation
    results: list[Result]
    threshold: float | None
    slices: list[Slice]

    def record(self, result: Result) -> Record:
        return records.record_of(self.evaluation, result, self.threshold, self.slices)

    def as_baseline(self, by: By | None, tools: list[Record]) -> Baseline:
        data = self.evaluation.data
        return Baseline(
            format=FORMAT,
            version=VERSION,
            reading=data.reading.to_dict(),
            threshold=None if self.threshold is None else float(self.threshold),
            by=by if by is None or isinstance(by, str) else "",
            ground_truth=ground_truth_digests(data, self.slices),
            detections=detections_digest(data),
            results=[self.record(result) for result in self.results],
            tools=tools,
        )


@dataclass(frozen=True)
class _Pair:
    """A record of the baseline, and today's counterpart."""

    before: Record
    after: Record
    interval: tuple[float, float] | None = None


def _compared(
    outcome: Outcome, today: _Today, old: Baseline, verify: bool, tolerances: Tolerances
) -> Outcome:
    evaluation, rows = today.evaluation, [result.named for result in today.results]
    pairs = [
        _Pair(
            records.counterpart(evaluation.data, old.results, rows, place),
            today.record(result),
            result.interval,
        )
        for place, result in enumerate(today.results)
    ]
    findings = list(outcome.findings)
    if verify and not old.tools:
        message = f"{outcome.path} pins no real tool. Record them with --update --verify."
        raise InputError("baseline", message)
    if verify:
        for record, tool in zip(old.tools, records.pinned_tools(old.tools), strict=True):
            pairs.append(_Pair(record, records.run_tools(evaluation, [tool])[0]))
    elif old.tools:
        message = "The baseline pins real tools. Add --verify to run them."
        findings.append(Finding("tools-not-run", message))

    changes = input_changes(old, evaluation.data, today.slices)
    same_ruler = not changes.labels and not changes.reading
    moves: list[Move] = []
    explanations: list[Explanation] = []
    new_evaluator = False
    improved = None
    for pair in pairs:
        before, after = (resolve(r.signature, evaluation.data) for r in (pair.before, pair.after))
        own = list(moves_between(pair.before, pair.after))
        if before.protocol != after.protocol:
            new_evaluator = True
            if own:
                names = (pair.before.protocol, pair.after.protocol)
                explanations += _explained(evaluation, before, after, names)
        elif same_ruler and changes.detections:
            allowed = replace(tolerances, interval=pair.interval)
            judge = Judge(evaluation, after.protocol, pair.before, today.slices, allowed)
            if pair is pairs[0]:
                improved = judge.improved(own)
            own = judge.judged(own, improved)
        elif same_ruler and own:
            new_evaluator = True  # with the same data and rules, the code must have changed
        moves += own

    changed = {
        "detections": changes.detections,
        "ground truth": bool(changes.labels),
        "reading": bool(changes.reading),
        "evaluator": new_evaluator,
    }
    return replace(
        outcome,
        protocols=[pair.after.protocol for pair in pairs],
        findings=findings,
        changed=[name for name, has_changed in changed.items() if has_changed],
        moves=failing_once(moves),
        explanations=explanations,
        reading_changes=changes.reading,
        label_changes=changes.labels,
        improved=improved,
    )


def _explained(
    evaluation: Evaluation, before: Named, after: Named, names: Sequence[str]
) -> list[Explanation]:
    """None if the headline is undefined on either side."""
    with suppress(InputError):
        start, end = replace(before, name=names[0]), replace(after, name=names[1])
        return [explain_with(evaluation, start, end, None)]
    return []


def _refuse_unusable(
    baseline: object, limits: object, update: bool, verify: bool, interval: bool
) -> None:
    if baseline is not None:
        return
    for option, is_given in {
        "--update": update,
        "--verify": verify,
        "--interval": interval,
    }.items():
        if is_given:
            raise InputError("usage", f"{option} needs --baseline FILE.")
    if not limits:
        raise InputError("usage", "There is nothing to check. Give --baseline, --min or --max.")


def _refuse_unrecorded(old: Baseline, threshold: float | None, by: By | None) -> None:
    """Without limits, a threshold or slices that the baseline lacks would guard nothing."""
    if threshold is not None and threshold != old.threshold:
        lacking = f"values at the threshold {threshold}"
    elif by is not None and not _is_recorded(old, by):
        lacking = f"slices by {by}" if isinstance(by, str) else "such slices"
    else:
        return
    raise InputError("baseline", f"The baseline has no {lacking}. Record them with --update.")


def _is_recorded(old: Baseline, by: By | None) -> bool:
    return old.by == (by if isinstance(by, str) else "")


def _recorded_by(old: Baseline) -> str | None:
    if old.by == "":
        raise InputError(
            "baseline", "The baseline has slices. Give the same `by` as when recording."
        )
    return old.by


def _recorded_slices(old: Baseline, by: By | None, slices: list[Slice]) -> list[Slice]:
    if old.by is None:
        return []
    if not _is_recorded(old, by):
        raise InputError("baseline", f"The baseline's slices are by {old.by or 'lists of images'}.")
    return slices
