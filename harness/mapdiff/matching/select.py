"""Which of a shard's detections take part, in the order in which they choose objects."""

from dataclasses import dataclass

import numpy as np

from mapdiff.data.arrays import Flags, Ints, rank_in_run, sort_best_first
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.matching.shard import Shard
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Queue:
    """Detections by group, best score first."""

    row: Ints
    group: Ints
    rank: Ints  # within the group, from 0


def line_up(data: Dataset, detections: Detections) -> Queue:
    group, row = sort_best_first(data.group(detections), detections.score)
    return Queue(row, group, rank_in_run(group))


def cap_of(protocol: Protocol, objects: Objects) -> int | None:
    """The cap in force, given all the objects of the data set."""
    if protocol.cap is None:
        return None
    busiest = int(np.bincount(objects.image).max(initial=0)) if protocol.cap.grows else 0
    return max(protocol.cap.limit, busiest)


def select(
    shard: Shard, queue: Queue, protocol: Protocol, cap: int | None, dropped_images: Ints
) -> Queue:
    """The queue without the detections that the protocol discards."""
    detections = shard.detections
    keep = judged(shard, protocol)
    if len(dropped_images):
        keep &= ~np.isin(detections.image, dropped_images)
    if protocol.degenerate == "drop":
        keep &= detections.area > 0
    if protocol.degenerate == "drop-detections":
        keep &= (detections.boxes.sides > 0).all(axis=0)
    if cap is not None:
        keep[over_cap(detections, queue, cap, protocol.cap_per == "image")] = False
    if keep.all():
        return queue
    kept = np.flatnonzero(keep[queue.row])
    group = queue.group[kept]
    return Queue(queue.row[kept], group, rank_in_run(group))


def over_cap(detections: Detections, queue: Queue, cap: int, per_image: bool) -> Ints:
    if not per_image:
        return queue.row[queue.rank >= cap]
    if not (detections.image[cap:] == detections.image[:-cap]).any():
        return np.arange(0)
    image, row = sort_best_first(detections.image, detections.score)
    return row[rank_in_run(image) >= cap]


def judged(shard: Shard, protocol: Protocol) -> Flags:
    data, objects, detections = shard.data, shard.objects, shard.detections
    if protocol.judged == "all":
        return np.ones(len(detections), bool)
    if protocol.judged == "with-objects":
        return np.isin(detections.image, objects.image)
    checked = np.concatenate([data.group(objects), data.federation.verified])
    return ~data.federation.listed[detections.image] | np.isin(data.group(detections), checked)
