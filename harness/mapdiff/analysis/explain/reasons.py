"""One plain sentence for each cause of a gap: what this data has, and what each side does with it.

What a side does is the sentence that its convention declares in `protocols/protocol.py`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.explain.flips import Flips
from mapdiff.analysis.explain.mixtures import Mixtures, Rules
from mapdiff.data.arrays import Ints
from mapdiff.data.messages import counted
from mapdiff.evaluation import Evaluation
from mapdiff.protocols.protocol import Protocol

NO_EFFECT = "Nothing in this data is affected."


def reason(
    evaluation: Evaluation,
    sides: Mixtures,
    names: tuple[str, str],
    conventions: Sequence[str],
    flips: Flips | None,
) -> str:
    """The sentence for one cause. `conventions` are those that act, the weightiest first."""
    facts = []
    if conventions[0] in _FACTS:
        facts.append(_FACTS[conventions[0]](evaluation, sides))
    if flips:
        facts.append(f"the verdict changes for {counted(len(flips), 'detection')}")
    opening = ", and ".join(facts) or "the rules differ"
    first = _does(sides.start.protocol, conventions)
    second = _does(sides.end.protocol, conventions)
    return f"{opening[0].upper()}{opening[1:]}: {names[0]} {first}, while {names[1]} {second}."


def _does(protocol: Protocol, conventions: Sequence[str]) -> str:
    if protocol.cap is None and "cap" in conventions:
        conventions = [name for name in conventions if name != "cap_per"]
    return " and ".join(protocol.does(name) for name in conventions)


class _Counts(NamedTuple):
    thresholds: tuple[float, ...]
    tp: Ints  # thresholds down, classes across
    objects: Ints  # by class

    @property
    def of_present_classes(self) -> Ints:
        return self.objects[self.objects > 0]


def _counts(evaluation: Evaluation, rules: Rules) -> _Counts:
    protocol, metric = rules
    curves = evaluation.curves(protocol, metric)
    rows = [protocol.iou.index(threshold) for threshold in metric.thresholds]
    tp, objects = (each.reshape(len(protocol.iou), -1) for each in (curves.tp, curves.objects))
    return _Counts(metric.thresholds, tp[rows], objects[0])


def _strictest_counts(evaluation: Evaluation, sides: Mixtures) -> _Counts:
    """Of the side whose thresholds reach highest."""
    sides_by_reach = sorted((sides.start, sides.end), key=lambda side: side.metric.thresholds[::-1])
    return _counts(evaluation, sides_by_reach[-1])


def _recall_by_threshold(evaluation: Evaluation, sides: Mixtures) -> str:
    counts = _strictest_counts(evaluation, sides)
    recall = counts.tp.sum(axis=1) / max(counts.objects.sum(), 1)
    parts = [f"{recall[0]:.0%} are found at IoU {counts.thresholds[0]}"]
    for place in sorted({len(recall) // 2, len(recall) - 1} - {0}):
        parts.append(f"{recall[place]:.0%} at IoU {counts.thresholds[place]}")
    return f"of the objects, {', '.join(parts)}"


def _curves_that_stop_short(evaluation: Evaluation, sides: Mixtures) -> str:
    counts = _strictest_counts(evaluation, sides)
    short = int(((counts.tp > 0) & (counts.tp < counts.objects)).any(axis=0).sum())
    classes = counted(len(counts.of_present_classes), "class")
    where = " at some threshold" if len(counts.thresholds) > 1 else ""
    return f"{short} of {classes} {'stops' if short == 1 else 'stop'} short of full recall{where}"


def _steps_of_a_curve(evaluation: Evaluation, sides: Mixtures) -> str:
    objects = _strictest_counts(evaluation, sides).of_present_classes
    steps = int(np.median(objects)) if len(objects) else 0
    return f"the median class's curve is a staircase of up to {counted(steps, 'step')}"


def _empty_classes(evaluation: Evaluation, sides: Mixtures) -> str:
    empty = int((_strictest_counts(evaluation, sides).objects == 0).sum())
    return f"no object belongs to {empty:,} of the classes"


def _spread_of_classes(evaluation: Evaluation, sides: Mixtures) -> str:
    objects = _strictest_counts(evaluation, sides).of_present_classes
    most = int(objects.max(initial=0))
    return f"classes have from {objects.min(initial=most):,} to {counted(most, 'object')}"


def _objects_to_find(evaluation: Evaluation, sides: Mixtures) -> str:
    before, after = (_counts(evaluation, side).objects.sum() for side in (sides.start, sides.end))
    return f"the objects to be found go from {before:,} to {after:,}"


def _crowd_regions(evaluation: Evaluation, sides: Mixtures) -> str:
    count = evaluation.data.crowd_regions()
    return _labels_have(count, "ignore region" if evaluation.data.benchmark else "crowd region")


def _ignored_objects(evaluation: Evaluation, sides: Mixtures) -> str:
    suffix = " flagged ignore"
    if evaluation.data.geometry == "keypoints":
        suffix = " flagged ignore or without keypoints"
    return _labels_have(evaluation.facts.ignored, "object", suffix)


def _labels_have(count: int, noun: str, suffix: str = "") -> str:
    return f"the labels have {counted(count, noun)}{suffix}"


# What a convention acts on, where the number of changed verdicts would not say it.
_FACTS: dict[str, Callable[[Evaluation, Mixtures], str]] = {
    "iou": _recall_by_threshold,
    "tail": _curves_that_stop_short,
    "backend": _steps_of_a_curve,
    "empty_classes": _empty_classes,
    "class_mean": _spread_of_classes,
    "subsets": _objects_to_find,
    "sizes": _objects_to_find,
    "crowd": _crowd_regions,
    "difficult": lambda ev, _: _labels_have(ev.facts.difficult, "difficult object"),
    "ignore": _ignored_objects,
    "duplicates": lambda ev, _: _labels_have(ev.facts.duplicates, "repeated label"),
}
