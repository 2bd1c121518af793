"""Precision/recall curves: what the matcher's verdicts come to, and what an AP backend takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, offsets, run_starts
from mapdiff.matching.ranking import RankedVerdicts


@dataclass(frozen=True, eq=False)
class Curve:
    """One class at one threshold: a point for every ranked detection, best score first."""

    score: Floats
    hit: Flags
    objects: int
    place: Ints  # in the ranking of all classes

    @cached_property
    def recall(self) -> Floats:
        return np.cumsum(self.hit) / self.objects

    @cached_property
    def precision(self) -> Floats:
        return np.cumsum(self.hit) / np.arange(1, len(self.hit) + 1)


@dataclass(frozen=True, eq=False)
class Curves:
    """Many curves, known by their hits alone. Curve `t * classes + c` is class c at threshold t."""

    objects: Ints  # by curve
    ranked: Ints  # by curve: hits and false positives
    hits: Ints  # by curve
    rank: Ints  # by hit, curve after curve: its rank on the curve, from 1
    group_rank: Ints  # by hit: its rank among the detections of its image and class, from 0
    in_full: Callable[[int], Curve]

    def by_hit(self, values: Ints) -> Ints:
        return np.repeat(values, self.hits)

    def total(self, by_hit: Floats | Flags) -> Floats:
        """The sum over each curve's hits."""
        totals, some = np.zeros(len(self.hits)), np.flatnonzero(self.hits)
        totals[some] = np.add.reduceat(by_hit, offsets(self.hits)[some], dtype=np.float64)
        return totals

    @cached_property
    def found(self) -> Ints:
        """By hit: the hits so far, this one included."""
        return np.arange(1, len(self.rank) + 1) - self.by_hit(offsets(self.hits)[:-1])

    @cached_property
    def precision(self) -> Floats:
        return self.found / self.rank

    @cached_property
    def envelope(self) -> Floats:
        """By hit: the best precision there or later on its curve."""
        return envelope_of(self.precision, self.by_hit(np.arange(len(self.hits))))

    @property
    def final_recall(self) -> Floats:
        return self.hits / np.maximum(self.objects, 1)

    @property
    def final_precision(self) -> Floats:
        return self.hits / np.maximum(self.ranked, 1)


def envelope_of(precision: Floats, curve: Ints) -> Floats:
    # Complex numbers compare by real part first, so the running maximum restarts at each curve.
    keyed = np.empty(len(curve), complex)
    keyed.real, keyed.imag = -curve, precision
    return np.maximum.accumulate(keyed[::-1])[::-1].imag


def build_curves(verdicts: RankedVerdicts, objects: Ints, size: int, thresholds: int) -> Curves:
    """The curves of one size range, given its number of objects in each class.

    A hit's rank is the count of liable detections up to it, corrected for the matched ones: a hit
    always has a rank, and an excused detection never.
    """
    class_start = verdicts.ranking.class_start
    liable = (verdicts.liable & (1 << size)) != 0
    liable_before = np.zeros(len(liable) + 1, np.int32)
    np.cumsum(liable, out=liable_before[1:])

    shift, bits = size * thresholds, (1 << thresholds) - 1
    hit, excused = verdicts.hit >> shift & bits, verdicts.excused >> shift & bits
    was_liable = liable[verdicts.place]
    some = np.flatnonzero((hit | excused * was_liable) != 0)
    place, was_liable, group_rank = verdicts.place[some], was_liable[some], verdicts.rank[some]
    hit, excused = hit[some], excused[some]
    first = np.searchsorted(place, class_start)
    liable_so_far = liable_before[place + 1]

    parts = []
    correction = np.zeros(len(place) + 1, np.int64)
    for lane in 1 << np.arange(thresholds):
        is_hit, is_excused = (hit & lane) != 0, (excused & lane) != 0
        change = (is_hit & ~was_liable).view(np.int8) - (is_excused & was_liable).view(np.int8)
        np.cumsum(change, out=correction[1:])
        before_class = liable_before[class_start] + correction[first]
        at = np.flatnonzero(is_hit)
        hits = np.diff(np.searchsorted(at, first))
        rank = liable_so_far[at] + correction[1:][at] - np.repeat(before_class[:-1], hits)
        parts.append((objects, np.diff(before_class), hits, rank, group_rank[at]))
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    in_full = partial(full_curve, verdicts, objects, size, thresholds)
    return Curves(columns[0], columns[1], columns[2], columns[3], columns[4], in_full)


def full_curve(
    verdicts: RankedVerdicts, objects: Ints, size: int, thresholds: int, index: int
) -> Curve:
    threshold, label = divmod(index, len(objects))
    lane = 1 << (size * thresholds + threshold)
    start, stop = verdicts.ranking.class_start[label : label + 2]
    matched = slice(*np.searchsorted(verdicts.place, [start, stop]))
    place = verdicts.place[matched] - start
    hit, ranked = np.zeros(stop - start, bool), (verdicts.liable[start:stop] & (1 << size)) != 0
    hit[place] = (verdicts.hit[matched] & lane) != 0
    ranked[place] &= (verdicts.excused[matched] & lane) == 0
    ranked |= hit
    score = verdicts.ranking.score[start:stop][ranked]
    return Curve(score, hit[ranked], int(objects[label]), start + np.flatnonzero(ranked))


def cuts_of(curve: Curve) -> tuple[Floats, Floats, Floats, Floats]:
    """Threshold, precision, recall and F1 at each cut. A threshold cannot part equal scores."""
    last = np.flatnonzero(run_starts(curve.score[::-1])[::-1])
    hits = np.cumsum(curve.hit)[last]
    return (
        curve.score[last],
        hits / (last + 1),
        hits / max(curve.objects, 1),
        2 * hits / (last + 1 + curve.objects),
    )
