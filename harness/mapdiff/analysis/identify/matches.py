"""The candidates that are shown, with those that no figure tells apart taken as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mapdiff.analysis.evaluate import Metrics, Result, reported_metrics, score
from mapdiff.analysis.identify.acceptance import Acceptance
from mapdiff.analysis.identify.candidates import Candidate
from mapdiff.analysis.identify.claims import Claim
from mapdiff.analysis.identify.search import Search, Trial
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset

Within = Literal["digits", "margin", "ties"]

_ALIKE = 5e-5  # figures that differ by less are the same at four decimals
_TELLING = 2e-3  # figures that differ by more are told apart as papers print them
_LEADERS = 4


@dataclass(frozen=True, eq=False)
class Match:
    """A candidate that gives the claims, or comes near them.

    Attributes:
        result: All its metrics.
        label: The protocol's name, with the subset, classes or images that the values are on.
        metrics: The name of each claim's metric in `result`.
        values: What it gives for each claim.
        distance: The largest difference from a claim.
        settings: How many things it assumes beyond a plain preset.
        within: Whether it gives the claims to their digits, within the margin for saving, or under
            some order of tied scores. None if it does not give them.
        margin: That margin.
        tie_range: For each claim, the least and the greatest value over the orders of tied scores.
        selection: The keywords of `load` that pick the classes or images, if not all were scored.
        same: The other candidates that no figure of this data tells from it.
    """

    result: Result
    label: str
    metrics: tuple[str, ...]
    values: Floats
    distance: float
    settings: int
    within: Within | None
    margin: float
    tie_range: list[tuple[float, float]]
    selection: dict[str, list[str]]
    same: list[str] = field(default_factory=list)

    @property
    def protocol(self) -> str:
        """The name that `-p` takes."""
        return self.result.protocol

    @property
    def exact(self) -> bool:
        """Whether its own values give the claims to their digits."""
        return self.within == "digits"

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        values = {name: getattr(self.result, name) for name in ("protocol", "signature", "metrics")}
        values["values"] = dict(zip(self.metrics, self.values.tolist(), strict=True))
        for name in ("label", "distance", "exact", "within", "same"):
            values[name] = getattr(self, name)
        if self.within == "ties":
            values["tie_range"] = dict(zip(self.metrics, self.tie_range, strict=True))
        return values | self.selection


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Turns trials into matches, which takes scoring every metric."""

    data: Dataset
    search: Search
    trials: Sequence[Trial]
    acceptance: Acceptance
    threshold: float | None

    def grouped(self, indices: Iterable[int], most: int) -> list[Match]:
        """A match for each of the first few trials that differ, with their like under `same`."""
        groups: dict[int, Match] = {}
        for index in indices:
            candidate = self.trials[index].candidate
            twin = next((other for other in groups if self._are_alike(index, other)), None)
            if twin is not None:
                groups[twin].same.append(candidate.label)
            elif len(groups) < most:
                groups[index] = self._match(index)
            elif candidate.settings:
                break
        return list(groups.values())

    def _are_alike(self, one: int, other: int) -> bool:
        """No figure that both print tells them apart, at four decimals or the claims' if more."""
        first, second = self.trials[one].candidate, self.trials[other].candidate
        if any(getattr(first, n) != getattr(second, n) for n in ("settings", "subset", "scope")):
            return False
        limit = min(self.acceptance.slack.min(), _ALIKE)
        if np.abs(self.trials[one].values - self.trials[other].values).max() >= limit:
            return False
        mine, theirs = self._on_sample(first), self._on_sample(second)
        shared = [name for name in mine if name in theirs]
        a, b = (np.array([side[name] for name in shared], float) for side in (mine, theirs))
        return np.allclose(a, b, rtol=0, atol=limit, equal_nan=True)

    def _on_sample(self, candidate: Candidate) -> Metrics:
        measurer, protocol = self.search.sample.measurer(candidate.scope), candidate.named.protocol
        metrics = reported_metrics(protocol, self.threshold)
        measured = measurer.measure(measurer.task(protocol, metrics))
        return {metric.name: each.value for metric, each in zip(metrics, measured, strict=True)}

    def _match(self, index: int) -> Match:
        candidate, accepted = self.trials[index].candidate, self.acceptance
        evaluation = self.search.full.measurer(candidate.scope).evaluation
        ends = zip(accepted.lowest[index].tolist(), accepted.highest[index].tolist(), strict=True)
        return Match(
            result=score(evaluation, candidate.named, self.threshold),
            label=candidate.label,
            metrics=tuple(metric.name for metric in candidate.metrics),
            values=accepted.values[index],
            distance=float(np.abs(accepted.values[index] - accepted.claimed).max()),
            settings=candidate.settings,
            within=self._within(index),
            margin=float(accepted.margin[index].max()),
            tie_range=list(ends),
            selection=candidate.scope.selection(self.data) if candidate.scope else {},
        )

    def _within(self, index: int) -> Within | None:
        if not self.acceptance.fits[index]:
            return None
        if self.acceptance.is_within()[index]:
            return "digits"
        return "margin" if self.acceptance.is_within(self.acceptance.margin)[index] else "ties"


def telling_figure(leaders: Sequence[Match], claims: Sequence[Claim]) -> dict[str, Any] | None:
    """An unclaimed figure that sets the first candidate farthest from the closest of the others."""
    first, leaders = leaders[0], leaders[:_LEADERS]
    claimed = {*first.metrics, *(claim.metric for claim in claims)}
    overall = {
        name: {match.label: match.result.metrics.get(name) for match in leaders}
        for name in first.result.metrics
        if name not in claimed
    }
    metric = first.metrics[0] if first.metrics[0] in first.result.metrics else first.result.headline
    of_classes = {
        f"{metric} of {name}": {
            match.label: match.result.per_class.get(name, {}).get(metric) for match in leaders
        }
        for name in first.result.classes
        if len(first.result.classes) > 1  # a lone class's figure is the claim over again
    }

    def power(figure: tuple[str, dict[str, float | None]]) -> float:
        own, *others = figure[1].values()
        if own is None:
            return -1
        # A rival that does not print the figure is told apart by its being printed at all.
        gaps = [_TELLING / 2 if value is None else abs(value - own) for value in others]
        return min(gaps, default=1) + max(gaps, default=0) / 1000

    best = max(overall.items(), key=power, default=None)
    if best is None or power(best) < _TELLING:  # papers print overall figures more often
        best = max([*overall.items(), *of_classes.items()], key=power, default=None)
    if best is None or power(best) <= 0:
        return None
    return {"metric": best[0], "values": {k: v for k, v in best[1].items() if v is not None}}
