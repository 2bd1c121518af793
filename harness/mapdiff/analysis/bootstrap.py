"""Confidence intervals for any metric, by drawing the images again with replacement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mapdiff.analysis.evaluate import Result
from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.metrics.resample import Resampled
from mapdiff.protocols.protocol import Protocol

RESAMPLES = 1000
MOST_RESAMPLES = 100_000
_MOST_COUNTS = 1 << 26  # held at once: there is one for each resample and image


@dataclass(frozen=True, eq=False)
class Draws:
    """A value, and what it came to on each resample.

    A resample lacks some rare classes and has fewer distinct objects of the rest, which flatters
    its mean AP. So intervals are taken after shifting the resamples to centre on the value.
    """

    value: float
    resampled: Floats  # NaN where it is undefined
    is_difference: bool = False

    @staticmethod
    def mean(parts: Sequence["Draws"]) -> "Draws":
        """The mean of several values, resample by resample."""
        values, resampled = [part.value for part in parts], [part.resampled for part in parts]
        return Draws(float(np.mean(values)), np.mean(resampled, axis=0))

    @property
    def _centred(self) -> Floats:
        defined = self.resampled[~np.isnan(self.resampled)]
        if not len(defined):
            return np.array([self.value])
        # Where two models tie, they do so because none of the images that part them was drawn.
        is_tie = (np.abs(defined) < 1e-12) & self.is_difference
        shift = (self.value - defined.mean()) * len(defined) / max(np.count_nonzero(~is_tie), 1)
        return np.where(is_tie, 0.0, defined + shift)

    def interval(self, low: float = 0.0) -> tuple[float, float]:
        """The 95% interval, kept between `low` and 1. For a difference, `low` is -1."""
        start, end = np.clip(np.quantile(self._centred, [0.025, 0.975]), low, 1)
        return float(min(start, self.value)), float(max(end, self.value))

    def chance_above_zero(self) -> float:
        """The share of resamples above zero. One that is exactly zero counts half."""
        return float((1 + np.sign(self._centred).mean()) / 2)

    def __sub__(self, other: "Draws") -> "Draws":
        return Draws(self.value - other.value, self.resampled - other.resampled, is_difference=True)


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """One metric of one model: on the data as it is, and on each resample."""

    observed: Measurement
    resampled: Resampled

    @property
    def overall(self) -> Draws | None:
        """Over all classes, or None where the metric is undefined."""
        value = self.observed.value
        return None if value is None else Draws(value, self.resampled.value)

    def interval(self) -> tuple[float, float] | None:
        """Over all classes, or None where the metric is undefined or nothing was resampled."""
        return self.overall.interval() if self.overall and len(self.resampled.value) else None

    def of_class(self, label: int) -> Draws | None:
        """For one class, or None where the metric is undefined."""
        value = float(self.observed.by_class[label])
        return None if np.isnan(value) else Draws(value, self.resampled.by_class[:, label])


def _check_resampling(resamples: int, seed: int, fewest: int = 1) -> None:
    """Refuse a number of resamples or a seed that cannot be used."""
    if not isinstance(resamples, int | np.integer) or not fewest <= resamples <= MOST_RESAMPLES:
        limits = f"from {fewest} to {MOST_RESAMPLES:,}"
        raise InputError("usage", f"resamples is a whole number {limits}, not {resamples!r}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError("usage", f"seed is a whole number from 0 up, not {seed!r}.")


def bootstrap(
    evaluations: Sequence[Evaluation],
    protocol: Protocol,
    metrics: Sequence[Metric],
    resamples: int = RESAMPLES,
    seed: int = 0,
    images: Sequence[Flags] | None = None,
) -> list[dict[str, Bootstrapped]]:
    """Score several models on the same resamples of the images. Nothing is matched again.

    Args:
        evaluations: One for each model, all with the same ground truth.
        protocol: The rules to score by.
        metrics: What to measure.
        resamples: How often the images are drawn.
        seed: The seed of the draws. The same seed gives the same draws under every protocol.
        images: For each model, a flag for each of its images: whether to draw from it.

    Returns:
        For each model, its metrics by name.
    """
    _check_resampling(resamples, seed)
    wanted = [(protocol, metric) for metric in metrics]
    models = bootstrap_all(evaluations, wanted, resamples, seed, images)
    return [{m.name: own for m, own in zip(metrics, model, strict=True)} for model in models]


def bootstrap_all(
    evaluations: Sequence[Evaluation],
    wanted: Sequence[tuple[Protocol, Metric]],
    resamples: int,
    seed: int,
    images: Sequence[Flags] | None = None,
) -> list[list[Bootstrapped]]:
    """As `bootstrap`, for metrics under several protocols: for each model, one for each wanted."""
    _check_resampling(resamples, seed, fewest=0)
    kept = [None] * len(evaluations) if images is None else images
    slots, pool_size = _shared_slots(evaluations, kept)
    if pool_size < 2:
        resamples = 0  # every draw would be the data set itself, and look like certainty
    batch = max(1, _MOST_COUNTS // max(1, *map(len, slots)))
    batches: list[list[list[Resampled]]] = [[] for _ in evaluations]
    for copies in _draw_copies(pool_size, resamples, seed, batch):
        for evaluation, keep, own, done in zip(evaluations, kept, slots, batches, strict=True):
            done.append(evaluation.resample(wanted, copies.take(own, axis=1), keep))
    models = []
    for evaluation, keep, done in zip(evaluations, kept, batches, strict=True):
        observed = [evaluation.measure(protocol, metric, keep) for protocol, metric in wanted]
        models.append(
            [_joined(own, [batch[i] for batch in done]) for i, own in enumerate(observed)]
        )
    return models


def _joined(observed: Measurement, batches: Sequence[Resampled]) -> Bootstrapped:
    no_rows = np.zeros((0, len(observed.by_class)))
    values = np.concatenate([np.zeros(0), *(batch.value for batch in batches)])
    by_class = np.concatenate([no_rows, *(batch.by_class for batch in batches)])
    return Bootstrapped(observed, Resampled(values, by_class))


def _shared_slots(
    evaluations: Sequence[Evaluation], kept: Sequence[Flags | None]
) -> tuple[list[Ints], int]:
    """Each model's images as places in one pool to draw from, and the size of that pool.

    Images pair up by name, since detections can add background images to a data set. An image that
    is not kept gets -1.
    """
    pool: dict[object, int] = {}
    slots = []
    for evaluation, keep in zip(evaluations, kept, strict=True):
        names = evaluation.data.images.names
        keys = names if len(set(names)) == len(names) else range(len(names))
        rows = np.arange(len(names)) if keep is None else np.flatnonzero(keep)
        own = np.full(len(names), -1)
        own[rows] = [pool.setdefault(keys[row], len(pool)) for row in rows.tolist()]
        slots.append(own)
    return slots, len(pool)


def _draw_copies(pool_size: int, resamples: int, seed: int, batch: int) -> Iterator[Ints]:
    """How often each resample draws each slot. A further column, for slot -1, is always 0."""
    rng = np.random.default_rng(seed)
    for start in range(0, resamples, batch):
        copies = np.zeros((min(batch, resamples - start), pool_size + 1), np.uint8)
        for row in copies:
            drawn = rng.integers(max(pool_size, 1), size=pool_size)
            row[:] = np.bincount(drawn, minlength=len(row))
        yield copies


def with_intervals(
    evaluation: Evaluation,
    results: Sequence[Result],
    resamples: int,
    seed: int,
    images: Flags | None = None,
) -> list[Result]:
    """The results, each with the 95% interval of its headline metric where that is defined."""
    _check_resampling(resamples, seed)
    wanted = [(result.conventions, headline_of(result.conventions)) for result in results]
    kept = None if images is None else [images]
    (headlines,) = bootstrap_all([evaluation], wanted, resamples, seed, kept)
    return [
        replace(result, interval=headline.interval())
        for result, headline in zip(results, headlines, strict=True)
    ]
