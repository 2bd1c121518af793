"""How much a metric owes to the choice of images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mapdiff.analysis.evaluate import Result
from mapdiff.data.arrays import Floats, Ints
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.backends import find_backend
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.resample import Resampler
from mapdiff.parallel import run_all
from mapdiff.progress import track
from mapdiff.protocols.protocol import Protocol
from mapdiff.transitional import by_threshold

RESAMPLES = 1000
BATCH = 20


@dataclass(frozen=True, eq=False)
class Draws:
    """A value, and what it came to on each resample, less the resamples' bias.

    A resample lacks some rare classes and has fewer distinct objects of the rest, which flatters
    its mean AP. So the draws are shifted to centre on the value itself.
    """

    value: float
    resampled: Floats  # NaN where it is undefined

    @property
    def centred(self) -> Floats:
        drawn = self.resampled[~np.isnan(self.resampled)]
        return drawn - drawn.mean() + self.value if len(drawn) else np.array([self.value])

    def interval(self, low: float = 0.0) -> tuple[float, float]:
        """95%, within what the value can be."""
        ends = np.clip(np.quantile(self.centred, [0.025, 0.975]), low, 1)
        return float(min(ends[0], self.value)), float(max(ends[1], self.value))

    def chance_above_zero(self) -> float:
        return float((1 + np.sign(self.centred).mean()) / 2)

    def __sub__(self, other: "Draws") -> "Draws":
        return Draws(self.value - other.value, self.resampled - other.resampled)


def mean_of_rows(values: Floats) -> Floats:
    """Over the defined values of each row, or NaN."""
    defined = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(defined, defined, np.nan)


def resample(
    evaluations: Sequence[Evaluation], protocol: Protocol, resamples: int, seed: int
) -> list[Floats]:
    """For each data set, each class's headline AP on each resample. All share the draws of images."""
    names = dict.fromkeys(key for evaluation in evaluations for key in image_keys(evaluation))
    slot = {key: index for index, key in enumerate(names)}
    slots = [
        np.array([slot[key] for key in image_keys(evaluation)], int) for evaluation in evaluations
    ]
    resamplers = [
        Resampler(evaluation.matches(protocol), headline_of(protocol).subset)
        for evaluation in evaluations
    ]
    backend, rng = find_backend(protocol.backend), np.random.default_rng(seed)

    def score(copies: Ints) -> list[Floats]:
        curves = [each.curves(copies[own]) for each, own in zip(resamplers, slots, strict=True)]
        return [by_threshold(backend(c, protocol.tail), c, protocol).mean(axis=0) for c in curves]

    rows = []
    for start in track(range(0, resamples, BATCH), "Resampling"):
        drawn = rng.integers(max(len(slot), 1), size=(min(BATCH, resamples - start), len(slot)))
        tasks = [partial(score, np.bincount(images, minlength=len(slot))) for images in drawn]
        rows += run_all(tasks, evaluations[0].workers)
    return [np.array(column) for column in zip(*rows, strict=True)]


def image_keys(evaluation: Evaluation) -> Sequence[object]:
    """Images pair up by name, since detections can add background images to a data set."""
    names = evaluation.data.images.names
    return names if len(set(names)) == len(names) else range(len(names))


def with_interval(evaluation: Evaluation, result: Result, resamples: int, seed: int) -> Result:
    if (value := result.metrics[result.headline]) is None:
        return result
    (resampled,) = resample([evaluation], result.conventions, resamples, seed)
    return replace(result, interval=Draws(value, mean_of_rows(resampled)).interval())
