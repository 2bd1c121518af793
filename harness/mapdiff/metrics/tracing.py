"""Tracing the curves of a MatchTable, from its true positives and running counts of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, sort_stably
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
        weights = None if self.copies is None else self.copies[annotations.image[self._counted]]
        return np.bincount(annotations.label[self._counted], weights, classes).astype(int)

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


def trace_curves(table: MatchTable, subset: int = 0) -> Curves:
    """The curves of one of the table's subsets, for every class and threshold.

    A true positive's rank is the count of would-be false positives up to it, corrected for the
    matched ones: a true positive always has a rank, and an ignored detection never.
    """
    ranked, class_start = ranked_columns(table), table.ranking.class_start
    thresholds, sample = len(table.protocol.iou), Sample(table, subset)
    counts = ranked.fp_unless_matched & (1 << subset) != 0
    counts_before = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=counts_before[1:])

    shift, bits = subset * thresholds, (1 << thresholds) - 1
    tp, ignored = ranked.tp >> shift & bits, ranked.ignored >> shift & bits
    counted = counts[ranked.place]
    some = np.flatnonzero((tp | ignored * counted) != 0)
    place, counted, match = ranked.place[some], counted[some], ranked.match[some]
    tp, ignored = tp[some], ignored[some]
    first = np.searchsorted(place, class_start)
    counts_so_far = counts_before[place + 1]

    lengths, tp_counts, ranks, matches = [], [], [], []
    correction = np.zeros(len(place) + 1, np.int64)
    for lane in 1 << np.arange(thresholds):
        is_tp, is_ignored = (tp & lane) != 0, (ignored & lane) != 0
        change = (is_tp & ~counted).view(np.int8) - (is_ignored & counted).view(np.int8)
        np.cumsum(change, out=correction[1:])
        before_class = counts_before[class_start] + correction[first]
        at = np.flatnonzero(is_tp)
        tp_counts.append(np.diff(np.searchsorted(at, first)))
        class_offset = np.repeat(before_class[:-1], tp_counts[-1])
        ranks.append(counts_so_far[at] + correction[1:][at] - class_offset)
        lengths.append(np.diff(before_class))
        matches.append(match[at])
    return Curves(
        objects=np.tile(sample.objects, thresholds),
        ranked=np.concatenate(lengths),
        tp=np.concatenate(tp_counts),
        rank=np.concatenate(ranks),
        match=np.concatenate(matches),
        in_full=sample.curve,
        sample=sample,
    )
