"""pycocotools' arrays of precision, recall and scores, read from MatchTables a slice at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mapdiff.compat.run import RangeTable
from mapdiff.data.arrays import Floats, Ints, rank_in_run, sort_best_first
from mapdiff.matching.status import Reason
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.at_recall import AtRecall, at_recall, precision_at, score_at
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.recall import Recall
from mapdiff.metrics.tracing import ranked_columns, trace_curves
from mapdiff.parallel import available_workers, run_all

UNDEFINED = -1.0  # of a class without objects
_EPSILON = float(np.spacing(1))  # pycocotools' guard against 0 / 0, which can tip a printed digit
_ROWS_WORTH_THREADS = 1 << 15


class Arrays:
    """A slice is that of one area range and one cap, each given by its place in its list.

    Args:
        tables: For each area range, a table for each pass over the thresholds.
        thresholds: The place of each wanted threshold among those of the passes.
        levels: The levels of recall.
        caps: The most detections that count in each image and class.
        matched_cap: The cap that the tables were matched under, if it is known.
    """

    def __init__(
        self,
        tables: Sequence[Sequence[RangeTable]],
        thresholds: Ints,
        levels: Any,
        caps: Sequence[int],
        matched_cap: int | None,
    ) -> None:
        self._tables, self._thresholds = tables, thresholds
        self._levels = np.array(levels, np.float64).ravel()
        self._caps, self._matched_cap = list(caps), matched_cap
        self._capped: dict[tuple[MatchTable, int], MatchTable] = {}
        self._traced: dict[tuple[int, int | None], list[Curves]] = {}
        self._precision: dict[tuple[int, int], Floats] = {}

    def precision(self, area: int, cap: int) -> Floats:
        """Thresholds by levels by classes."""
        if (area, cap) not in self._precision:
            self._precision[area, cap] = self._at_levels(area, cap, _precision_of)
        return self._precision[area, cap]

    def scores(self, area: int, cap: int) -> Floats:
        """Thresholds by levels by classes."""
        return self._at_levels(area, cap, _scores_of)

    def recall(self, area: int, cap: int) -> Floats:
        """Thresholds by classes."""
        reducer = Recall(among_best=self._caps[cap])
        curves = self._curves(area, None)
        return self._by_threshold(curves, [reducer.by_curve(own)[:, None] for own in curves])[
            ..., 0
        ]

    def prepare(self, slices: Iterable[tuple[int, int]]) -> None:
        """Work out these slices' precision side by side."""
        slices = list(dict.fromkeys(slices))
        rows = 0
        for area, cap in slices:
            for own in self._tables[area]:  # once, before the threads need them
                ranked_columns(self._under_cap(own.table, self._lower_cap(cap)))
                rows = len(own.table.detections)
        workers = available_workers() if rows >= _ROWS_WORTH_THREADS else 1
        run_all([partial(self.precision, *each) for each in slices], workers)

    def in_full(self, classes: int, areas: int, caps: int) -> dict[str, Floats]:
        """The three arrays of `COCOeval.eval`. Places that have no slice are undefined."""
        shape = (len(self._thresholds), len(self._levels), classes, areas, caps)
        precision, scores = np.full(shape, UNDEFINED), np.full(shape, UNDEFINED)
        recall = np.full((shape[0], *shape[2:]), UNDEFINED)
        slices = [(a, m) for a in range(len(self._tables)) for m in range(len(self._caps))]
        self.prepare(slices)
        for area, cap in slices:
            known = slice(len(self._tables[area][0].table.data.classes))
            precision[:, :, known, area, cap] = self.precision(area, cap)
            scores[:, :, known, area, cap] = self.scores(area, cap)
            recall[:, known, area, cap] = self.recall(area, cap)
        return {"precision": precision, "recall": recall, "scores": scores}

    def _lower_cap(self, cap: int) -> int | None:
        """The cap at this place, or None if the tables have no detection beyond it."""
        limit = self._caps[cap]
        return None if limit == self._matched_cap and limit > 0 else limit

    def _under_cap(self, table: MatchTable, limit: int | None) -> MatchTable:
        if limit is None:
            return table
        if (table, limit) not in self._capped:
            self._capped[table, limit] = table.without(_ranks(table) >= limit, Reason.OVER_CAP)
        return self._capped[table, limit]

    def _curves(self, area: int, limit: int | None) -> list[Curves]:
        if (area, limit) not in self._traced:
            self._traced[area, limit] = [
                trace_curves(self._under_cap(table, limit), subset)
                for table, subset in self._tables[area]
            ]
        return self._traced[area, limit]

    def _at_levels(self, area: int, cap: int, read: Callable[[Curves, AtRecall], Floats]) -> Floats:
        curves, values = self._curves(area, self._lower_cap(cap)), []
        for own in curves:
            where = at_recall(own, self._levels)
            # pycocotools gives up at the first level that is not reached, though a later be lower.
            reached = np.logical_and.accumulate(where.reached, axis=1)
            values.append(read(own, where._replace(reached=reached)))
        return self._by_threshold(curves, values).transpose(0, 2, 1)

    def _by_threshold(self, curves: list[Curves], values: list[Floats]) -> Floats:
        """From a row for each curve of each pass, to thresholds by classes by columns."""
        parts = []
        for own, rows in zip(curves, values, strict=True):
            table = _table_of(own)
            rows[own.objects == 0] = UNDEFINED
            shape = (len(table.protocol.iou), len(table.data.classes), rows.shape[1])
            parts.append(rows.reshape(shape))
        return np.concatenate(parts)[self._thresholds]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_capped": {}, "_traced": {}}


def _table_of(curves: Curves) -> MatchTable:
    assert curves.sample is not None
    return curves.sample.table


def _ranks(table: MatchTable) -> Ints:
    """Each detection's rank among those of its image and class, from 0."""
    if _ranks not in table.memo:
        rows = table.detections
        group, order = sort_best_first(
            rows.image * len(table.data.classes) + rows.label, rows.score
        )
        table.memo[_ranks] = np.empty(len(rows), np.int64)
        table.memo[_ranks][order] = rank_in_run(group)
    return table.memo[_ranks]


def _precision_of(curves: Curves, where: AtRecall) -> Floats:
    return precision_at(curves, where, _EPSILON)


def _scores_of(curves: Curves, where: AtRecall) -> Floats:
    """A recall of 0 is reached by the best detection of the class, even if that is ignored."""
    table = _table_of(curves)
    start = table.ranking.class_start
    has_any = np.flatnonzero(np.diff(start))
    first = table.ranking.row[start[has_any]]
    best = np.zeros(len(table.data.classes))
    best[has_any] = table.detections.score[first] * (table.detections.reason[first] == Reason.NONE)
    by_curve = np.tile(best, len(table.protocol.iou))[:, None]
    return np.where((where.tp == 0) & where.reached, by_curve, score_at(curves, where))
