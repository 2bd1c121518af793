"""Tracing the curves of a MatchTable, from its true positives and running counts of the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, count_before, sort_stably
from mapdiff.matching.status import Reason
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.curves import Curve, Curves


@dataclass(frozen=True, eq=False)
class Ranked:
    """A table's columns in the order of its ranking."""

    fp_unless_matched: Ints  # by place
    match: Ints  # the rows of `matches`, in order of place; the next three columns are theirs
    place: Ints
    tp: Ints
    ignored: Ints


def ranked_columns(table: MatchTable) -> Ranked:
    if Ranked not in table.memo:
        matches, ranking = table.matches, table.ranking
        place, match = sort_stably(ranking.place[matches.detection])
        unmatched = table.detections.fp_unless_matched[ranking.row]
        table.memo[Ranked] = Ranked(
            unmatched, match, place, matches.tp[match], matches.ignored[match]
        )
    return table.memo[Ranked]


@dataclass(frozen=True, eq=False)
class Sample:
    """One subset of a MatchTable. In a resample, `copies` says how often each image was drawn."""

    table: MatchTable
    subset: int = 0
    copies: Ints | None = None

    @cached_property
    def image_weights(self) -> Ints:
        """By image: how often it counts."""
        weights = np.ones(len(self.table.data.images), int) if self.copies is None else self.copies
        return weights if self.table.images is None else weights * self.table.images

    @cached_property
    def _counted(self) -> Flags:
        return self.table.annotations.counted & (1 << self.subset) != 0

    @cached_property
    def objects(self) -> Ints:
        """By class: the objects to be found."""
        annotations, classes = self.table.annotations, len(self.table.data.classes)
        if self.copies is None:
            return np.bincount(annotations.label[self._counted], minlength=classes)
        weights = self.copies.take(annotations.image) * self._counted
        return np.bincount(annotations.label, weights, classes).astype(int)

    @cached_property
    def images_with_class(self) -> Floats:
        """By class: the images that have an object of it."""
        annotations, classes = self.table.annotations, len(self.table.data.classes)
        groups = np.unique((annotations.image * classes + annotations.label)[self._counted])
        image, label = np.divmod(groups, max(classes, 1))
        return np.bincount(label, self.image_weights[image], classes) * 1.0

    @cached_property
    def scores(self) -> Floats:
        """Of all detections that a score floor leaves, whether they count or not."""
        detections = self.table.detections
        is_drawn = self.image_weights[detections.image] > 0
        return detections.score[is_drawn & (detections.reason != Reason.LOW_SCORE)]

    def curve(self, index: int) -> Curve:
        """Every point of one curve, by its index in `Curves`."""
        table, ranked = self.table, ranked_columns(self.table)
        threshold, label = divmod(index, len(table.data.classes))
        lane = table.lane(threshold, self.subset)
        start, stop = table.ranking.class_start[label : label + 2]
        own = slice(*np.searchsorted(ranked.place, [start, stop]))
        place, match, is_tp = (
            ranked.place[own] - start,
            ranked.match[own],
            ranked.tp[own] & lane != 0,
        )

        hit = np.zeros(stop - start, bool)
        hit[place[is_tp]] = True
        counts = ranked.fp_unless_matched[start:stop] & (1 << self.subset) != 0
        counts[place[ranked.ignored[own] & lane != 0]] = False
        points: Ints = np.flatnonzero(counts | hit)
        row = table.ranking.row[start:stop]
        points = self._repeated(points, row[points])
        tp = self._repeated(match[is_tp], row[place[is_tp]])

        cuts = None
        if table.matches.sets_cut is not None:
            cutting = row[place[table.matches.sets_cut[match] & lane != 0]]
            cuts = table.detections.score[self._repeated(cutting, cutting)]
        score = table.detections.score[row[points]]
        return Curve(score, hit[points], int(self.objects[label]), tp, cuts)

    def _repeated(self, values: Ints, detection: Ints) -> Ints:
        """Each value once for every copy of its detection's image."""
        if self.copies is None:
            return values
        return np.repeat(values, self.copies[self.table.detections.image[detection]])


