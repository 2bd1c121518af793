"""Which of a shard's detections take part, in the order in which they choose objects."""

from dataclasses import dataclass

import numpy as np

from mapdiff.data.arrays import Flags, Ints, rank_in_run, sort_best_first
from mapdiff.data.dataset import Dataset, Detections
from mapdiff.matching.classes import scored_classes
from mapdiff.matching.conditions import box_columns, within
from mapdiff.matching.detections import area_of
from mapdiff.matching.regions import under_regions
from mapdiff.matching.shard import Shard
from mapdiff.matching.status import Reason
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import Subset


@dataclass(frozen=True, eq=False)
class Queue:
    """Detections by group (image and class), best score first."""

    row: Ints
    group: Ints
    rank: Ints  # within the group, from 0

    def where(self, keep: Flags) -> "Queue":
        """The queue of the rows that `keep` marks."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep[self.row])
        return Queue(self.row[kept], self.group[kept], rank_in_run(self.group[kept]))


@dataclass(frozen=True, eq=False)
class Selection:
    queue: Queue
    dropped: Ints  # by row: why it is not in the queue, or Reason.NONE


def line_up(data: Dataset, detections: Detections) -> Queue:
    group, row = sort_best_first(data.group(detections), detections.score)
    return Queue(row, group, rank_in_run(group))


def select(
    shard: Shard, queue: Queue, protocol: Protocol, subset: Subset, dropped_images: Ints
) -> Selection:
    """Take out of the queue the detections that the protocol discards.

    Those under ignore regions go before the cap is applied. All others use up a place in it.
    """
    data, detections = shard.data, shard.detections
    dropped = np.zeros(len(detections), np.uint8)
    if not (scored := scored_classes(data, protocol)).all():
        dropped[~scored[detections.label]] = Reason.UNSCORED_CLASS
    if protocol.judged != "all":
        dropped[~_is_judged(shard, protocol)] = Reason.UNJUDGED
    if len(dropped_images):
        dropped[np.isin(detections.image, dropped_images)] = Reason.REPEATED_LABEL
    if protocol.degenerate == "drop":
        dropped[area_of(detections, protocol) <= 0] = Reason.IMPOSSIBLE_SIZE
    if protocol.degenerate == "drop-detections":
        dropped[(detections.boxes.sides <= 0).any(axis=0)] = Reason.IMPOSSIBLE_SIZE
    if subset.other_detections == "dropped":
        columns = box_columns(detections.boxes, area_of(detections, protocol))
        dropped[~within(columns, subset.detections, len(detections))] = Reason.OUTSIDE_SUBSET
    if protocol.crowd == "mask":
        covered = under_regions(detections, data)
        dropped[covered] = Reason.IN_IGNORE_REGION
        queue = queue.where(~covered)
    if protocol.cap is not None:
        over = _over_cap(detections, queue, protocol.cap.limit, protocol.cap_per)
        dropped[over] = Reason.OVER_CAP
    return Selection(queue.where(dropped == 0), dropped)


def _over_cap(detections: Detections, queue: Queue, cap: int, cap_per: str) -> Ints:
    if cap_per == "class":
        return queue.row[queue.rank >= cap]
    if not (detections.image[cap:] == detections.image[:-cap]).any():
        return np.arange(0)
    rows = np.sort(queue.row)
    merit = -detections.position[rows] * 1.0 if cap_per == "file" else detections.score[rows]
    image, order = sort_best_first(detections.image[rows], merit)
    return rows[order[rank_in_run(image) >= cap]]


def _is_judged(shard: Shard, protocol: Protocol) -> Flags:
    data, objects, detections = shard.data, shard.annotations.objects, shard.detections
    if protocol.judged == "with-objects":
        return np.isin(detections.image, objects.image)
    checked = np.concatenate([data.group(objects), data.federation.verified])
    return ~data.federation.listed[detections.image] | np.isin(data.group(detections), checked)
