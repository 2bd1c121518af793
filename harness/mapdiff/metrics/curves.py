"""Precision/recall curves: what a MatchTable comes to, and what metrics and AP backends take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, offsets, run_starts, sort_best_first
from mapdiff.metrics.streaks import Streaks

if TYPE_CHECKING:
    from mapdiff.metrics.tracing import Sample


@dataclass(frozen=True, eq=False)
class Curve:
    """One class at one threshold: a point for every detection that counts, best score first.

    Attributes:
        score: Each detection's score.
        hit: Whether each is a true positive.
        objects: The number of objects to be found.
        match: For each true positive, its row in the table's `matches`, if there is a table.
        cuts: The scores at which the matching rule cuts the curve, if not the true positives' own.
    """

    score: Floats
    hit: Flags
    objects: int
    match: Ints | None = None
    cuts: Floats | None = None

    @cached_property
    def recall(self) -> Floats:
        """After each detection."""
        return np.cumsum(self.hit) / self.objects

    @cached_property
    def precision(self) -> Floats:
        """After each detection."""
        return np.cumsum(self.hit) / np.arange(1, len(self.hit) + 1)

    def reordered(self, order: Ints) -> "Curve":
        hit = self.hit[order]
        match = None if self.match is None else self.match[np.cumsum(self.hit)[order][hit] - 1]
        return replace(self, score=self.score[order], hit=hit, match=match)


def pool(curves: Sequence[Curve]) -> Curve:
    """One ranking of several classes' detections. Among equal scores, earlier curves come first."""
    score = np.concatenate([np.zeros(0), *(curve.score for curve in curves)])
    hit = np.concatenate([np.zeros(0, bool), *(curve.hit for curve in curves)])
    cuts = [curve.cuts for curve in curves if curve.cuts is not None]
    all_cuts = -np.sort(-np.concatenate(cuts)) if cuts else None
    joined = Curve(score, hit, sum(c.objects for c in curves), _matches_of(curves), all_cuts)
    return joined.reordered(sort_best_first(np.zeros(len(score), int), score)[1])


def _matches_of(curves: Sequence[Curve]) -> Ints | None:
    known = [curve.match for curve in curves if curve.match is not None]
    return np.concatenate([np.arange(0), *known]) if len(known) == len(curves) else None


@dataclass(frozen=True, eq=False)
class Curves:
    """Many curves, known by their true positives alone.

    Curve `t * classes + c` is class c at threshold t. Columns "by TP" have a row for each true
    positive, curve after curve.
    """

    objects: Ints  # by curve
    ranked: Ints  # by curve: true and false positives
    tp: Ints  # by curve: true positives
    rank_or_streaks: Ints | Streaks  # whichever is at hand, since each gives the other
    find_match: Callable[[], Ints | None]  # gives `match`, which few metrics need
    in_full: Callable[[int], Curve]
    sample: "Sample | None" = None  # what they were traced from
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # for what metrics share

    @staticmethod
    def of(curves: Sequence[Curve], sample: "Sample | None" = None) -> "Curves":
        """From curves that are given point by point."""
        ranks = [np.flatnonzero(curve.hit) + 1 for curve in curves]
        return Curves(
            objects=np.array([curve.objects for curve in curves], int),
            ranked=np.array([len(curve.hit) for curve in curves], int),
            tp=np.array([np.count_nonzero(curve.hit) for curve in curves], int),
            rank_or_streaks=np.concatenate([np.arange(0), *ranks]),
            find_match=partial(_matches_of, curves),
            in_full=curves.__getitem__,
            sample=sample,
        )

    def by_tp(self, by_curve: Any) -> Any:
        return np.repeat(by_curve, self.tp)

    def total(self, by_tp: Floats | Flags) -> Floats:
        """The sum over each curve's true positives."""
        totals, some = np.zeros(len(self.tp)), np.flatnonzero(self.tp)
        totals[some] = np.add.reduceat(by_tp, offsets(self.tp)[some], dtype=np.float64)
        return totals

    @cached_property
    def match(self) -> Ints | None:
        """By TP: its row in the table's `matches`."""
        return self.find_match()

    @cached_property
    def streaks(self) -> Streaks:
        given = self.rank_or_streaks
        return given if isinstance(given, Streaks) else Streaks.of(given, self.tp)

    @cached_property
    def rank(self) -> Ints:
        """By TP: its rank on the curve, from 1."""
        given = self.rank_or_streaks
        if isinstance(given, Streaks):
            return self.tp_so_far + given.by_tp(given.rank - given.tp_so_far)
        return given

    @cached_property
    def tp_so_far(self) -> Ints:
        """By TP: the true positives up to it, itself included."""
        return np.arange(1, self.tp.sum() + 1) - self.by_tp(offsets(self.tp)[:-1])

    @cached_property
    def precision(self) -> Floats:
        """By TP."""
        return self.tp_so_far / self.rank

    @property
    def final_recall(self) -> Floats:
        return self.tp / np.maximum(self.objects, 1)

    @property
    def final_precision(self) -> Floats:
        return self.tp / np.maximum(self.ranked, 1)

    @cached_property
    def with_tp_first(self) -> "Curves":
        """The same curves, with the true positives ahead among equal scores."""
        each = map(self.in_full, range(len(self.tp)))
        return Curves.of([c.reordered(np.lexsort((~c.hit, -c.score))) for c in each], self.sample)


class Cuts(NamedTuple):
    """What each distinct score gives as a threshold, from the highest."""

    threshold: Floats
    precision: Floats
    recall: Floats
    f1: Floats


def cuts_of(curve: Curve) -> Cuts:
    """A threshold cannot part equal scores, so each cut is at the last of them."""
    last = np.flatnonzero(run_starts(curve.score[::-1])[::-1])
    tp = np.cumsum(curve.hit)[last]
    recall, f1 = tp / max(curve.objects, 1), 2 * tp / (last + 1 + curve.objects)
    return Cuts(curve.score[last], tp / (last + 1), recall, f1)