class Contenders(NamedTuple):
    """The matches that shape one subset's curves, in the order of the ranking.

    Every other detection is a false positive at all thresholds or at none, and is only counted.
    """

    match: Ints  # the row in the table's `matches`
    place: Ints  # in the ranking
    tp: Ints  # a bit for each threshold
    ignored: Ints  # likewise
    counts: Flags  # whether it would be a false positive without its match
    lanes: Ints  # a column of each threshold's bit

    def exceptions(self) -> tuple[Ints, Ints]:
        """The contenders for which `counts` does not tell whether they are on a curve.

        With them comes what each adds to a curve's length beyond `counts`, with thresholds down:
        1 for a true positive that would not count, and -1 for an ignored detection that would.
        """
        exceptional = np.where(self.counts, self.ignored, self.tp)
        odd = np.flatnonzero(exceptional != 0)
        return odd, (exceptional[odd] & self.lanes != 0) * np.where(self.counts[odd], -1, 1)


def contenders_of(table: MatchTable, subset: int) -> tuple[Contenders, Flags]:
    """A subset's contenders, and by place whether a detection counts if it is unmatched."""
    ranked, thresholds = ranked_columns(table), len(table.protocol.iou)
    counts = ranked.fp_unless_matched & (1 << subset) != 0
    shift, bits = subset * thresholds, (1 << thresholds) - 1
    small = np.min_scalar_type(bits)
    tp, ignored = ((lanes >> shift & bits).astype(small) for lanes in (ranked.tp, ranked.ignored))
    own_counts = counts.take(ranked.place)
    some = np.flatnonzero((tp | ignored * own_counts) != 0)
    lanes = (1 << np.arange(thresholds)).astype(small)[:, None]
    match, place = ranked.match[some], ranked.place[some]
    return Contenders(match, place, tp[some], ignored[some], own_counts[some], lanes), counts


def trace_curves(table: MatchTable, subset: int = 0) -> Curves:
    """The curves of one of the table's subsets, for every class and threshold.

    A true positive's rank comes from the detections ahead of it that count if unmatched, corrected
    for the few exceptions: a true positive always has a rank, and an ignored detection never.
    """
    contenders, counts = contenders_of(table, subset)
    class_start, counted_before = table.ranking.class_start, count_before(counts)
    ahead = counted_before.take(contenders.place)
    first = np.searchsorted(contenders.place, class_start)

    odd, change = contenders.exceptions()
    correction = np.zeros((len(change), len(odd) + 1), np.int32)
    np.cumsum(change, axis=1, out=correction[:, 1:])
    before_class = counted_before[class_start] + correction[:, np.searchsorted(odd, first)]

    # Between one class's start or exception and the next, ranks differ from `ahead` by a constant.
    starts = np.sort(np.concatenate([first[:-1], odd + 1]))
    label = np.searchsorted(first[:-1], starts, "right") - 1
    offset = correction[:, np.searchsorted(odd, starts)] - before_class[:, label] + 1
    lengths = np.diff(starts, append=len(ahead))

    rows = [np.flatnonzero(contenders.tp & lane != 0) for lane in contenders.lanes]
    ranks = [
        (ahead + np.repeat(own, lengths)).take(at) for own, at in zip(offset, rows, strict=True)
    ]
    sample = Sample(table, subset)
    return Curves(
        objects=np.tile(sample.objects, len(rows)),
        ranked=np.diff(before_class).ravel().astype(int),
        tp=np.concatenate([np.diff(np.searchsorted(at, first)) for at in rows]),
        rank_or_streaks=np.concatenate(ranks, dtype=int),
        find_match=lambda: contenders.match.take(np.concatenate(rows)),
        in_full=sample.curve,
        sample=sample,
    )
