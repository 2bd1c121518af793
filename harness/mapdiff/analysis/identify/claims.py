"""Published figures, with the precision that they were printed with."""

from typing import NamedTuple

from mapdiff.analysis.named_metrics import (
    ANY_HEADLINE,
    Figures,
    figure_texts,
    metric_name,
    read_figure,
)
from mapdiff.data.messages import InputError
from mapdiff.metrics.names import metric_called

_LEAST_SLACK = 1e-6  # tools that compute in float32 print more digits than they have


class Claim(NamedTuple):
    """One published figure."""

    metric: str  # in mapdiff's spelling
    value: float  # as a fraction
    slack: float  # half a unit of the last digit
    text: str  # for messages, with the number as it was written


def read_claims(claims: Figures, threshold: float | None = None) -> list[Claim]:
    """From {"AP50": "0.946"} or ["AP50=94.6%"]. Text keeps trailing zeros, which a float loses."""
    read = [read_claim(text, threshold) for text in figure_texts(claims)]
    if not read or len({claim.metric for claim in read}) < len(read):
        raise InputError("claim", "Give one claim for each metric, such as AP50=0.946.")
    return read


def read_claim(text: str, threshold: float | None = None) -> Claim:
    """With a score threshold, P, R and F1 are those at that score."""
    name, _, number = text.rpartition("=")
    figure = read_figure(number)
    if not name or not figure:
        raise InputError(
            "claim",
            f"The claim {text!r} is not a metric and a number up to 100%, like AP50=0.946, AP=64.4%"
            " or, if the paper does not say which, mAP=0.946.",
        )
    try:
        name = metric_name(name, threshold)
    except InputError as error:
        raise InputError("claim", f"The claim {text!r} cannot be used. {error}") from None
    metric = name if name == ANY_HEADLINE else str(metric_called(name))
    return Claim(
        metric, figure.value, max(figure.slack, _LEAST_SLACK), f"{metric}={number.strip()}"
    )
