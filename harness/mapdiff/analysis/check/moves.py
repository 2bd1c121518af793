"""The values that differ from a baseline's, and which of them fail the check."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from typing import Any

import numpy as np

from mapdiff.analysis.check.baseline import Record
from mapdiff.analysis.check.chance import (
    MOST_LOST_BY_CHANCE,
    STEP_OF_BACKEND,
    effective_objects,
    explained_by_chance,
)
from mapdiff.analysis.slices import Slice
from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import find_metric, headline_of
from mapdiff.metrics.metric import Metric, included_classes
from mapdiff.protocols.protocol import Protocol

NOISE = 1e-9
# These are read at the model's best score threshold, where a better model may strike another balance.
MAY_FALL = ("P", "R", "oLRP_loc", "oLRP_FP", "oLRP_FN")
_LEAST_CLASS_TOLERANCE = 0.01


@dataclass(frozen=True)
class Move:
    """One value that is not as the baseline has it.

    Attributes:
        protocol: Its name, or the baseline's and today's as in "coco to voc12".
        label: The class, or None for a value over all classes.
        metric: The metric's name.
        before: The baseline's value, or None if that was undefined.
        after: Today's.
        fails: Whether it fails the check. A class or slice that got worse fails once, by the value
            that is farthest past what is allowed.
        slice: The slice, or None for a value over all images.
        allowed: By how much it may get worse. None if it did not, or if no amount is set.
        objects: Those of its class or slice, if that got worse.
    """

    protocol: str
    label: str | None
    metric: str
    before: float | None
    after: float | None
    fails: bool
    slice: str | None = None
    allowed: float | None = None
    objects: int | None = None

    @property
    def is_overall(self) -> bool:
        """Whether it is over all classes and images."""
        return self.label is None and self.slice is None

    @property
    def size(self) -> float:
        """How far it moved, with an undefined value taken as 0."""
        return abs((self.after or 0) - (self.before or 0))

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        return {"class" if name == "label" else name: value for name, value in vars(self).items()}


def moves_between(before: Record, after: Record) -> Iterator[Move]:
    """Every value that the two records share and that differs. Each is marked as failing."""
    name = " to ".join(dict.fromkeys([before.protocol, after.protocol]))
    shared = [metric for metric in before.metrics if metric in after.metrics]
    if not shared:
        message = f"{after.protocol} shares no metric with the baseline's {before.protocol}."
        raise InputError("baseline", message)

    def differing(old: Any, new: Any, label: str | None, part: str | None) -> Iterator[Move]:
        """A class or slice that one record lacks is undefined there."""
        for metric in shared:
            if all(metric in row for row in (old, new) if row):
                was, now = (row.get(metric) if row else None for row in (old, new))
                if (was is None) != (now is None) or abs((was or 0) - (now or 0)) > NOISE:
                    yield Move(name, label, metric, was, now, fails=True, slice=part)

    yield from differing(before.metrics, after.metrics, None, None)
    for label in before.per_class | after.per_class:
        yield from differing(before.per_class.get(label), after.per_class.get(label), label, None)
    for part in before.per_slice | after.per_slice:
        yield from differing(before.per_slice.get(part), after.per_slice.get(part), None, part)


@dataclass(frozen=True)
class Tolerances:
    """How far a value may get worse when only the detections have changed. See `check`."""

    mean: float
    of_class: float | None
    interval: tuple[float, float] | None = None  # of today's headline, in place of `mean`


class Judge:
    """Decides which of one protocol's moves show a worse model."""

    def __init__(
        self,
        evaluation: Evaluation,
        protocol: Protocol,
        record: Record,
        slices: Sequence[Slice],
        tolerances: Tolerances,
    ) -> None:
        self._evaluation, self._protocol, self._record = evaluation, protocol, record
        self._slices, self._tolerances = {each.name: each for each in slices}, tolerances
        self._headline = headline_of(protocol).name
        self._class_names = np.array(evaluation.data.classes, str)
        self._metric, self._objects = cache(self._find_metric), cache(self._count_objects)

    def judged(self, moves: Sequence[Move], leading: str | None = None) -> list[Move]:
        """The same moves, failing only where they got worse by more than is allowed.

        `leading` is what `improved` gives for the baseline's first protocol.
        """
        improved = {leading, self.improved(moves)} - {None}
        return [self._judge(move, bool(improved - {move.metric})) for move in moves]

    def improved(self, moves: Sequence[Move]) -> str | None:
        """The headline's name, if it has improved. Other metrics may then get worse by chance."""
        for move in moves:
            is_headline = move.is_overall and move.metric == self._headline
            if is_headline and -self._worsening(move) > self._tolerances.mean:
                return self._headline
        return None

    def _judge(self, move: Move, is_outranked: bool) -> Move:
        worsening = self._worsening(move)
        if worsening <= 0 or move.metric.partition("/")[0] in MAY_FALL:
            return replace(move, fails=False)
        objects = None
        if move.is_overall:
            allowed = self._allowed_overall(move, is_outranked)
        else:
            allowed, objects = self._allowed_in_part(move), int(self._counts(move).sum())
        fails = allowed is not None and worsening > allowed + NOISE
        return replace(move, fails=fails, allowed=allowed, objects=objects)

    def _worsening(self, move: Move) -> float:
        """Above 0 if it got worse. A value that has become undefined is as bad as can be."""
        if move.before is None:
            return 0.0
        if self._metric(move.metric).higher_is_better:
            return move.before - (move.after or 0.0)
        return (1.0 if move.after is None else move.after) - move.before

    def _allowed_overall(self, move: Move, is_outranked: bool) -> float | None:
        metric, interval = self._metric(move.metric), self._tolerances.interval
        if interval is not None and move.metric == self._headline and move.after is not None:
            low, high = interval
            by_chance = high - move.after if metric.higher_is_better else move.after - low
            return max(self._tolerances.mean, by_chance)
        if interval is not None and move.metric != self._headline and metric.min_score is None:
            return None
        if interval is None and not is_outranked:
            return self._tolerances.mean
        return max(self._tolerances.mean, self._by_chance(move, len(self._record.metrics)))

    def _allowed_in_part(self, move: Move) -> float:
        if self._tolerances.of_class is not None:
            return self._tolerances.of_class
        rows = self._record.per_class if move.slice is None else self._record.per_slice
        step = STEP_OF_BACKEND.get(self._protocol.backend, 0) if move.metric.startswith("AP") else 0
        allowed = max(self._by_chance(move, len(rows)), step)
        if move.label in self._undetected:
            allowed = min(allowed, MOST_LOST_BY_CHANCE / max(int(self._counts(move).sum()), 1))
        return max(_LEAST_CLASS_TOLERANCE, allowed)

    @cached_property
    def _undetected(self) -> set[str]:
        """The classes without a single detection."""
        data = self._evaluation.data
        detections = np.bincount(data.detections.label, minlength=len(data.classes))
        return set(compress(data.classes, detections == 0))

    def _by_chance(self, move: Move, tests: int) -> float:
        counts = self._counts(move)
        is_pooled = self._metric(move.metric).min_score is not None
        is_pooled |= self._protocol.class_mean != "plain"
        objects = float(counts.sum()) if is_pooled else effective_objects(counts)
        return explained_by_chance(move.before or 0.0, move.after or 0.0, objects, tests)

    def _counts(self, move: Move) -> Ints:
        """The objects of each class that the value rests on."""
        counts = self._objects(move.metric, move.slice)
        if move.label is None:
            return counts
        return counts[self._class_names == move.label]

    def _count_objects(self, name: str, part: str | None) -> Ints:
        metric, images = self._metric(name), None if part is None else self._slices[part].keep
        curves = self._evaluation.curves(self._protocol, metric, images)
        included = included_classes(curves, metric, self._protocol)
        return curves.objects[: len(included)] * included

    def _find_metric(self, name: str) -> Metric:
        """A real tool may print a figure that its preset lacks. That is taken to be like AP."""
        with suppress(InputError):
            return find_metric(self._protocol, name)
        return headline_of(replace(self._protocol, headline="ap"))


def failing_once(moves: Sequence[Move]) -> list[Move]:
    """The moves, with each class or slice that got worse failing by its clearest value alone."""

    def excess(move: Move) -> float:
        return move.size - (move.allowed or 0)

    judged = [m for m in moves if m.fails and not m.is_overall and m.allowed is not None]
    clearest: dict[tuple[str | None, str | None], Move] = {}
    for move in sorted(judged, key=excess, reverse=True):
        clearest.setdefault((move.label, move.slice), move)
    repeated = {id(move) for move in judged} - {id(move) for move in clearest.values()}
    return [replace(move, fails=False) if id(move) in repeated else move for move in moves]
