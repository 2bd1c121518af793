"""Published figures, with the precision that they were printed with."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from mapdiff.data.messages import InputError
from mapdiff.metrics.names import metric_called

ANY_HEADLINE = "mAP"


class Claim(NamedTuple):
    metric: str
    value: float
    slack: float  # half a unit of the last digit
    text: str


def read_claims(claims: Mapping[str, str | float] | Iterable[str] | str) -> list[Claim]:
    """From {"AP50": "0.946"} or ["AP50=94.6%"]. Text keeps trailing zeros, which a float loses."""
    if isinstance(claims, Mapping):
        claims = [f"{metric}={value}" for metric, value in claims.items()]
    read = [read_claim(text) for text in ([claims] if isinstance(claims, str) else claims)]
    if not read or len({claim.metric for claim in read}) < len(read):
        raise InputError("claim", "Give one claim for each metric, such as AP50=0.946.")
    return read


def read_claim(text: str) -> Claim:
    name, _, figure = text.rpartition("=")
    metric = ANY_HEADLINE if name.strip().lower() == "map" else metric_called(name)
    number = re.fullmatch(r"\s*(\d{0,3}[.,]?\d{1,20})\s*(%?)\s*", figure)
    if not metric or not number:
        example = "AP50=0.946, AP=64.4% or, if the paper does not say which, mAP=0.946"
        raise InputError(
            "claim", f"The claim {text!r} is not a metric and a number, like {example}."
        )
    value = Decimal(number[1].replace(",", "."))
    if number[2] or value > 1:
        value = value.scaleb(-2)
    if value > 1:
        raise InputError("claim", f"The claim {text!r} is above 100%.")
    slack = 10.0 ** int(value.as_tuple().exponent) / 2
    return Claim(metric, float(value), max(slack, 1e-12), f"{metric}={figure.strip()}")
