"""Absolute limits on metrics: `--min` and `--max`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from mapdiff.analysis.check.moves import NOISE
from mapdiff.analysis.named_metrics import (
    Figures,
    figure_texts,
    metric_name,
    metric_under,
    read_figure,
)
from mapdiff.analysis.slices import Slice
from mapdiff.data.lookup import locate_classes, refuse_unknown
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import metrics_of
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.protocols import Named

Bound = Literal["min", "max"]


class Limit(NamedTuple):
    """A limit as it was asked for."""

    bound: Bound
    metric: str
    label: str | None  # the class, or None for the value over all classes
    limit: float


@dataclass(frozen=True)
class Held:
    """One value beside its limit. An undefined value fails."""

    protocol: str
    metric: str
    label: str | None  # the class
    slice: str | None
    bound: Bound
    limit: float
    value: float | None

    @property
    def fails(self) -> bool:
        """Whether the value is past the limit."""
        if self.value is None:
            return True
        past = self.limit - self.value if self.bound == "min" else self.value - self.limit
        return past > NOISE

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        values = {"class" if name == "label" else name: v for name, v in vars(self).items()}
        return values | {"fails": self.fails}


def read_limits(
    minimum: Figures | None, maximum: Figures | None, threshold: float | None = None
) -> list[Limit]:
    """From `R@0.25=0.9`, `AP=52%` or, for one class, `AP50 of car=0.8`."""
    bounds: dict[Bound, Figures | None] = {"min": minimum, "max": maximum}
    return [
        _read_limit(bound, text, threshold)
        for bound, figures in bounds.items()
        for text in figure_texts(figures or ())
    ]


def _read_limit(bound: Bound, text: str, threshold: float | None) -> Limit:
    name, _, number = text.rpartition("=")
    figure = read_figure(number)
    if not name or not figure:
        raise InputError(
            "usage",
            f"--{bound} {text!r} is not a metric and a number up to 100%, like AP=0.5, R@0.25=90%"
            " or 'AP50 of car=0.8'.",
        )
    metric, _, label = name.partition(" of ")
    return Limit(bound, metric_name(metric, threshold), label.strip() or None, figure.value)


def hold_to(
    limit: Limit,
    evaluation: Evaluation,
    rows: Sequence[Named],
    slices: Sequence[Slice],
    under_each: bool,
) -> Iterator[Held]:
    """Hold the whole and each slice to a limit, under the first protocol with its metric, or each."""
    label = None
    if limit.label is not None:
        classes = evaluation.data.classes
        places = locate_classes(classes, [limit.label])
        refuse_unknown("class", [limit.label], places, classes)
        label = int(places[0])

    def value_of(measurement: Measurement) -> float | None:
        if label is None:
            return measurement.value
        return None if np.isnan(measurement.by_class[label]) else float(measurement.by_class[label])

    having = _having_metric(rows, limit.metric)
    if not under_each:  # `coco` can compute P, but the P that users have seen is Ultralytics'
        having = [next((pair for pair in having if _is_reported(*pair)), having[0])]
    for named, metric in having:
        for part in [None, *slices]:
            images = part.keep if part else None
            value = value_of(evaluation.measure(named.protocol, metric, images))
            if part is None or value is not None:  # a slice need not have every class or size
                where = (limit.label, part.name if part else None)
                yield Held(named.name, metric.name, *where, limit.bound, limit.limit, value)


def _is_reported(named: Named, metric: Metric) -> bool:
    return any(reported.name == metric.name for reported in metrics_of(named.protocol))


def _having_metric(rows: Sequence[Named], name: str) -> list[tuple[Named, Metric]]:
    having, errors = [], []
    for named in rows:
        try:
            having.append((named, metric_under(named, name)))
        except InputError as error:
            errors.append(error)
    if not having:
        raise errors[0]
    return having
