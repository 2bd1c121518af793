"""All that a report says about one model, under the report's first protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.errors.costs import Errors, errors_of
from mapdiff.analysis.errors.mistakes import Mistakes, mistakes_of
from mapdiff.analysis.errors.scored import NONE, Scored
from mapdiff.analysis.errors.suspects import Suspects, suspects_of
from mapdiff.analysis.errors.thresholds import Goal, OperatingPoints, operating_points_of
from mapdiff.analysis.evaluate import Result, score
from mapdiff.analysis.report.estimates import Estimates, ModelDraws, estimates_of
from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.matching.status import Status
from mapdiff.metrics.catalogue import headline_of
from mapdiff.protocols import Named
from mapdiff.protocols.presets import TEN

_VERDICTS = ("a true positive", "a false positive", "not counted")


class Disputes(NamedTuple):
    """The detections that the first protocol and another judge differently."""

    sentence: Ints  # by detection: its place in `sentences`, or NONE
    sentences: list[str]


class Sweep(NamedTuple):
    """AP at each IoU threshold from 0.5 to 0.95, or NaN."""

    overall: Floats
    by_class: Floats  # classes down, thresholds across


@dataclass(frozen=True, eq=False)
class ModelReport:
    """`by_class` and `by_slice` are of the headline metric, and `by_iou` has each protocol."""

    name: str
    result: Result
    mistakes: Mistakes
    errors: Errors
    operating: OperatingPoints
    suspects: Suspects
    disputes: Disputes
    by_class: Estimates
    by_slice: Estimates
    by_iou: dict[str, Sweep]

    @property
    def scored(self) -> Scored:
        return self.mistakes.scored

    @property
    def data(self) -> Dataset:
        return self.scored.data

    @property
    def classes(self) -> tuple[str, ...]:
        return self.scored.classes


def report_on(
    name: str, scored: Scored, protocols: Sequence[Named], goal: Goal, draws: ModelDraws
) -> ModelReport:
    mistakes = mistakes_of(scored)
    return ModelReport(
        name=name,
        result=score(scored.evaluation, scored.named),
        mistakes=mistakes,
        errors=errors_of(mistakes),
        operating=operating_points_of(scored, goal),
        suspects=suspects_of(scored),
        disputes=_disputes(scored, protocols[1:]),
        by_class=estimates_of(draws.by_class[label] for label in scored.classes),
        by_slice=estimates_of(draws.by_slice.values()),
        by_iou={named.name: _sweep(scored.evaluation, named) for named in protocols},
    )


def _disputes(scored: Scored, others: Sequence[Named]) -> Disputes:
    """Each protocol judges at its own lowest threshold. The first that differs is named."""
    verdict = _verdicts(scored.outcomes.status)
    sentence, sentences = np.full(len(verdict), NONE), list[str]()
    for named in others:
        theirs = _verdicts(scored.evaluation.matches(named.protocol).at().status)
        rows = np.flatnonzero((theirs != verdict) & (sentence == NONE))
        sentence[rows] = len(sentences) + verdict[rows] * len(_VERDICTS) + theirs[rows]
        sentences += [
            f"It is {first} under {scored.named.name}, and {second} under {named.name}."
            for first in _VERDICTS
            for second in _VERDICTS
        ]
    return Disputes(sentence, sentences)


def _verdicts(status: Ints) -> Ints:
    """Each status's place in _VERDICTS."""
    return np.select([status == Status.TP, status == Status.FP], [0, 1], 2)


def _sweep(evaluation: Evaluation, named: Named) -> Sweep:
    protocol = replace(named.protocol, iou=TEN, class_iou=(), headline="ap")
    mean_ap = headline_of(protocol)
    metrics = [replace(mean_ap, name=f"AP@{iou}", thresholds=(iou,)) for iou in TEN]
    measured = evaluation.measure_all(protocol, metrics).values()
    overall = np.array([measurement.value for measurement in measured], float)
    return Sweep(overall, np.column_stack([measurement.by_class for measurement in measured]))
