"""The few (detection, object) pairs that overlap enough to matter, found without trying all."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mapdiff.core.arrays import Floats, Ints, quantise, ranges, sort_stably
from mapdiff.core.limits import OVERLAPPING_PAIRS
from mapdiff.core.messages import InputError
from mapdiff.core.overlap import Edges, centre_window, edges_of, overlap
from mapdiff.core.protocol import Protocol
from mapdiff.core.select import Queue
from mapdiff.core.shard import Shard

PAIRS_PER_BLOCK = 1 << 15
X_BITS = 12


@dataclass(frozen=True, eq=False)
class Pairs:
    """In order of object."""

    detection: Ints  # place in the queue
    object: Ints  # row in the shard
    overlap: Floats

    def __getitem__(self, rows: Ints) -> "Pairs":
        return Pairs(self.detection[rows], self.object[rows], self.overlap[rows])


def find_pairs(shard: Shard, queue: Queue, protocol: Protocol, least: float) -> Pairs:
    """Pairs of one group whose overlap is at least `least`, which must be above 0."""
    if not len(shard.objects) or not len(queue.row):
        return Pairs(np.arange(0), np.arange(0), np.zeros(0))
    found = edges_of(shard.detections, shard.data.images, protocol)
    truth = edges_of(shard.objects, shard.data.images, protocol)
    by_x, start, count = candidates(shard, queue, found, centre_window(truth, least, protocol))

    blocks, total = [], 0
    cuts = np.searchsorted(np.cumsum(count), np.arange(0, count.sum(), PAIRS_PER_BLOCK)[1:])
    for low, high in pairwise([0, *cuts.tolist(), len(count)]):
        obj = np.repeat(np.arange(low, high), count[low:high])
        detection = by_x[ranges(start[low:high], count[low:high])]
        crowd = shard.objects.crowd[obj]
        value = overlap(found.take(queue.row[detection]), truth.take(obj), crowd, protocol)
        value = value.astype(np.float64, copy=False)
        close = np.flatnonzero(value >= least)
        blocks.append((detection[close], obj[close], value[close]))
        if (total := total + len(close)) > OVERLAPPING_PAIRS:
            image = shard.data.images.names[shard.objects.image[low]]
            pairs = f"more than {OVERLAPPING_PAIRS:,} pairs of a detection and an object"
            raise InputError(
                "limit", f"On the image {image} and those just before it, {pairs} overlap."
            )
    return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))


def candidates(
    shard: Shard, queue: Queue, found: Edges, window: tuple[Floats, Floats]
) -> tuple[Ints, Ints, Ints]:
    """The queue in order of group and centre x, and each object's start and count in that order."""
    centre = np.add(found.x1, found.x2, dtype=np.float64) / 2
    first, last = float(np.min(window)), float(np.max(window))

    def key(group: Ints, x: Floats) -> Ints:
        return group << X_BITS | quantise(np.clip(x, first, last), first, last, X_BITS)

    keys, by_x = sort_stably(key(queue.group, centre[queue.row]))
    group = shard.data.group(shard.objects)
    start = np.searchsorted(keys, key(group, window[0]))
    stop = np.searchsorted(keys, key(group, window[1]), "right")
    return by_x, start, np.maximum(stop - start, 0)
