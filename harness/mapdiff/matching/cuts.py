"""Cuts that are made after matching: a score floor, and caps that depend on the whole data set.

Each only ever drops the worst detections of an image and class. So shards can be matched without
them, and one matching serves every floor.
"""

from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Flags, rank_in_run, sort_best_first, sort_stably
from mapdiff.matching.status import Reason
from mapdiff.matching.table import MatchTable
from mapdiff.protocols.protocol import Protocol


def has_late_cap(protocol: Protocol) -> bool:
    if protocol.cap is None or protocol.cap_per == "file":
        return False
    return protocol.cap.grows or protocol.cap_per == "dataset"


def before_cuts(protocol: Protocol) -> Protocol:
    """The protocol to match under."""
    if not has_late_cap(protocol):
        return protocol
    return replace(
        protocol, cap=None, cap_per="dataset" if protocol.cap_per == "dataset" else "class"
    )


def after_cuts(table: MatchTable, protocol: Protocol) -> MatchTable:
    """A table that was matched under `before_cuts(protocol)`, with those cuts made."""
    if has_late_cap(protocol):
        table = table.without(_over_cap(table, protocol), Reason.OVER_CAP)
    if protocol.min_score is not None:
        table = table.without(table.detections.score < protocol.min_score, Reason.LOW_SCORE)
    return table


def cap_in_force(table: MatchTable, protocol: Protocol) -> int | None:
    """The protocol's cap on this data, once it has grown."""
    if protocol.cap is None:
        return None
    if not protocol.cap.grows or protocol.cap_per == "file":
        return protocol.cap.limit
    return max(protocol.cap.limit, int(np.bincount(table.annotations.image).max(initial=0)))


def _over_cap(table: MatchTable, protocol: Protocol) -> Flags:
    detections, cap = table.detections, cap_in_force(table, protocol)
    over = np.zeros(len(detections), bool)
    pool = detections.label if protocol.cap_per == "dataset" else detections.image
    if cap is None or np.bincount(pool).max(initial=0) <= cap:
        return over
    rows = np.flatnonzero(detections.reason != Reason.IN_IGNORE_REGION)
    if protocol.cap_per == "class":
        pool = pool.astype(np.int64) * len(table.data.classes) + detections.label
    if protocol.cap_per == "dataset" and detections.position is not None:
        rows = rows[sort_stably(detections.position[rows])[1]]
    pool, order = sort_best_first(pool[rows], detections.score[rows])
    over[rows[order[rank_in_run(pool) >= cap]]] = True
    return over
