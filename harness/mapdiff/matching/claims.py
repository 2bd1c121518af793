"""Every matching rule, written as an ordered list of claims for the matcher.

A detection's claims come in tiers, and by falling overlap within a tier:

1. objects that count, and difficult objects that compete with them;
2. objects that do not count (out of the size range, or flagged) and crowds that excuse;
3. difficult objects that are consulted only afterwards;
4. a crowd that counts as one object, for the hit;
5. that same crowd, for an excuse.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, sort_best_first, sort_stably
from mapdiff.data.dataset import Objects
from mapdiff.matching.lanes import Lanes
from mapdiff.matching.matcher import UNLIMITED, grant
from mapdiff.matching.pairs import Pairs
from mapdiff.protocols.protocol import Protocol


class Claims(NamedTuple):
    detection: Ints
    object: Ints
    target: Ints  # the object, or UNLIMITED if the claim does not use it up
    lanes: Ints
    counts: Ints  # the lanes in which winning makes a hit; in the others it makes an excuse

    def take(self, rows: Ints) -> "Claims":
        return Claims(*(column[rows] for column in self))


def excusing_difficult(objects: Objects, protocol: Protocol) -> Flags:
    return objects.difficult & ~objects.crowd & (protocol.difficult not in ("none", "removed"))


def counted_sizes(objects: Objects, protocol: Protocol, lanes: Lanes) -> Ints:
    """For each object, the size ranges in which it is one to be found."""
    uncounted = excusing_difficult(objects, protocol)
    uncounted |= objects.crowd & (protocol.crowd == "ignore")
    uncounted |= objects.ignore & (protocol.ignore == "used")
    possible_only = protocol.degenerate in ("ignore", "ignore-objects", "drop")
    return lanes.size_bits(objects.area, possible_only) * ~uncounted


def list_claims(
    pairs: Pairs, objects: Objects, score_positive: Flags, protocol: Protocol, lanes: Lanes
) -> Claims:
    counted = lanes.of_size_bits[counted_sizes(objects, protocol, lanes)]
    if protocol.difficult == "competes-last":
        pairs = pairs[sort_stably(excusing_difficult(objects, protocol)[pairs.object] * 1)[1]]
    tiers: list[Claims] = []
    if protocol.crowd == "group":
        grouped = objects.crowd[pairs.object]
        crowds = best_first(
            pairs[np.flatnonzero(grouped)], objects.label, counted, lanes, last_wins=False
        )
        tiers += group_tiers(crowds, score_positive)
        pairs = pairs[np.flatnonzero(~grouped)]
    claims = best_first(pairs, objects.label, counted, lanes, protocol.iou_tie == "last")
    tiers = [*object_tiers(claims, objects, protocol, lanes), *tiers]
    tiers = [tier.take(np.flatnonzero(tier.lanes != 0)) for tier in tiers]
    claims = Claims(*map(np.concatenate, zip(*tiers, strict=True)))
    return claims.take(sort_stably(claims.detection)[1])


def best_first(pairs: Pairs, label: Ints, counted: Ints, lanes: Lanes, last_wins: bool) -> Claims:
    """One claim a pair, on every lane whose threshold it passes."""
    step = -1 if last_wins else 1
    detection, order = sort_best_first(pairs.detection[::step], pairs.overlap[::step])
    obj = pairs.object[::step][order]
    return Claims(
        detection, obj, obj, lanes.passed_by(pairs.overlap[::step][order], label[obj]), counted[obj]
    )


def first_choice(detection: Ints, lanes: Ints) -> Ints:
    """Of each claim's lanes, those that none of its detection's earlier claims has."""
    return grant(detection, np.full(len(detection), UNLIMITED), lanes)


def object_tiers(
    claims: Claims, objects: Objects, protocol: Protocol, lanes: Lanes
) -> Iterator[Claims]:
    detection, passed = claims.detection, claims.lanes
    difficult = excusing_difficult(objects, protocol)[claims.object]
    unlimited = difficult | objects.crowd[claims.object]
    claims = claims._replace(target=np.where(unlimited, UNLIMITED, claims.object))

    contended: Ints = passed & claims.counts
    if protocol.difficult != "after":
        contended |= passed * difficult
    if protocol.match != "best-free":
        contended = first_choice(detection, contended)
    if protocol.match == "once":
        winners = grant(detection, claims.target, contended & lanes.lowest)
        contended = passed & lanes.at_all_thresholds(winners)
    yield claims._replace(lanes=contended)

    yield claims._replace(lanes=(passed & ~claims.counts) * ~difficult)

    if protocol.difficult == "after":
        fitted = np.zeros(detection.max(initial=0) + 1, np.int64)
        np.bitwise_or.at(fitted, detection, passed * ~unlimited)
        yield claims._replace(lanes=(passed & ~fitted[detection]) * difficult)


def group_tiers(claims: Claims, score_positive: Flags) -> Iterator[Claims]:
    chosen = first_choice(claims.detection, claims.lanes)
    yield claims._replace(lanes=chosen * score_positive[claims.detection])
    unlimited = np.full(len(chosen), UNLIMITED)
    yield claims._replace(lanes=chosen, target=unlimited, counts=np.zeros_like(chosen))
