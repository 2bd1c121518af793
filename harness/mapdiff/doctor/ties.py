"""How far the order of detections with equal scores can move a metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, count_before, run_starts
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
    return len(_tied_places(table).place)


def ap_range_at_most(table: MatchTable) -> float:
    """A quick and generous estimate of how far ties can move a plain mean AP over all detections.

    A class's AP is a weighted mean of precisions, so it moves no further than any of them can.
    """
    place, start, stop = _tied_places(table)
    if not len(place):
        return 0.0
    class_start, annotations = table.ranking.class_start, table.annotations
    label = np.searchsorted(class_start, place, "right") - 1
    objects = np.bincount(annotations.label[annotations.counted != 0], minlength=len(class_start))
    # Half the place, since ignored detections have one too.
    least_rank = np.maximum((start - class_start[label]) / 2, 1)
    precision = np.minimum(objects[label] / least_rank, 1)
    by_class = np.zeros(len(class_start))
    np.maximum.at(by_class, label, precision * np.minimum((stop - start - 1) / least_rank, 1))
    # One true positive stands for its own step of recall and a few before it, or for one of VOC's 11.
    weight = np.bincount(label, np.maximum(5 / np.maximum(objects[label], 1), 0.1), len(by_class))
    by_class *= np.minimum(weight, 1)
    return float(by_class.sum() / max(np.count_nonzero(objects), 1))


class _Ties(NamedTuple):
    """Places in a table's ranking, each with where its class and score start and stop."""

    place: Ints
    start: Ints
    stop: Ints


def _ties_around(table: MatchTable) -> _Ties:
    """For every match, in the order of the ranking."""
    if _Ties not in table.memo:
        ranking, place = table.ranking, ranked_columns(table).place
        is_border = np.append(run_starts(table.detections.score[ranking.row]), True)
        is_border[ranking.class_start] = True
        start, stop = place.copy(), place + 1
        tied = np.flatnonzero(~(is_border[start] & is_border[stop]))
        borders = np.flatnonzero(is_border)
        after = np.searchsorted(borders, place[tied], "right")
        start[tied], stop[tied] = borders[after - 1], borders[after]
        table.memo[_Ties] = _Ties(place, start, stop)
    ties: _Ties = table.memo[_Ties]
    return ties


def _tied_places(table: MatchTable) -> _Ties:
    """One row for each matched detection that is in a tie."""
    ties = _ties_around(table)
    is_tied = (ties.stop - ties.start > 1) & run_starts(ties.place)
    return _Ties(*(column[is_tied] for column in ties))


def _extremes(table: MatchTable, curves: Curves) -> list[Curves]:
    """The curves with true positives first among equal scores, and with them last."""
    if not len(curves.rank) or not tied_matches(table):
        return []
    ahead, behind = _tied_false_positives(table, curves)
    if not ahead.any() and not behind.any():
        return []

    def reordered(index: int, tp_first: bool) -> Curve:
        curve = curves.in_full(index)
        return curve.reordered(np.lexsort((curve.hit != tp_first, -curve.score)))

    return [
        replace(
            curves,
            rank_or_streaks=curves.rank - ahead,
            in_full=lambda i: reordered(i, tp_first=True),
        ),
        replace(
            curves,
            rank_or_streaks=curves.rank + behind,
            in_full=lambda i: reordered(i, tp_first=False),
        ),
    ]


def _tied_false_positives(table: MatchTable, curves: Curves) -> tuple[Ints, Ints]:
    """By true positive: the false positives of its score that are ranked ahead of it, and behind."""
    assert curves.sample is not None and curves.match is not None
    ranked, subset = ranked_columns(table), curves.sample.subset
    ties = _ties_around(table)
    tied = np.flatnonzero(ties.stop - ties.start > 1)
    place, start, stop = (column[tied] for column in ties)

    # All that follows is by tied match, in the order of the ranking.
    may_be_fp: Flags = ranked.fp_unless_matched & (1 << subset) != 0
    may_be_fp_before = count_before(may_be_fp)
    if_unmatched_ahead = may_be_fp_before[place] - may_be_fp_before[start]
    if_unmatched_behind = may_be_fp_before[stop] - may_be_fp_before[place]
    first, own, last = (np.searchsorted(place, at) for at in (start, place, stop))
    tp_lanes = ranked.tp[tied]
    matched_lanes = (tp_lanes | ranked.ignored[tied]) * may_be_fp[place]

    ahead, behind = [], []
    for threshold in range(len(table.protocol.iou)):
        lane = table.lane(threshold, subset)
        matched_before = count_before(matched_lanes & lane != 0)
        tp = np.flatnonzero(tp_lanes & lane)
        matched_so_far = matched_before[own[tp]]
        ahead.append(if_unmatched_ahead[tp] - (matched_so_far - matched_before[first[tp]]))
        behind.append(if_unmatched_behind[tp] - (matched_before[last[tp]] - matched_so_far))

    is_tied = np.zeros(len(table.matches), bool)
    is_tied[ranked.match[tied]] = True
    by_tp = np.zeros((2, len(curves.rank)), np.int32)
    by_tp[:, np.flatnonzero(is_tied[curves.match])] = np.concatenate(ahead), np.concatenate(behind)
    return by_tp[0], by_tp[1]
