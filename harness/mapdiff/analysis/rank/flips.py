"""Pairs of models whose order depends on the protocol, and the convention that decides it."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from mapdiff.analysis.explain.mixtures import Shares, shares_of
from mapdiff.analysis.rank.leaderboard import Flip, Ranking
from mapdiff.analysis.rank.ordering import Criterion, Runs

_LEAST_LEAD = 1e-12  # anything less is rounding


def flips_among(
    runs: Runs, criteria: Sequence[Criterion], rankings: Sequence[Ranking]
) -> list[Flip]:
    """Each pair's flips in the first metric, from the first protocol that separates the two."""
    merits = {
        criterion: {place.name: criterion.sign * place.value for place in ranking.models}
        for criterion, ranking in zip(criteria, rankings, strict=True)
        if criterion.asked_as == criteria[0].asked_as
    }

    @cache
    def shares(model: str, start: Criterion, end: Criterion) -> list[Shares]:
        metrics = (start.metric, end.metric) if start.asked_as else None
        return [
            shares_of(run, start.named.protocol, end.named.protocol, metrics) for run in runs[model]
        ]

    def cause_of(
        ahead: str, behind: str, start: Criterion, end: Criterion
    ) -> tuple[str, tuple[str, ...]]:
        if start.sign != end.sign:  # a miss rate on one side and AP on the other
            return "metric", ("headline",)
        own, other = shares(ahead, start, end), shares(behind, start, end)
        gains = {
            cause: start.sign * (_mean_share(own, cause) - _mean_share(other, cause))
            for cause in own[0].overall
        }
        cause = min(gains, key=gains.__getitem__)
        return cause, own[0].players[cause]

    flips = []
    for pair in combinations(merits[criteria[0]], 2):
        leads = {
            criterion: merit[pair[0]] - merit[pair[1]]
            for criterion, merit in merits.items()
            if pair[0] in merit and pair[1] in merit
        }
        decided = [criterion for criterion, lead in leads.items() if abs(lead) > _LEAST_LEAD]
        for end in decided[1:]:
            start = decided[0]
            if (leads[start] > 0) == (leads[end] > 0):
                continue
            ahead, behind = pair if leads[start] > 0 else pair[::-1]
            protocols = start.named.name, end.named.name
            both_leads = abs(leads[start]), -abs(leads[end])
            cause, conventions = cause_of(ahead, behind, start, end)
            flips.append(Flip((ahead, behind), protocols, both_leads, cause, conventions))
    return flips


def _mean_share(runs: Sequence[Shares], cause: str) -> float:
    return float(np.mean([run.overall.get(cause, 0.0) for run in runs]))
