"""A cause of a gap, with what shows it at work: a sentence, classes and detections."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mapdiff.analysis.explain.flips import Flips, flips_between
from mapdiff.analysis.explain.mixtures import METRIC, Mixtures, Shares
from mapdiff.analysis.explain.reasons import NO_EFFECT, reason
from mapdiff.analysis.measurer import Measurer
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import convention as causes
from mapdiff.protocols.signature import spell

_MOST_CLASSES = 5
_MOST_FLIPS_LISTED = 100
_MOST_CONVENTIONS_NAMED = 2
# These leave each detection's verdict at a given threshold as it is.
_WITHOUT_FLIPS = (METRIC, causes.THRESHOLDS, causes.CLASS_MEAN, causes.INTEGRATION, causes.TAIL)


@dataclass(frozen=True, eq=False)
class Cause:
    """One part of a gap.

    Attributes:
        name: The group of conventions, such as "matching rule".
        delta: Its share of the gap, as a fraction.
        sentence: What the data has, and what each side does with it.
        conventions: Each one's value on either side.
        classes: Those that it moves most, by the change in their own value.
        flips: The detections whose verdict it changes, if it acts on verdicts.
    """

    name: str
    delta: float
    sentence: str
    conventions: dict[str, tuple[str, str]]
    classes: dict[str, float]
    flips: Flips | None

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        names = ("name", "delta", "sentence", "conventions", "classes")
        values = {name: getattr(self, name) for name in names}
        if self.flips is not None:
            values["flipped"] = len(self.flips)
            values["detections"] = self.flips.records(_MOST_FLIPS_LISTED)
        return values


def describe_causes(evaluation: Evaluation, shares: Shares, names: tuple[str, str]) -> list[Cause]:
    """The causes of a gap between the sides with these names, the largest first.

    A change of metric or of thresholds goes before the rest, as it changes what is asked.
    """
    measurer = Measurer(evaluation)
    described = [_describe(measurer, shares, cause, names) for cause in shares.players]
    return sorted(
        described, key=lambda c: (c.name != METRIC, c.name != causes.THRESHOLDS, -abs(c.delta))
    )


def _describe(measurer: Measurer, shares: Shares, cause: str, names: tuple[str, str]) -> Cause:
    evaluation, sides, conventions = measurer.evaluation, shares.mixtures, shares.players[cause]
    moved = shares.by_class[cause]
    most_moved = np.argsort(-np.abs(moved), kind="stable")[:_MOST_CLASSES]
    sentence, flips = NO_EFFECT, None
    if shares.overall[cause] or moved.any():
        if cause not in _WITHOUT_FLIPS:
            flips = _flips(measurer, sides, conventions)
        acting = _weightiest(measurer, sides, conventions)
        sentence = reason(evaluation, sides, names, acting, flips)
    if cause == METRIC:
        sentence += " The other causes are in AP; --metric gives both sides one metric."
    return Cause(
        name=cause,
        delta=shares.overall[cause],
        sentence=sentence,
        conventions={
            name: (spell(sides.start.protocol, name), spell(sides.end.protocol, name))
            for name in conventions
        },
        classes={evaluation.data.classes[c]: float(moved[c]) for c in most_moved if moved[c]},
        flips=flips,
    )


def _flips(measurer: Measurer, sides: Mixtures, conventions: tuple[str, ...]) -> Flips:
    """With the conventions switched first, or if that changes no verdict, switched last."""

    def between(before: tuple[str, ...], after: tuple[str, ...]) -> Flips:
        old, new = (
            measurer.task(rules.protocol, [rules.metric])
            for rules in map(sides.with_switched, (before, after))
        )
        metrics = (old.metrics[0], new.metrics[0])
        return flips_between(measurer.evaluation, old.protocol, new.protocol, metrics)

    own = tuple(name for name in conventions if name != "iou")
    others = tuple(name for names in sides.players.values() for name in names if name not in own)
    return between((), own) or between(others, (*others, *own))


def _weightiest(measurer: Measurer, sides: Mixtures, conventions: tuple[str, ...]) -> list[str]:
    """The conventions of one cause that move the value most when each is switched alone."""
    if len(conventions) == 1 or "cap" in conventions:  # a cap needs its scope beside it
        return list(conventions)
    if "iou" in conventions and sides.start.metric.thresholds != sides.end.metric.thresholds:
        return list(conventions)
    own = [name for name in conventions if name != "iou"]

    def value(mixtures: Mixtures, switched: list[str]) -> float:
        protocol, metric = mixtures.with_switched(switched)
        return measurer.measure(measurer.task(protocol, [metric]))[0].value or 0.0

    for mixtures in (sides, Mixtures(sides.end, sides.start)):
        effects = {name: abs(value(mixtures, [name]) - value(mixtures, [])) for name in own}
        if largest := max(effects.values()):
            own = sorted((n for n in own if effects[n] > largest / 10), key=lambda n: -effects[n])
            break
    return own[:_MOST_CONVENTIONS_NAMED]
