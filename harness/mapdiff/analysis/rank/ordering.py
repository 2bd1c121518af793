"""From models' runs to their order by each metric, with how firm each place is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.bootstrap import Draws, bootstrap_all
from mapdiff.analysis.rank.leaderboard import Place, Ranking
from mapdiff.data.arrays import Flags
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import find_metric, headline_of, metrics_at_score
from mapdiff.metrics.metric import Metric
from mapdiff.protocols import Named
from mapdiff.protocols.signature import signature

Runs = Mapping[str, Sequence[Evaluation]]  # by model
Scores = dict[str, list[Draws]]  # one criterion's value in each run, for the models that have one


class Criterion(NamedTuple):
    """What models are ranked by: one metric under one protocol."""

    named: Named
    metric: Metric
    asked_as: str  # the user's name for the metric, or "" for the protocol's headline

    @property
    def sign(self) -> int:
        """What a difference is multiplied by, so that it is positive for the better model."""
        return 1 if self.metric.higher_is_better else -1


def criteria_of(
    protocols: Sequence[Named], metrics: str | Iterable[str] | None, threshold: float | None
) -> list[Criterion]:
    """Each metric under each protocol that has it. Without metrics, each protocol's headline.

    Raises:
        InputError: No protocol has one of the metrics, or one that was asked for has none of them.
    """
    listed = [metrics] if isinstance(metrics, str) else metrics or ()
    texts = [text.strip() for item in listed for text in str(item).split(",")]
    criteria: list[Criterion] = []
    unmet = dict.fromkeys(
        texts, ""
    )  # the metrics that no protocol has so far, with the first reason
    for named in protocols:
        found = {} if texts else {"": headline_of(named.protocol)}
        reasons = {}
        for text in texts:
            try:
                found[text] = find_metric(named.protocol, text)
            except InputError as error:
                reasons[text] = f"Under {named.name}: {error.message}"
        unmet = {text: first or reasons[text] for text, first in unmet.items() if text in reasons}
        if not found and not named.optional:
            raise InputError("metric", reasons[texts[0]])
        if found and threshold is not None:
            found |= {metric.name: metric for metric in metrics_at_score(named.protocol, threshold)}
        distinct = {metric.name: Criterion(named, metric, text) for text, metric in found.items()}
        criteria += distinct.values()
    if unmet:
        raise InputError("metric", next(iter(unmet.values())))
    return criteria


def score_runs(
    runs: Runs,
    criteria: Sequence[Criterion],
    resamples: int,
    seed: int,
    images: Sequence[Flags] | None = None,
) -> list[Scores]:
    """For each criterion, the models' scores on shared resamples.

    Args:
        runs: Each model's runs.
        criteria: What to measure.
        resamples: How often the images are drawn. With 0, only the values are measured.
        seed: The seed of those draws.
        images: For each run of each model in turn, the images to score, if not all.
    """
    evaluations = [run for own in runs.values() for run in own]
    owners = [name for name, own in runs.items() for _ in own]
    wanted = [(criterion.named.protocol, criterion.metric) for criterion in criteria]
    by_run = bootstrap_all(evaluations, wanted, resamples, seed, images)
    all_scores = []
    for measured in zip(*by_run, strict=True):
        scores: Scores = {name: [] for name in runs}
        for name, run in zip(owners, measured, strict=True):
            if run.overall is not None:
                scores[name].append(run.overall)
        all_scores.append({n: own for n, own in scores.items() if len(own) == len(runs[n])})
    return all_scores


def rankings_of(
    criteria: Sequence[Criterion], scores: Sequence[Scores], seed: int
) -> list[Ranking]:
    """A ranking for each criterion. Models with equal values stay in the order given."""
    return [_ranking(criterion, own, seed) for criterion, own in zip(criteria, scores, strict=True)]


def require_values(rankings: Sequence[Ranking]) -> None:
    """Refuse rankings of which none has a model."""
    if not any(ranking.models for ranking in rankings):
        first = rankings[0]
        message = f"{first.metric} is undefined under {first.protocol}: no object counts."
        raise InputError("undefined", message)


def _ranking(criterion: Criterion, scores: Scores, seed: int) -> Ranking:
    rng = np.random.default_rng([seed, 1])  # not the stream that drew the images
    draws = {name: _over_runs(runs, rng) for name, runs in scores.items()}
    order = sorted(draws, key=lambda name: -criterion.sign * draws[name].value)
    places = []
    for position, name in enumerate(order):
        own, values = draws[name], [run.value for run in scores[name]]
        interval = chance = lead_interval = None
        if len(own.resampled):
            interval = own.interval()
        if len(own.resampled) and name != order[-1]:
            follower = draws[order[position + 1]]
            lead = own - follower if criterion.metric.higher_is_better else follower - own
            chance, lead_interval = lead.chance_above_zero(), lead.interval(low=-1)
        sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
        places.append(Place(name, own.value, interval, chance, lead_interval, values, sd))
    named, metric = criterion.named, criterion.metric
    return Ranking(
        protocol=named.name,
        signature=signature(named.protocol),
        citation=named.citation,
        metric=metric.name,
        higher_is_better=metric.higher_is_better,
        models=places,
    )


def _over_runs(runs: Sequence[Draws], rng: np.random.Generator) -> Draws:
    """The mean of a model's runs. Each resample draws the runs afresh too, with replacement.

    Otherwise a lead that is within the luck of training would pass for certain.
    """
    resampled = np.array([run.resampled for run in runs])
    drawn = np.take_along_axis(resampled, rng.integers(len(runs), size=resampled.shape), axis=0)
    return Draws(float(np.mean([run.value for run in runs])), drawn.mean(axis=0))
