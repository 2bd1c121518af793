"""What became of each detection in each lane: a hit, excused, or a false positive."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from mapdiff.data.arrays import Flags, Ints, run_starts
from mapdiff.matching.claims import counted_sizes, list_claims
from mapdiff.matching.lanes import Lanes
from mapdiff.matching.matcher import grant
from mapdiff.matching.pairs import Pairs
from mapdiff.matching.select import Queue
from mapdiff.matching.shard import Shard
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Most detections match nothing, so only two small columns cover them all."""

    liable: Ints  # by detection: the size ranges in which it is a false positive unless matched
    matched: Flags  # by detection: it has a row in the next three columns
    hit: Ints  # lanes
    excused: Ints  # lanes
    rank: Ints  # among the detections of its image and class
    counted: Ints  # by object: the size ranges in which it is one to be found


def concatenate(parts: Sequence[Verdicts]) -> Verdicts:
    """The verdicts of consecutive shards, as one."""
    return Verdicts(
        *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Verdicts))
    )


def judge(shard: Shard, queue: Queue, pairs: Pairs, protocol: Protocol, lanes: Lanes) -> Verdicts:
    objects, detections = shard.objects, shard.detections
    claims = list_claims(pairs, objects, (detections.score > 0)[queue.row], protocol, lanes)
    won = grant(claims.detection, claims.target, claims.lanes)
    granted = np.flatnonzero(won != 0)
    won, counts, detection = won[granted], claims.counts[granted], claims.detection[granted]
    hit = won & counts
    if protocol.ids in ("zero", "used"):
        hit *= objects.id[claims.object[granted]] != 0

    starts = np.flatnonzero(run_starts(detection))
    row = queue.row[detection[starts]]
    matched = np.zeros(len(detections), bool)
    matched[row] = True
    by_row = np.argsort(row)
    return Verdicts(
        liable=liable_sizes(shard, queue, protocol, lanes),
        matched=matched,
        hit=np.bitwise_or.reduceat(hit, starts)[by_row],
        excused=np.bitwise_or.reduceat(won & ~counts, starts)[by_row],
        rank=queue.rank[detection[starts]][by_row],
        counted=counted_sizes(objects, protocol, lanes),
    )


def liable_sizes(shard: Shard, queue: Queue, protocol: Protocol, lanes: Lanes) -> Ints:
    liable = np.zeros(len(shard.detections), bool)
    exhaustive_only = protocol.judged == "exhaustive"
    liable[queue.row] = (
        ~np.isin(queue.group, shard.data.federation.partial) if exhaustive_only else 1
    )
    return lanes.size_bits(shard.detections.area, protocol.degenerate == "ignore") * liable
