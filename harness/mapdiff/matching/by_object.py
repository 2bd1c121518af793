"""The rule in which objects choose detections, afresh at every score cut. It is KITTI's.

Lowering the cut lets in one more detection. Every object then does at least as well as before, and
the counts grow by one true positive, by one false positive, or not at all. That step is recorded as
the detection's status, so the ordinary curve through those has the rule's counts at every cut.

While matching, lane k is the cut that lets in the k + 1 best contenders of an image and class.
"""

from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import KEY_BITS, Flags, Ints, rank_in_run, run_starts
from mapdiff.matching.columns import Matches
from mapdiff.matching.lanes import Lanes
from mapdiff.matching.matcher import grant
from mapdiff.matching.pairs import Pairs
from mapdiff.matching.select import Queue
from mapdiff.matching.shard import Shard
from mapdiff.protocols.protocol import Protocol

_NEVER = np.iinfo(np.int64).max


def match_by_object(
    shard: Shard,
    queue: Queue,
    pairs: Pairs,
    strangers: Pairs,
    counted: Ints,
    in_subset: Ints,
    protocol: Protocol,
    lanes: Lanes,
) -> Matches:
    """Match in each lane apart.

    Args:
        shard: The annotations and detections.
        queue: The detections that take part.
        pairs: Their overlaps with the annotations of their class.
        strangers: Overlaps of annotations with detections of other classes, by row of the shard.
        counted: By annotation, a bit for each subset in which it is to be found.
        in_subset: By detection, the same. One outside (too short, in KITTI) counts neither way.
        protocol: The conventions.
        lanes: The subsets and thresholds.
    """
    objects = shard.annotations.objects
    pairs = replace(pairs, detection=queue.row[pairs.detection])
    passed, strangers_passed = (
        lanes.passed_by(each.overlap, objects.label[each.object]) for each in (pairs, strangers)
    )
    place = np.zeros(len(shard.detections), np.int64)
    place[queue.row] = np.arange(len(queue.row))

    parts = []
    for lane in range(len(lanes.subsets) * len(lanes.thresholds)):
        subset = 1 << (lane // len(lanes.thresholds))
        counts, inside = counted & subset != 0, in_subset & subset != 0
        own = pairs[np.flatnonzero(passed >> lane & 1)]
        on_crowds = own[np.flatnonzero(objects.crowd[own.object])]
        own = own[np.flatnonzero(~objects.crowd[own.object])]
        passing = (strangers_passed >> lane & 1) != 0
        others = strangers[np.flatnonzero(passing & ~inside[strangers.detection])]

        cuts = _taken_by_score(shard, Pairs.joined([own, others]))
        cuts = cuts[np.flatnonzero(counts[cuts.object] & inside[cuts.detection])]
        tp, ignored = _steps(shard, queue, place, own, on_crowds, counts, inside, protocol)
        for column, rows in (("tp", tp), ("ignored", ignored), ("sets_cut", cuts)):
            bits = dict.fromkeys(("tp", "ignored", "sets_cut"), np.zeros(len(rows), np.int64))
            bits[column] = np.full(len(rows), 1 << lane)
            rank = queue.rank[place[rows.detection]]
            parts.append(Matches(rows.detection, rows.object, rows.overlap, rank, **bits))
    return Matches.joined(parts)


def _taken_by_score(shard: Shard, pairs: Pairs) -> Pairs:
    """The first pass, which finds the scores to cut at: each object takes its most confident."""
    detections, objects = shard.detections, shard.annotations.objects
    pairs = pairs[np.flatnonzero(~objects.crowd[pairs.object])]
    pairs = pairs[np.lexsort((pairs.detection, -detections.score[pairs.detection], pairs.object))]
    # Classes are scored apart, so a detection can be taken once in each.
    in_class = pairs.detection * len(shard.data.classes) + objects.label[pairs.object]
    target = np.unique(in_class, return_inverse=True)[1]
    return pairs[np.flatnonzero(grant(pairs.object, target, np.ones(len(pairs), np.int64)))]


def _steps(
    shard: Shard,
    queue: Queue,
    place: Ints,
    pairs: Pairs,
    on_crowds: Pairs,
    counts: Flags,
    inside: Flags,
    protocol: Protocol,
) -> tuple[Pairs, Pairs]:
    """The second pass: the detections that add a true positive, and those that add nothing."""
    # An object prefers the highest IoU among detections in the subset. What it takes outside is moot.
    pairs = pairs[np.flatnonzero(inside[pairs.detection])]
    listed = -pairs.detection if protocol.iou_tie == "last" else pairs.detection
    pairs = pairs[np.lexsort((listed, -pairs.overlap, pairs.object))]
    places, contender = np.unique(place[pairs.detection], return_inverse=True)
    rank, row = rank_in_run(queue.group[places]), queue.row[places]
    group_start = np.arange(len(places)) - rank

    first_won, last_won = _cuts_won(pairs.object, contender, rank[contender], queue.group[places])
    winning = np.flatnonzero(first_won != _NEVER)

    # The contender whose cut first lets an object take anything adds that object.
    by_object = winning[np.lexsort((first_won[winning], pairs.object[winning]))]
    first = by_object[run_starts(pairs.object[by_object])]
    first = first[counts[pairs.object[first]]]
    adds_tp = group_start[contender[first]] + first_won[first]
    tp = Pairs(row[adds_tp], pairs.object[first], pairs.overlap[first])

    # The contender whose cut first leaves a detection over adds that false positive.
    left_over_from = rank.copy()
    np.maximum.at(left_over_from, contender[winning], last_won[winning] + 1)
    group_size = np.bincount(group_start)[group_start] if len(places) else rank
    is_fp = (left_over_from < group_size) & ~np.isin(row, on_crowds.detection)
    counting = np.concatenate([tp.detection, row[(group_start + left_over_from)[is_fp]]])

    # Any other detection is ignored for the object that it takes on arrival, or for its crowd.
    on_arrival = pairs[np.flatnonzero(first_won == rank[contender])]
    ignored = Pairs.joined([on_arrival, on_crowds[np.argsort(-on_crowds.overlap, kind="stable")]])
    ignored = ignored[np.unique(ignored.detection, return_index=True)[1]]
    return tp, ignored[np.flatnonzero(~np.isin(ignored.detection, counting))]


def _cuts_won(obj: Ints, contender: Ints, rank: Ints, group: Ints) -> tuple[Ints, Ints]:
    """For each claim of an object on a contender, the first and last cut at which it is granted.

    `rank` is each claim's contender's, and `group` is by contender.
    """
    first, last = np.full(len(obj), _NEVER), np.full(len(obj), -1)
    cuts = np.searchsorted(group, group, "right") - np.searchsorted(group, group)
    for start in range(0, cuts.max(initial=0), KEY_BITS - 1):
        open_cuts = np.minimum(cuts[contender] - start, KEY_BITS - 1)
        rows = np.flatnonzero((open_cuts > 0) & (rank - start < open_cuts))
        wanted = (1 << open_cuts[rows]) - (1 << np.maximum(rank[rows] - start, 0))
        won = grant(obj[rows], contender[rows], wanted)
        rows, won = rows[won != 0], won[won != 0]
        # The cuts at which a claim is granted are consecutive, so their bits are one run.
        lowest = won & -won
        first[rows] = np.minimum(first[rows], start + _exponent(lowest))
        last[rows] = start + _exponent(won + lowest) - 1
    return first, last


def _exponent(power_of_two: Ints) -> Ints:
    return np.frexp(power_of_two)[1] - 1
