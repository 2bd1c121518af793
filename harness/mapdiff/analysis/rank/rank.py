"""A leaderboard under each protocol, with how firm each place is."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.bootstrap import RESAMPLES, Draws, mean_of_rows, resample
from mapdiff.analysis.explain.mixtures import Shares, shares_of
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Named, Spec, resolve_all
from mapdiff.protocols.presets import TEN
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import signature
from mapdiff.transitional import ap_by_threshold, by_class, headline, headline_value

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Place:
    name: str
    value: float
    interval: tuple[float, float]
    leads_next: float | None  # the chance that it is really ahead of the next
    lead_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Ranking:
    protocol: str
    signature: str
    metric: str
    models: list[Place]  # best first


@dataclass(frozen=True)
class Flip:
    """The first model leads under the first protocol, and the second under the second."""

    models: tuple[str, str]
    protocols: tuple[str, str]
    leads: tuple[float, float]  # the first model's, under each
    cause: str
    conventions: tuple[str, ...]


@dataclass(frozen=True)
class Breakdown:
    """The first model's lead over the second, part by part."""

    models: tuple[str, str]
    protocol: str
    by_class: dict[str, float]
    by_size: dict[str, float]
    by_iou: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Shown):
    rankings: list[Ranking]
    flips: list[Flip]
    breakdown: Breakdown | None
    resamples: int
    seed: int
    findings: list[Finding]

    views = Views(document="leaderboard.leaderboard_document", plot="plots.plot_leaderboard")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"findings": [finding.to_dict() for finding in self.findings]}

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each protocol and model."""
        import pandas as pd

        rows = [
            (ranking.protocol, model.name, place, model.value, *model.interval, model.leads_next)
            for ranking in self.rankings
            for place, model in enumerate(ranking.models, 1)
        ]
        columns = ["protocol", "model", "place", "value", "low", "high", "leads_next"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


def rank(
    models: Mapping[str, Dataset],
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Leaderboard:
    """Rank models, each loaded with the same ground truth, by each protocol's headline metric."""
    if len(models) < 2 or resamples < 1:
        raise InputError("usage", "Ranking takes two models or more, and at least one resample.")
    (first_name, first), *_ = models.items()
    for name, data in models.items():
        if data.geometry != first.geometry:
            raise InputError(
                "geometry", f"{first_name} and {name} hold different geometries. Give --geometry."
            )
        if not np.array_equal(data.objects.boxes.values, first.objects.boxes.values):
            raise InputError(
                "split", f"{first_name} and {name} are not scored on the same objects."
            )
    evaluations = {name: Evaluation(data) for name, data in models.items()}
    rows = resolve_all(protocols, first.geometry)
    rankings = [ranking_under(evaluations, named, resamples, seed) for named in rows]
    breakdown = breakdown_of(evaluations, rows[0], rankings[0]) if len(models) == 2 else None
    findings = [f for data in models.values() for f in data.findings]
    findings += [finding for named in rows for finding in named.findings]
    flips = list(flips_among(evaluations, rows, rankings))
    return Leaderboard(rankings, flips, breakdown, resamples, seed, list(dict.fromkeys(findings)))


def ranking_under(
    evaluations: dict[str, Evaluation], named: Named, resamples: int, seed: int
) -> Ranking:
    protocol = replace(named.protocol, extras=())
    metric, draws = headline(protocol), {}
    resampled = resample(list(evaluations.values()), protocol, resamples, seed)
    for (name, evaluation), values in zip(evaluations.items(), resampled, strict=True):
        if (value := headline_value(evaluation, protocol)) is None:
            raise InputError(
                "undefined", f"{metric} is undefined under {named.name}: no object counts."
            )
        draws[name] = Draws(value, mean_of_rows(values))
    order = sorted(draws, key=lambda name: -draws[name].value)
    places = []
    for name, follower in zip(order, [*order[1:], None], strict=True):
        lead = None if follower is None else draws[name] - draws[follower]
        chance, interval = (lead.chance_above_zero(), lead.interval(-1)) if lead else (None, None)
        places.append(Place(name, draws[name].value, draws[name].interval(), chance, interval))
    return Ranking(named.name, signature(named.protocol), metric, places)


def flips_among(
    evaluations: dict[str, Evaluation], rows: list[Named], rankings: list[Ranking]
) -> Iterator[Flip]:
    """Each pair's flips, from the first protocol that separates it. The cause moves the lead most."""

    @cache
    def shares(model: str, start: int, end: int) -> Shares:
        return shares_of(evaluations[model], rows[start].protocol, rows[end].protocol, None)

    values = [{place.name: place.value for place in ranking.models} for ranking in rankings]
    for pair in combinations(values[0], 2):
        start = next((i for i, v in enumerate(values) if v[pair[0]] != v[pair[1]]), 0)
        ahead, behind = sorted(pair, key=lambda name: -values[start][name])
        leads = [value[ahead] - value[behind] for value in values]
        for end in (index for index, lead in enumerate(leads) if lead < 0):
            gains, losses = shares(ahead, start, end), shares(behind, start, end)
            cause = min(gains.overall, key=lambda name: gains.overall[name] - losses.overall[name])
            protocols = rows[start].name, rows[end].name
            yield Flip(
                (ahead, behind), protocols, (leads[start], leads[end]), cause, gains.players[cause]
            )


def breakdown_of(evaluations: dict[str, Evaluation], named: Named, ranking: Ranking) -> Breakdown:
    names = ranking.models[0].name, ranking.models[1].name
    first, second = (parts_of(evaluations[name], named.protocol) for name in names)
    leads = [
        {
            key: float(mine[key] - theirs[key])
            for key in mine
            if not np.isnan(mine[key] - theirs.get(key, np.nan))
        }
        for mine, theirs in zip(first, second, strict=True)
    ]
    return Breakdown(
        names, named.name, dict(sorted(leads[0].items(), key=lambda i: -i[1])), leads[1], leads[2]
    )


def parts_of(evaluation: Evaluation, protocol: Protocol) -> list[dict[str, Any]]:
    values = by_class(evaluation, replace(protocol, extras=("sizes",)))
    sweep = protocol if len(protocol.iou) > 1 else replace(protocol, iou=TEN)
    return [
        dict(zip(evaluation.data.classes, values[headline(protocol)], strict=True)),
        {size: mean_of_rows(values[f"AP{size[0]}"]) for size in ("small", "medium", "large")},
        dict(
            zip(map(str, sweep.iou), mean_of_rows(ap_by_threshold(evaluation, sweep)), strict=True)
        ),
    ]
