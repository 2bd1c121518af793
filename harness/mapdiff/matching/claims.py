"""The rules in which detections choose objects, written as an ordered list of claims for the matcher.

A detection's claims come in tiers, and by falling IoU within a tier:

1. objects that count, and difficult objects that compete with them;
2. objects that do not count (outside the subset, or flagged), and crowds;
3. difficult objects that are consulted only afterwards;
4. a crowd that counts as one object, for a true positive;
5. that same crowd, to be ignored.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, sort_best_first, sort_stably
from mapdiff.matching.annotations import Annotations
from mapdiff.matching.columns import Matches
from mapdiff.matching.lanes import Lanes
from mapdiff.matching.matcher import UNLIMITED, grant
from mapdiff.matching.pairs import Pairs
from mapdiff.matching.select import Queue
from mapdiff.matching.shard import Shard
from mapdiff.protocols.protocol import Protocol


class _Tier(NamedTuple):
    """A claim for each pair."""

    lanes: Ints  # in which it is made
    target: Ints  # the object, or UNLIMITED if the claim does not use it up
    tp: Ints  # the lanes in which winning makes a true positive; in the others it is ignored


def match_by_detection(
    shard: Shard, queue: Queue, pairs: Pairs, counted: Ints, protocol: Protocol, lanes: Lanes
) -> Matches:
    """`counted` has, for each annotation, a bit for each subset in which it is to be found."""
    annotations, objects = shard.annotations, shard.annotations.objects
    pairs = _best_first(pairs, annotations, protocol)
    passed = lanes.passed_by(pairs.overlap, objects.label[pairs.object])
    findable = ~objects.crowd | annotations.group_of
    tp = lanes.of_subset_bits[counted * findable][pairs.object]
    if annotations.group_of.any():
        grouped = annotations.group_of[pairs.object]
        has_score = shard.detections.score[queue.row[pairs.detection]] > 0
        tiers = [
            *_object_tiers(pairs, passed * ~grouped, tp, annotations, protocol, lanes),
            *_group_tiers(pairs, passed * grouped, tp, has_score),
        ]
    else:
        tiers = list(_object_tiers(pairs, passed, tp, annotations, protocol, lanes))

    made = [np.flatnonzero(tier.lanes != 0) for tier in tiers]
    pair = np.concatenate(made)
    detection, order = sort_stably(pairs.detection[pair])
    claims = _Tier._make(
        np.concatenate([column[rows] for column, rows in zip(columns, made, strict=True)])[order]
        for columns in zip(*tiers, strict=True)
    )
    won = grant(detection, claims.target, claims.lanes)

    granted = np.flatnonzero(won != 0)
    won, detection, pair = won[granted], detection[granted], pair[order[granted]]
    tp = won & claims.tp[granted]
    ignored, fp = won ^ tp, None
    if protocol.ids in ("zero", "used"):
        fp = tp * (objects.id[pairs.object[pair]] == 0)
        tp = tp ^ fp
    return Matches(
        detection=queue.row[detection],
        annotation=pairs.object[pair],
        iou=pairs.overlap[pair],
        rank=queue.rank[detection],
        tp=tp,
        ignored=ignored,
        wasted=fp,
    )


def _best_first(pairs: Pairs, annotations: Annotations, protocol: Protocol) -> Pairs:
    """Each detection's pairs by falling IoU, with ties in the order in which they win."""
    step = -1 if protocol.iou_tie == "last" else 1
    if protocol.difficult == "competes-last":
        pairs = pairs[sort_stably(annotations.objects.difficult[pairs.object] * 1)[1]]
    ordered = pairs[::step]
    if annotations.group_of.any():  # among those, the first wins under either rule
        grouped = annotations.group_of[pairs.object]
        ordered = pairs[np.append(np.flatnonzero(~grouped)[::step], np.flatnonzero(grouped))]
    detection, order = sort_best_first(ordered.detection, ordered.overlap)
    return Pairs(detection, ordered.object[order], ordered.overlap[order])


def _first_choice(detection: Ints, lanes: Ints) -> Ints:
    """Of each claim's lanes, those that none of its detection's earlier claims has."""
    return grant(detection, np.full(len(detection), UNLIMITED), lanes)


def _object_tiers(
    pairs: Pairs, passed: Ints, tp: Ints, annotations: Annotations, protocol: Protocol, lanes: Lanes
) -> Iterator[_Tier]:
    detection, objects = pairs.detection, annotations.objects
    difficult = objects.difficult[pairs.object]
    unlimited = difficult | objects.crowd[pairs.object]
    target = np.where(unlimited, UNLIMITED, pairs.object)

    contended: Ints = passed & tp
    if protocol.difficult != "after":
        contended |= passed * difficult
    if protocol.match != "best-free":
        contended = _first_choice(detection, contended)
    if protocol.match == "once":
        winners = grant(detection, target, contended & lanes.lowest)
        contended = passed & lanes.at_all_thresholds(winners)
    yield _Tier(contended, target, tp)

    yield _Tier((passed & ~tp) * ~difficult, target, tp)

    if protocol.difficult == "after":
        fitted = np.zeros(detection.max(initial=0) + 1, np.int64)
        np.bitwise_or.at(fitted, detection, passed * ~unlimited)
        yield _Tier((passed & ~fitted[detection]) * difficult, target, tp)


def _group_tiers(pairs: Pairs, passed: Ints, tp: Ints, has_score: Flags) -> Iterator[_Tier]:
    chosen = _first_choice(pairs.detection, passed)
    yield _Tier(chosen * has_score, pairs.object, tp)
    yield _Tier(chosen, np.full(len(chosen), UNLIMITED), np.zeros_like(chosen))
