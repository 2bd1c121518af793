"""Matching one shard: the matches, and what each row counts as without one."""

from dataclasses import dataclass, replace

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.matching.annotations import is_possible
from mapdiff.matching.by_object import match_by_object
from mapdiff.matching.claims import match_by_detection
from mapdiff.matching.columns import Matches
from mapdiff.matching.conditions import box_columns, subset_bits
from mapdiff.matching.detections import area_of
from mapdiff.matching.lanes import Lanes
from mapdiff.matching.pairs import Pairs, pairs_across_classes
from mapdiff.matching.select import Selection
from mapdiff.matching.shard import Shard
from mapdiff.matching.status import Reason
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class MatchedShard:
    """The columns that matching adds to a shard's rows. See `columns.py`."""

    reason: Ints
    fp_unless_matched: Ints
    counted: Ints
    matches: Matches


def match_shard(
    shard: Shard, selection: Selection, pairs: Pairs, protocol: Protocol, lanes: Lanes
) -> MatchedShard:
    annotations, detections, queue = shard.annotations, shard.detections, selection.queue
    wanted = [subset.annotations for subset in lanes.subsets]
    counted = subset_bits(annotations.columns, wanted, len(annotations.row))
    counted *= annotations.reason == Reason.NONE

    area = area_of(detections, protocol)
    wanted = [subset.detections for subset in lanes.subsets]
    in_subset = subset_bits(box_columns(detections.boxes, area), wanted, len(detections))
    reason = selection.dropped.copy()
    if protocol.degenerate == "ignore":
        reason[~is_possible(area) & (reason == 0)] = Reason.IMPOSSIBLE_AREA
    if protocol.judged == "exhaustive":
        partial = np.isin(queue.group, shard.data.federation.partial)
        reason[queue.row[partial]] = Reason.NOT_EXHAUSTIVE

    if protocol.match == "by-object":
        present = np.isin(selection.dropped, (Reason.NONE, Reason.UNSCORED_CLASS))
        outside = np.flatnonzero(present & (in_subset != (1 << len(lanes.subsets)) - 1))
        strangers = _pairs_with_other_classes(shard, outside, protocol, lanes)
        matches = match_by_object(
            shard, queue, pairs, strangers, counted, in_subset, protocol, lanes
        )
    else:
        matches = match_by_detection(shard, queue, pairs, counted, protocol, lanes)
    return MatchedShard(reason, in_subset * (reason == 0), counted, matches)


def _pairs_with_other_classes(shard: Shard, rows: Ints, protocol: Protocol, lanes: Lanes) -> Pairs:
    objects, detections = shard.annotations.objects, shard.detections
    pairs = pairs_across_classes(shard.data, objects, detections[rows], protocol, lanes.least)
    pairs = replace(pairs, detection=rows[pairs.detection])
    return pairs[np.flatnonzero(detections.label[pairs.detection] != objects.label[pairs.object])]
