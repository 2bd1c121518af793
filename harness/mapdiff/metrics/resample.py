"""Metrics on resamples of the images, from one matching and a count for each image.

Images are matched apart, so a copy of an image has the matches of the original. The result is that of
scoring the copies from scratch, with each detection's copies ranked next to each other.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets
from mapdiff.forking import run_in_processes
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.metrics.streaks import Streaks
from mapdiff.metrics.tracing import Sample, contenders_of, trace_curves
from mapdiff.protocols.protocol import Protocol

_RESAMPLES_PER_BATCH = 8


class Resampled(NamedTuple):
    """One metric on each resample. NaN stands where it has no value."""

    value: Floats  # by resample
    by_class: Floats  # resamples down, classes across


def resample_all(
    wanted: Sequence[tuple[MatchTable, Protocol, Metric]], copies: Ints, workers: int
) -> list[Resampled]:
    """Each metric on its table, for each row of `copies`, which has at least one."""
    on_same_curves: dict[tuple[MatchTable, int], list[int]] = {}
    for index, (table, _, metric) in enumerate(wanted):
        subset = table.subsets.index(metric.subset.matched_as)
        on_same_curves.setdefault((table, subset), []).append(index)
    resamplers = [(Resampler(*key), indices) for key, indices in on_same_curves.items()]

    def measure(batch: Ints) -> list[Resampled]:
        measured: list[list[Measurement]] = [[] for _ in wanted]
        for resampler, indices in resamplers:
            for curves in resampler.curves(batch):
                for index in indices:
                    _, protocol, metric = wanted[index]
                    measured[index].append(metric.measure(curves, protocol))
        return [_stacked(each) for each in measured]

    starts = range(0, len(copies), _RESAMPLES_PER_BATCH)
    tasks = [partial(measure, copies[start : start + _RESAMPLES_PER_BATCH]) for start in starts]
    batches = run_in_processes(tasks, "Resampling", threads=workers)
    return [
        Resampled(*map(np.concatenate, zip(*each, strict=True)))
        for each in zip(*batches, strict=True)
    ]


def _stacked(measurements: list[Measurement]) -> Resampled:
    values, by_class = zip(*measurements, strict=True)
    return Resampled(np.array(values, float), np.array(by_class))


class _Tally:
    """Counts the copies of some detections that stand before each of some marks."""

    def __init__(self, place: Ints, image: Ints, marks: Ints, images: int, weight: Ints | int = 1):
        """`place` must be rising. A copy of a detection counts as its `weight`."""
        from scipy.sparse import csr_array

        # A row for the detections from one mark to the next, and a column for each image.
        stops, self._stop_of_mark = np.unique(np.searchsorted(place, marks), return_inverse=True)
        weights = np.full(len(place), weight, np.int32)
        bounds = np.append(0, stops)
        used = slice(bounds[-1])
        self._gaps = csr_array((weights[used], image[used], bounds), shape=(len(stops), images))

    def before_marks(self, copies: Ints) -> Ints:
        """The counts, with marks down and the rows of `copies` across."""
        gaps = self._gaps @ copies.T
        return np.cumsum(gaps, axis=0, dtype=np.int32, out=gaps).take(self._stop_of_mark, axis=0)


class Resampler:
    """Gives the curves of one subset of a table, for any draws of its images.

    No draw can put a false positive inside a streak of true positives. So the streaks stay, and only
    the counts up to their ends change. Sparse products give those for a whole batch of resamples.
    """

    def __init__(self, table: MatchTable, subset: int) -> None:
        self._table, self._subset = table, subset
        self._curves = curves = trace_curves(table, subset)
        assert curves.match is not None
        ranking, streaks, images = table.ranking, curves.streaks, len(table.data.images)
        self._tp_match, detection = curves.match, table.matches.detection[curves.match]
        self._tp_image, image = (
            table.detections.image[detection],
            table.detections.image[ranking.row],
        )

        # The rankings of all thresholds are laid end to end, so that the curves follow each other.
        length = len(image) + 1
        origin = np.arange(len(table.protocol.iou)) * length
        tp_origin = curves.by_tp(np.repeat(origin, len(table.data.classes)))
        tp_place = tp_origin + ranking.place[detection]

        # Counts are wanted at the start of each curve, and at the end of each curve and streak.
        borders = origin[:, None] + ranking.class_start
        last_tp = offsets(curves.tp)[streaks.curve] + streaks.tp_so_far - 1
        marks = np.concatenate([borders[:, :-1], borders[:, 1:], tp_place[last_tp] + 1], axis=None)
        self._curve_of_end = np.concatenate([np.arange(len(curves.tp)), streaks.curve])
        self._tp = _Tally(tp_place, self._tp_image, marks, images)

        # As in `trace_curves`, a rank is a count that all thresholds share, and its exceptions.
        contenders, counts = contenders_of(table, subset)
        self._counting = _Tally(np.flatnonzero(counts), image[counts], marks % length, images)
        odd, change = contenders.exceptions()
        threshold, index = np.nonzero(change)
        place, change = contenders.place[odd[index]], change[threshold, index]
        self._exceptions = _Tally(origin[threshold] + place, image[place], marks, images, change)

    def curves(self, copies: Ints) -> Iterator[Curves]:
        """The curves for each row of `copies`, which says how often each image was drawn."""
        copies = copies.astype(np.int32)
        ranked = self._counting.before_marks(copies) + self._exceptions.before_marks(copies)
        tp = self._tp.before_marks(copies)
        return map(self._resampled, copies, self._on_own_curve(tp), self._on_own_curve(ranked))

    def _on_own_curve(self, counts: Ints) -> Ints:
        """Take off the counts at each curve's start. Each resample is then a row."""
        at_starts, at_ends = np.split(counts, [len(self._curves.tp)])
        at_ends -= at_starts.take(self._curve_of_end, axis=0)
        return np.ascontiguousarray(at_ends.T)

    def _resampled(self, copies: Ints, tp: Ints, ranked: Ints) -> Curves:
        """`tp` and `ranked` are the counts at the end of each curve, and then of each streak."""
        sample, curves = Sample(self._table, self._subset, copies), len(self._curves.tp)
        return Curves(
            objects=np.tile(sample.objects, len(self._table.protocol.iou)),
            ranked=ranked[:curves].astype(int),
            tp=tp[:curves].astype(int),
            rank_or_streaks=Streaks(self._curves.streaks.curve, tp[curves:], ranked[curves:]),
            find_match=lambda: np.repeat(self._tp_match, copies.take(self._tp_image)),
            in_full=sample.curve,
            sample=sample,
        )
