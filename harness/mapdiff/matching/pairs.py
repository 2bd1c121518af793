"""The few (detection, object) pairs that overlap enough to matter, found without trying all."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, blocks, offsets, quantise, ranges, sort_stably
from mapdiff.data.limits import OVERLAPPING_PAIRS
from mapdiff.data.messages import InputError
from mapdiff.matching.overlap import Edges, centre_window, edges_of, overlap
from mapdiff.matching.select import Queue
from mapdiff.matching.shard import Shard
from mapdiff.protocols.protocol import Protocol

PAIRS_PER_BLOCK = 1 << 16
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
    data, objects = shard.data, shard.objects
    try:
        if data.geometry != "box":
            return shape_pairs(shard, queue, protocol, least)
        found, truth = (
            edges_of(rows, data.images, protocol) for rows in (shard.detections, objects)
        )
        return close_pairs(
            found,
            queue.group,
            truth,
            data.group(objects),
            objects.crowd,
            protocol,
            least,
            queue.row,
        )
    except TooManyPairs as error:
        image = data.images.names[objects.image[error.args[0]]]
        pairs = f"more than {OVERLAPPING_PAIRS:,} pairs of a detection and an object"
        raise InputError(
            "limit", f"On the image {image} and those just before it, {pairs} overlap."
        ) from None


def shape_pairs(shard: Shard, queue: Queue, protocol: Protocol, least: float) -> Pairs:
    """Boxes around the shapes rule out most pairs, and the shapes measure the rest."""
    objects, detections = shard.objects, shard.detections
    assert objects.shapes and detections.shapes
    truth = objects.shapes.as_seen(protocol, objects.image, are_objects=True)
    found = detections.shapes.as_seen(protocol, detections.image, are_objects=False)
    own, other = (
        Edges._make([*side.reach(protocol, least), np.ones(len(side.area))])
        for side in (found, truth)
    )
    # Taken for crowds, and with areas of 1, boxes overlap by the area that they share.
    crowd, group = np.ones(len(objects), bool), shard.data.group(objects)
    near = close_pairs(own, queue.group, other, group, crowd, Protocol(), 1e-12, queue.row)
    value = found.overlap(
        queue.row[near.detection], replace(objects, shapes=truth), near.object, protocol, least
    )
    return replace(near, overlap=value.astype(np.float64))[np.flatnonzero(value >= least)]


class TooManyPairs(Exception):
    """With the object at which the limit was passed."""


def close_pairs(
    found: Edges,
    found_group: Ints,
    truth: Edges,
    truth_group: Ints,
    crowd: Flags,
    protocol: Protocol,
    least: float,
    rows: Ints | None = None,
) -> Pairs:
    """If only some `rows` of `found` take part, `found_group` and the result go by place in those."""
    if not len(truth_group) or not len(found_group):
        return Pairs(np.arange(0), np.arange(0), np.zeros(0))
    rows = np.arange(len(found_group)) if rows is None else rows
    centre = np.add(found.x1, found.x2, dtype=np.float64)[rows] / 2
    by_x, start, count = candidates(
        centre, found_group, centre_window(truth.x1, truth.x2, least, protocol), truth_group
    )
    top, bottom = centre_window(truth.y1, truth.y2, least, protocol)
    middle = np.add(found.y1, found.y2, dtype=np.float64)[rows[by_x]] / 2

    parts, total = [], 0
    for low, high in blocks(count, PAIRS_PER_BLOCK):
        obj = np.repeat(np.arange(low, high), count[low:high])
        place = ranges(start[low:high], count[low:high])
        y = middle.take(place)
        level = np.flatnonzero((top.take(obj) <= y) & (y <= bottom.take(obj)))
        obj, detection = obj.take(level), by_x.take(place.take(level))
        value = overlap(found.take(rows[detection]), truth.take(obj), crowd[obj], protocol)
        value = value.astype(np.float64, copy=False)
        close = np.flatnonzero(value >= least)
        parts.append((detection[close], obj[close], value[close]))
        if (total := total + len(close)) > OVERLAPPING_PAIRS:
            raise TooManyPairs(low)
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def candidates(
    centre: Floats, found_group: Ints, window: tuple[Floats, Floats], truth_group: Ints
) -> tuple[Ints, Ints, Ints]:
    """The detections in order of group and centre x, and each object's start and count in that order."""
    first, last = float(np.min(window)), float(np.max(window))
    lowest = min(found_group.min(), truth_group.min())
    groups = int(max(found_group.max(), truth_group.max()) - lowest + 1)
    # Where groups are few and crowded, a table of every key's place is quicker than a search.
    table_bits = (2 * len(centre) // groups).bit_length()
    bits = table_bits if table_bits > 6 else X_BITS

    def key(group: Ints, x: Floats) -> Ints:
        return (group - lowest) << bits | quantise(np.clip(x, first, last), first, last, bits)

    keys, by_x = sort_stably(key(found_group, centre))
    place: Any = (
        offsets(np.bincount(keys, minlength=groups << bits)).take
        if table_bits > 6
        else keys.searchsorted
    )
    start, stop = place(key(truth_group, window[0])), place(key(truth_group, window[1]) + 1)
    return by_x, start, np.maximum(stop - start, 0)
