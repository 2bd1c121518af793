"""The curves of a resampled data set, from one matching and a count for each image.

Images are matched apart, so a copy of an image has the matches of the original. The result is that of
scoring the copies from scratch, with each detection's copies ranked next to each other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.tracing import Sample, ranked_columns
from mapdiff.progress import track
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import Subset


class Resampled(NamedTuple):
    """One metric on each resample. NaN stands where it has no value."""

    value: Floats  # by resample
    by_class: Floats  # resamples down, classes across


def resample_all(
    wanted: Sequence[tuple[MatchTable, Protocol, Metric]], copies: Ints, workers: int
) -> list[Resampled]:
    """Each metric on its table, for each row of `copies`."""
    results = []
    for table, protocol, metric in track(wanted, "Resampling"):
        resampler = Resampler(table, metric.subset)
        each = [metric.measure(resampler.curves(row), protocol) for row in copies]
        values = np.array([measurement.value for measurement in each], float)
        results.append(Resampled(values, np.array([measurement.by_class for measurement in each])))
    return results


def _running_total(values: Ints) -> Ints:
    """The sum of the first k values, for k from 0."""
    total: Ints = np.zeros(len(values) + 1, np.int32 if len(values) < 1 << 23 else np.int64)
    np.cumsum(values, out=total[1:])
    return total


class Resampler:
    """Gives the curves of one subset of a table, for any draw of its images."""

    def __init__(self, table: MatchTable, subset: Subset) -> None:
        self.table, self.subset = table, table.subsets.index(subset.matched_as)
        self.thresholds, ranked = len(table.protocol.iou), ranked_columns(table)
        image = table.detections.image[table.ranking.row]  # by place
        counts = ranked.fp_unless_matched & (1 << self.subset) != 0
        self.counting_image = image[counts]
        counts_before = _running_total(counts)

        # Each threshold's true positives, and the would-be false positives that are none there.
        lanes = table.lane(0, self.subset) << np.arange(self.thresholds)[:, None]
        tp_lane, tp_row = np.nonzero(ranked.tp & lanes)
        spared_lane, spared_row = np.nonzero(
            (ranked.tp | ranked.ignored) * counts[ranked.place] & lanes
        )
        self.match = ranked.match[tp_row]
        tp, spared, stride = ranked.place[tp_row], ranked.place[spared_row], len(counts) + 1
        self.tp_image, self.spared_image = image[tp], image[spared]

        # Where each true positive, and each curve's two ends, fall in those lists.
        spared_key, tp_key = spared_lane * stride + spared, tp_lane * stride + tp
        ends = np.arange(self.thresholds)[:, None] * stride + table.ranking.class_start
        self.at_tp = counts_before[tp].astype(int), np.searchsorted(spared_key, tp_key)
        self.at_ends = counts_before[ends % stride], np.searchsorted(spared_key, ends)
        self.first_tp = np.searchsorted(tp_key, ends)

    def curves(self, copies: Ints) -> Curves:
        """`copies` says how often each image was drawn."""
        copies = copies.astype(np.int32)
        counting = _running_total(copies.take(self.counting_image))
        spared = _running_total(copies.take(self.spared_image))
        fp_at_ends = counting[self.at_ends[0]] - spared[self.at_ends[1]]
        tp_copies = copies.take(self.tp_image)
        tp = np.diff(_running_total(tp_copies)[self.first_tp]).ravel().astype(int)

        source = np.repeat(np.arange(len(tp_copies)), tp_copies)
        rank = np.arange(1, len(source) + 1)
        rank += (counting.take(self.at_tp[0]) - spared.take(self.at_tp[1])).take(source)
        rank -= np.repeat(fp_at_ends[:, :-1].ravel() + offsets(tp)[:-1], tp)
        sample = Sample(self.table, self.subset, copies)
        return Curves(
            objects=np.tile(sample.objects, self.thresholds),
            ranked=tp + np.diff(fp_at_ends).ravel(),
            tp=tp,
            rank=rank,
            match=self.match.take(source),
            in_full=sample.curve,
            sample=sample,
        )
