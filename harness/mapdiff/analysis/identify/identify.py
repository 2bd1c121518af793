"""Which protocols give a published figure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.evaluate import Result, score
from mapdiff.analysis.identify.candidates import NEIGHBOURHOOD, Candidate, Search
from mapdiff.analysis.identify.claims import Claim, read_claims
from mapdiff.analysis.identify.margin import rounding_margin, saves_stretched, unstretched
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation

if TYPE_CHECKING:
    import pandas as pd


MOST_MATCHES = 8
MOST_NEAREST = 3


@dataclass(frozen=True, eq=False)
class Match:
    result: Result
    values: Floats  # one a claim
    distance: float  # the largest from a claim
    exact: bool  # to the printed digits, with no margin
    same: list[str] = field(default_factory=list)

    @property
    def protocol(self) -> str:
        return self.result.protocol

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self.result, name) for name in ("protocol", "signature", "metrics")}
        return own | {"distance": self.distance, "exact": self.exact, "same": self.same}


@dataclass(frozen=True, eq=False, repr=False)
class Identification(Shown):
    claims: list[Claim]
    matches: list[Match]  # the simplest first
    nearest: list[Match]  # that do not match
    candidates: list[Candidate]
    margin: float
    luck: float  # how often figures near the claimed ones would find as simple a match
    settle: dict[str, Any] | None  # the further figure that best tells the leaders apart
    findings: tuple[Finding, ...]

    views = Views(
        document="identification.identification_document",
        table="identification.identification_table",
        plot="plots.plot_identification",
    )

    @property
    def range(self) -> dict[str, tuple[float, float]]:
        """Of each claimed metric, over the presets."""
        fewest = min(candidate.settings for candidate in self.candidates)
        values = np.array([c.values for c in self.candidates if c.settings == fewest])
        return {
            c.metric: (float(v.min()), float(v.max()))
            for c, v in zip(self.claims, values.T, strict=True)
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "claims": {claim.metric: claim.value for claim in self.claims},
            "matches": [match.to_dict() for match in self.matches],
            "nearest": [match.to_dict() for match in self.nearest],
            "candidates": len(self.candidates),
            **{name: getattr(self, name) for name in ("range", "margin", "luck", "settle")},
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_pandas(self) -> "pd.DataFrame":
        """The matches, or with none the nearest."""
        return self.table().to_pandas()


def identify(
    data: Dataset,
    claims: Mapping[str, str | float] | Iterable[str] | str,
    margin: float | None = None,
) -> Identification:
    """Find the protocols that give the claims, such as {"AP50": "0.946"} or ["AP=64.4%"]."""
    read, evaluation = read_claims(claims), Evaluation(data)
    candidates = Search(evaluation, read).candidates()
    if not candidates:
        names = " and ".join(claim.metric for claim in read)
        raise InputError("claim", f"No preset gives a value for {names} on this data.")
    claimed, slack = np.array([(claim.value, claim.slack) for claim in read]).T
    errors = np.array([candidate.values for candidate in candidates]) - claimed
    margins = margins_of(evaluation, read, candidates, margin)
    allowed = slack * (1 + 1e-9) + margins
    fits, exact = ((np.abs(errors) <= limit).all(axis=1) for limit in (allowed, slack * (1 + 1e-9)))
    distance = np.abs(errors).max(axis=1)

    def grouped(indices: list[int], most: int) -> list[Match]:
        found: list[Match] = []
        for index in indices:
            candidate = candidates[index]
            if len(found) == most and candidate.settings:
                break
            match = Match(
                score(evaluation, candidate.named),
                candidate.values,
                float(distance[index]),
                bool(exact[index]),
            )
            twin = next(
                (m for m in found if are_alike(m.result, match.result, min(slack.min(), 5e-5))),
                None,
            )
            if twin and candidate.settings == twin.protocol.count(","):
                twin.same.append(match.protocol)
            elif not twin and len(found) == most:
                break
            elif not twin:
                found.append(match)
        return found

    everyone = range(len(candidates))
    matches = grouped(
        sorted((i for i in everyone if fits[i]), key=lambda i: candidates[i].settings), MOST_MATCHES
    )
    matches.sort(key=lambda match: (match.protocol.count(","), not match.exact))
    nearest = grouped(
        sorted((i for i in everyone if not fits[i]), key=lambda i: round(distance[i], 9)),
        MOST_NEAREST,
    )
    simplest = matches[0].protocol.count(",") if matches else np.inf
    rivals = [candidate.settings <= simplest for candidate in candidates]
    luck = chance_of_luck(errors[rivals], allowed[rivals])
    leaders = [m.result for m in (matches if len(matches) > 1 else matches + nearest[:1])]
    settle = telling_figure(leaders, read) if matches else None
    return Identification(
        read, matches, nearest, candidates, float(margins.max()), luck, settle, data.findings
    )


def margins_of(
    evaluation: Evaluation, claims: list[Claim], candidates: list[Candidate], stated: float | None
) -> Floats:
    """Candidates down, claims across. What stretching can do is measured on this data, by undoing it."""
    early = [bool(c.named.tool and c.named.tool.scores_before_saving) for c in candidates]
    margins = np.outer(
        early, [rounding_margin(evaluation.data) if stated is None else stated] * len(claims)
    )
    stretched = [saves_stretched(candidate.named) for candidate in candidates]
    if stated is None and any(stretched) and (mended := unstretched(evaluation.data)):
        first = candidates[stretched.index(True)]
        shift = np.abs(Search(Evaluation(mended), claims).score(first.named).values - first.values)
        margins += np.outer(stretched, 1.25 * shift)
    return margins


def are_alike(one: Result, other: Result, slack: float) -> bool:
    """No figure that both print would tell them apart, at four decimals or the claims' if more."""
    shared = [
        (value, other.metrics[name]) for name, value in one.metrics.items() if name in other.metrics
    ]
    return all(
        a == b or (a is not None and b is not None and abs(a - b) < slack) for a, b in shared
    )


def chance_of_luck(errors: Floats, allowed: Floats, draws: int = 20_000) -> float:
    """The share of made-up figures, each within a point of its claim, that some candidate fits."""
    made_up = np.random.default_rng(0).uniform(
        -NEIGHBOURHOOD, NEIGHBOURHOOD, (draws, errors.shape[1])
    )
    fitted = np.zeros(draws, bool)
    for error, limit in zip(errors, allowed, strict=True):
        fitted |= (np.abs(made_up - error) <= limit).all(axis=1)
    return float(fitted.mean())


def telling_figure(results: list[Result], claims: list[Claim]) -> dict[str, Any] | None:
    """An unclaimed figure on which the first result is farthest from the closest of the others."""
    if len(results) < 2:
        return None
    first, claimed = results[0], {claim.metric for claim in claims}
    overall = {
        name: [r.metrics.get(name) for r in results]
        for name in first.metrics
        if name not in claimed
    }
    shared = [name for name in first.metrics if all(name in r.metrics for r in results)]
    of_classes = {
        f"{name} of {label}": [r.per_class[label][name] for r in results]
        for name in shared[:1]
        for label in first.classes
    }
    best: tuple[float, str, list[Any]] | None = None
    for figures in (overall, of_classes):
        for name, values in figures.items():
            if None not in values:
                gaps = np.abs(np.array(values[1:]) - values[0])
                best = max(filter(None, [best, (gaps.min() + gaps.max() / 1000, name, values)]))
        if best and best[0] > 2e-3:  # papers print overall figures more often, so one will do
            break
    return best and {
        "metric": best[1],
        "values": {r.protocol: v for r, v in zip(results, best[2], strict=True)},
    }
