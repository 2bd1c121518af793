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
from mapdiff.metrics.tracing import Sample, contenders_of, curves_through
from mapdiff.protocols.protocol import Protocol

_RESAMPLES_PER_BATCH = 16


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


class Resampler:
    """Gives the curves of one subset of a table, for any draws of its images.

    Most detections match nothing, and a curve only needs to know how many stand between one match
    and the next. One sparse product gives those counts for a whole batch of resamples.
    """

    def __init__(self, table: MatchTable, subset: int) -> None:
        from scipy.sparse import csr_array

        self._table, self._subset = table, subset
        self._contenders, place, counts = contenders_of(table, subset)
        image, class_start = table.detections.image[table.ranking.row], table.ranking.class_start
        self._image, self._first = image[place], np.searchsorted(place, class_start)

        # A row for the gap before each contender and each class's start, and a column for each image.
        stops, stop = np.unique(np.concatenate([place, class_start]), return_inverse=True)
        self._stop_of_contender, self._stop_of_class = np.split(stop, [len(place)])
        bounds = np.append(0, offsets(counts)[stops])
        self._gaps = csr_array(
            (np.ones(bounds[-1], np.int32), image[counts], bounds),
            shape=(len(stops), len(table.data.images)),
        )

    def curves(self, copies: Ints) -> Iterator[Curves]:
        """The curves for each row of `copies`, which says how often each image was drawn."""
        copies = copies.astype(np.int32)
        ahead = np.empty((len(copies), self._gaps.shape[0]), np.int32)
        np.cumsum(self._gaps @ copies.T, axis=0, dtype=np.int32, out=ahead.T)
        return map(self._curves, copies, ahead)

    def _curves(self, copies: Ints, ahead_of_stop: Ints) -> Curves:
        repeats = copies.take(self._image)
        start = offsets(repeats)
        source = np.cumsum(np.bincount(start[1:]))[: start[-1]]  # as np.repeat gives, but sooner
        contenders = self._contenders.take(source)
        earlier_copies = np.arange(len(source)) - start.take(source)
        ahead = ahead_of_stop.take(self._stop_of_contender.take(source))
        ahead += earlier_copies * contenders.counts
        sample = Sample(self._table, self._subset, copies)
        ahead_of_class = ahead_of_stop[self._stop_of_class]
        return curves_through(sample, contenders, ahead, start[self._first], ahead_of_class)
