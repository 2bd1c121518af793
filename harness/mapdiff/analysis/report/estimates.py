"""The headline metric with its 95% interval: overall, by class and by slice."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.bootstrap import Draws, bootstrap
from mapdiff.analysis.errors.scored import Scored
from mapdiff.analysis.slices import Slice
from mapdiff.data.arrays import Floats
from mapdiff.metrics.catalogue import headline_of

_MOST_RESAMPLED_SLICES = 50


class Estimates(NamedTuple):
    """Values and the ends of their intervals. NaN stands for one that is undefined or not taken."""

    value: Floats
    low: Floats
    high: Floats


class ModelDraws(NamedTuple):
    """One model's headline metric on the resamples. It is None where the metric is undefined."""

    overall: Draws | None
    by_class: dict[str, Draws | None]
    by_slice: dict[str, Draws | None]


def estimates_of(draws: Iterable[Draws | None], least: float = 0.0) -> Estimates:
    """`least` is the lowest that the value can be: -1 for a difference."""
    rows = []
    for own in draws:
        if own is None:
            rows.append((np.nan, np.nan, np.nan))
        elif len(own.resampled):
            rows.append((own.value, *own.interval(least)))
        else:
            rows.append((own.value, np.nan, np.nan))
    return Estimates(*np.reshape(rows, (-1, 3)).T)


def draw_models(
    models: Sequence[Scored], slices: Sequence[Sequence[Slice]], resamples: int
) -> list[ModelDraws]:
    """Resample the same images for all the models, as `rank` does. Each has its list of slices."""
    protocol = models[0].named.protocol
    metric, evaluations = headline_of(protocol), [model.evaluation for model in models]
    drawn = []
    for model, metrics in zip(
        models, bootstrap(evaluations, protocol, [metric], resamples), strict=True
    ):
        own = metrics[metric.name]
        by_class = {name: own.of_class(label) for label, name in enumerate(model.classes)}
        drawn.append(ModelDraws(own.overall, by_class, {}))

    images_by_name = [{part.name: part.keep for part in own} for own in slices]
    for name in images_by_name[-1]:
        images = [
            own.get(name, np.zeros(len(model.data.images), bool))
            for own, model in zip(images_by_name, models, strict=True)
        ]
        if len(slices[-1]) <= _MOST_RESAMPLED_SLICES:
            on_slice = bootstrap(evaluations, protocol, [metric], resamples, images=images)
            draws = [metrics[metric.name].overall for metrics in on_slice]
        else:
            values = [
                evaluation.measure(protocol, metric, keep).value
                for evaluation, keep in zip(evaluations, images, strict=True)
            ]
            draws = [None if value is None else Draws(value, np.zeros(0)) for value in values]
        for model_draws, slice_draws in zip(drawn, draws, strict=True):
            model_draws.by_slice[name] = slice_draws
    return drawn
