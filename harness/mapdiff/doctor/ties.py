"""How far the order of detections with equal scores can move a metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, run_starts
from mapdiff.evaluation import Evaluation
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.curves import Curve, Curves
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.plan import curves_of
from mapdiff.metrics.tracing import ranked_columns
from mapdiff.protocols.protocol import Protocol


class TieRange(NamedTuple):
    low: float
    high: float


def tie_range(
    evaluation: Evaluation, protocol: Protocol, metric: Metric | None = None
) -> TieRange | None:
    """The values that a metric takes as equal scores are ranked in different orders.

    The ends have every true positive behind, or ahead of, the false positives of its class and
    score. The matching stays as it is.

    Args:
        evaluation: Of the data set.
        protocol: The rules to measure under.
        metric: By default the protocol's headline.

    Returns:
        The lowest and the highest value, or None if the metric is undefined on this data.
    """
    metric = metric or headline_of(protocol)
    table = evaluation.matches(protocol, metric)
    curves = curves_of(table, metric.subset)
    values = [metric.measure(each, protocol).value for each in (curves, *_extremes(table, curves))]
    defined = [value for value in values if value is not None]
    return TieRange(min(defined), max(defined)) if defined else None


def tied_matches(table: MatchTable) -> int:
    """How many matched detections share their score with another detection of their class."""
    ranking, score = table.ranking, table.detections.score
    place = ranking.place[table.matches.detection]
    label = table.detections.label[table.matches.detection]
    is_tied = np.zeros(len(place), bool)
    for neighbour in (place - 1, place + 1):
        in_class = (neighbour >= ranking.class_start[label]) & (
            neighbour < ranking.class_start[label + 1]
        )
        neighbour_score = score[ranking.row.take(neighbour, mode="clip")]
        is_tied |= in_class & (neighbour_score == score[table.matches.detection])
    return int(run_starts(np.sort(place[is_tied])).sum())


def _extremes(table: MatchTable, curves: Curves) -> list[Curves]:
    """The curves with true positives first among equal scores, and with them last."""
    if not len(curves.rank):
        return []
    ahead, behind = _tied_false_positives(table, curves)
    if not ahead.any() and not behind.any():
        return []

    def reordered(index: int, tp_first: bool) -> Curve:
        curve = curves.in_full(index)
        return curve.reordered(np.lexsort((curve.hit != tp_first, -curve.score)))

    return [
        replace(curves, rank=curves.rank - ahead, in_full=lambda i: reordered(i, tp_first=True)),
        replace(curves, rank=curves.rank + behind, in_full=lambda i: reordered(i, tp_first=False)),
    ]


def _tied_false_positives(table: MatchTable, curves: Curves) -> tuple[Ints, Ints]:
    """By true positive: the false positives of its score that are ranked ahead of it, and behind."""
    assert curves.sample is not None and curves.match is not None
    ranked, subset = ranked_columns(table), curves.sample.subset
    start, stop = _tie_around(table, ranked.place)

    # All that follows is by match, in the order of the ranking.
    may_be_fp: Flags = ranked.fp_unless_matched & (1 << subset) != 0
    may_be_fp_before = _count_before(may_be_fp)
    if_unmatched_ahead = may_be_fp_before[ranked.place] - may_be_fp_before[start]
    if_unmatched_behind = may_be_fp_before[stop] - may_be_fp_before[ranked.place]
    first, own, last = (np.searchsorted(ranked.place, at) for at in (start, ranked.place, stop))
    matched_lanes = (ranked.tp | ranked.ignored) * may_be_fp[ranked.place]

    ahead, behind = [], []
    for threshold in range(len(table.protocol.iou)):
        lane = table.lane(threshold, subset)
        matched_before = _count_before(matched_lanes & lane != 0)
        tp = np.flatnonzero(ranked.tp & lane)
        matched_so_far = matched_before[own[tp]]
        ahead.append(if_unmatched_ahead[tp] - (matched_so_far - matched_before[first[tp]]))
        behind.append(if_unmatched_behind[tp] - (matched_before[last[tp]] - matched_so_far))
    return np.concatenate(ahead), np.concatenate(behind)


def _tie_around(table: MatchTable, place: Ints) -> tuple[Ints, Ints]:
    """For places in the ranking: where the detections of that class and score start, and stop."""
    ranking = table.ranking
    is_border = np.append(run_starts(table.detections.score[ranking.row]), True)
    is_border[ranking.class_start] = True
    borders = np.flatnonzero(is_border)
    after = np.searchsorted(borders, place, "right")
    return borders[after - 1], borders[after]


def _count_before(flags: Flags) -> Ints:
    """For each place, and for the end: how many flags are set before it."""
    counts = np.zeros(len(flags) + 1, np.int32)
    np.cumsum(flags, out=counts[1:])
    return counts
