"""Metrics and figures as a user writes them: `mAP@0.5`, `R`, `94.6%`."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.data.nearest import nearest_names
from mapdiff.metrics.catalogue import find_metric, headline_of, metrics_at_score
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.names import read_name
from mapdiff.protocols import Named
from mapdiff.protocols.protocol import Protocol

ANY_HEADLINE = "mAP"
Figures = Mapping[str, str | float] | Iterable[str] | str

_USUAL_NAMES = "mAP AP AP50 AP75 APs APm APl AR100 P R MR JI oLRP R@0.25 F1@0.25 AP/hard".split()


class Figure(NamedTuple):
    """A number as it was printed, as a fraction."""

    value: float
    slack: float  # half a unit of its last digit


def figure_texts(figures: Figures) -> list[str]:
    """`NAME=NUMBER` for each, from one such text, a list of them, or a mapping."""
    if isinstance(figures, Mapping):
        return [f"{name}={_as_written(value)}" for name, value in figures.items()]
    if isinstance(figures, str) or not isinstance(figures, Iterable):
        return [str(figures)]
    return [str(text) for text in figures]


def _as_written(value: object) -> str:
    """Formatting would widen NumPy's float32 0.398 to 0.39800000190734863."""
    return str(value) if isinstance(value, np.floating) else f"{value}"


def read_figure(text: str) -> Figure | None:
    """None unless it is from 0 to 100%. A number above 1 is a percentage, with or without the sign."""
    number = re.fullmatch(r"\s*(\d{0,3}[.,]?\d{1,20}(?:e-\d\d?)?)\s*(%?)\s*", text)
    if not number:
        return None
    value = Decimal(number[1].replace(",", "."))
    if number[2] or value > 1:
        value = value.scaleb(-2)
    if value > 1:
        return None
    return Figure(float(value), max(10.0 ** int(value.as_tuple().exponent) / 2, 1e-12))


def metric_name(text: str, threshold: float | None = None) -> str:
    """The name to look a metric up by. With a score threshold, P, R and F1 are those at that score.

    Raises:
        InputError: No metric is called so. The message has the nearest names.
    """
    text = str(text).strip()
    if threshold is not None:
        metrics_at_score(Protocol(), threshold)  # refuses what is no score
    if text.lower() == ANY_HEADLINE.lower():
        return ANY_HEADLINE
    at_score = None if threshold is None else read_name(f"{text}@{float(threshold)!r}")
    if at_score and at_score.score is not None:
        return str(at_score)
    if read_name(text) is None:
        hint = nearest_names(text, _USUAL_NAMES)
        if text.lower() == "f1":
            hint = "It needs a score, as in F1@0.25."
        raise InputError("metric", f"No metric is called {text!r}. {hint}")
    return text


def metric_under(named: Named, name: str) -> Metric:
    """The metric that a result of `metric_name` stands for under one protocol.

    Raises:
        InputError: The protocol cannot give it.
    """
    if name == ANY_HEADLINE:
        return headline_of(named.protocol)
    try:
        return find_metric(named.protocol, name)
    except InputError as error:
        message = error.message.replace("This protocol", named.name)
        message = message.replace("It needs the override ", f"Try {named.name},")
        raise InputError(error.code, message) from None
