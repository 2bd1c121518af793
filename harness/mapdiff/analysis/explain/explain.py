"""The gap between two protocols, split into causes that add up to it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.analysis.explain.flips import Flips, flips_between
from mapdiff.analysis.explain.mixtures import (
    INTEGRATION,
    TAIL,
    THRESHOLDS,
    Shares,
    mixture,
    shares_of,
)
from mapdiff.analysis.explain.reasons import reason
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.names import metric_called
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.signature import differences, signature, spell
from mapdiff.transitional import headline, reports, threshold_of

if TYPE_CHECKING:
    import pandas as pd


MOST_CLASSES = 5
MOST_FLIPS_LISTED = 100


class Side(NamedTuple):
    protocol: str
    signature: str
    metric: str
    value: float


@dataclass(frozen=True, eq=False)
class Cause:
    name: str
    delta: float
    sentence: str
    conventions: dict[str, tuple[str, str]]  # each one's value on either side
    classes: dict[str, float]  # those that it moves most, by the change in their own value
    flips: Flips | None  # for a cause that acts on verdicts

    def to_dict(self) -> dict[str, Any]:
        fields = {
            name: getattr(self, name)
            for name in ("name", "delta", "sentence", "conventions", "classes")
        }
        if self.flips is None:
            return fields
        return fields | {
            "flipped": len(self.flips),
            "detections": self.flips.records(MOST_FLIPS_LISTED),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Shown):
    start: Side
    end: Side
    causes: list[Cause]
    findings: tuple[Finding, ...]

    views = Views(document="explanation.explanation_document", plot="waterfall.plot_waterfall")

    @property
    def metric(self) -> str:
        return " to ".join(dict.fromkeys([self.start.metric, self.end.metric]))

    @property
    def gap(self) -> float:
        return self.end.value - self.start.value

    @property
    def acting(self) -> list[Cause]:
        return [cause for cause in self.causes if cause.delta]

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "from": self.start._asdict(),
            "to": self.end._asdict(),
            "causes": [cause.to_dict() for cause in self.causes],
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row a cause. `pd.DataFrame(cause.flips.records())` has all of a cause's detections."""
        import pandas as pd

        rows = [(c.name, c.delta, c.flips and len(c.flips), c.sentence) for c in self.causes]
        return pd.DataFrame(rows, columns=["cause", "delta", "flipped", "sentence"]).set_index(
            "cause"
        )


def explain(data: Dataset, start: Spec, end: Spec, metric: str | None = None) -> Explanation:
    """Split `end`'s value less `start`'s into causes. The metric is by default each one's headline."""
    return explain_with(
        Evaluation(data), resolve(start, data.geometry), resolve(end, data.geometry), metric
    )


def explain_with(
    evaluation: Evaluation, start: Named, end: Named, metric: str | None
) -> Explanation:
    metric = checked_metric(metric, [start, end])
    shares = shares_of(evaluation, start.protocol, end.protocol, metric)
    sides = []
    for named, value in zip((start, end), shares.values, strict=True):
        name = metric or headline(named.protocol)
        if value is None:
            raise InputError(
                "undefined", f"{name} is undefined under {named.name}: no object counts."
            )
        sides.append(Side(named.name, signature(named.protocol), name, value))
    names = (
        (start.name, end.name)
        if max(len(start.name), len(end.name)) < 40
        else ("the first", "the second")
    )
    causes = [cause_of(evaluation, shares, name, names) for name in shares.players]
    causes.sort(key=lambda cause: (cause.name != THRESHOLDS, -abs(cause.delta)))
    findings = (*evaluation.data.findings, *start.findings, *end.findings)
    return Explanation(sides[0], sides[1], causes, findings)


def checked_metric(text: str | None, protocols: list[Named]) -> str | None:
    if text is None:
        return None
    if not (metric := metric_called(text)):
        raise InputError(
            "metric", f"There is no metric called {text!r}. Try AP, AP50, APs, AR100 or P."
        )
    for named in protocols:
        if not reports(named.protocol, metric):
            override = f"{named.name},iou={threshold_of(metric) or '0.5:0.95'}"
            raise InputError(
                "metric", f"{named.name} does not report {metric}, but {override} does."
            )
    return metric


def cause_of(evaluation: Evaluation, shares: Shares, name: str, names: tuple[str, str]) -> Cause:
    start, end, conventions = shares.start, shares.end, shares.players[name]
    simplest = evaluation.facts.simplest
    acting = [c for c in conventions if c in differences(simplest(start), simplest(end))]
    flips = None
    if acting and name not in (THRESHOLDS, TAIL, INTEGRATION):
        # Switched first, or if that changes no verdict, switched last.
        own = tuple(c for c in conventions if c != "iou")
        flips = flips_between(evaluation, start, mixture(start, end, own))
        flips = flips or flips_between(evaluation, mixture(end, start, own), end)
    moved = shares.by_class[name]
    most = np.argsort(-np.abs(moved), kind="stable")[:MOST_CLASSES]
    return Cause(
        name,
        shares.overall[name],
        reason(evaluation, (start, end), names, acting, flips),
        {c: (spell(start, c), spell(end, c)) for c in conventions},
        {evaluation.data.classes[label]: float(moved[label]) for label in most if moved[label]},
        flips,
    )
