"""The few (detection, object) pairs that overlap enough to matter, found without trying all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, blocks, offsets, quantise, ranges, sort_stably
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.data.limits import OVERLAPPING_PAIRS
from mapdiff.data.messages import InputError
from mapdiff.matching.overlap import Edges, centre_window, edges_of, overlap
from mapdiff.matching.select import Queue
from mapdiff.protocols.protocol import Protocol

PAIRS_PER_BLOCK = 1 << 16
_X_BITS = 12


@dataclass(frozen=True, eq=False)
class Pairs:
    """As they are found, they stand in order of object."""

    detection: Ints
    object: Ints
    overlap: Floats  # IoU, OKS, or for a crowd the share of the detection that it covers

    def __len__(self) -> int:
        return len(self.detection)

    def __getitem__(self, rows: Ints | slice) -> "Pairs":
        return Pairs(self.detection[rows], self.object[rows], self.overlap[rows])

    @staticmethod
    def joined(parts: Sequence["Pairs"]) -> "Pairs":
        columns = zip(*((p.detection, p.object, p.overlap) for p in parts), strict=True)
        return Pairs(*map(np.concatenate, columns))


class TooManyPairs(Exception):
    """With the object at which the limit was passed."""


def find_pairs(
    data: Dataset,
    objects: Objects,
    detections: Detections,
    queue: Queue,
    protocol: Protocol,
    least: float,
) -> Pairs:
    """Pairs of one image and class that overlap by `least` or more.

    Their `detection` is a place in the queue.
    """
    try:
        if least <= 0:
            return _every_pair(data, objects, detections, queue, protocol)
        if data.geometry != "box":
            return _shape_pairs(data, objects, detections, queue, protocol, least)
        boxes, truth = (edges_of(rows, data.images, protocol) for rows in (detections, objects))
        group = data.group(objects)
        return close_pairs(
            boxes, queue.group, truth, group, objects.crowd, protocol, least, queue.row
        )
    except TooManyPairs as error:
        image = data.images.names[objects.image[error.args[0]]]
        pairs = f"more than {OVERLAPPING_PAIRS:,} pairs of a detection and an object"
        raise InputError(
            "limit", f"On the image {image} and those just before it, {pairs} overlap."
        ) from None


def pairs_across_classes(
    data: Dataset, objects: Objects, detections: Detections, protocol: Protocol, least: float
) -> Pairs:
    """Pairs of one image, whatever their classes. Their `detection` is a row of `detections`."""
    rows = np.arange(len(detections))
    one_class = replace(data, classes=("",))
    unlabelled = replace(objects, label=np.zeros_like(objects.label))
    queue = Queue(rows, detections.image, rows)
    return find_pairs(one_class, unlabelled, detections, queue, protocol, least)


def _every_pair(
    data: Dataset, objects: Objects, detections: Detections, queue: Queue, protocol: Protocol
) -> Pairs:
    """Each object with every detection of its group, in the queue's order."""
    place, obj = _all_in_groups(queue, data.group(objects))
    rows = queue.row[place]
    if objects.shapes is None or detections.shapes is None or not len(obj):
        boxes, truth = (edges_of(side, data.images, protocol) for side in (detections, objects))
        value = overlap(boxes.take(rows), truth.take(obj), objects.crowd[obj], protocol)
    else:
        seen = replace(objects, shapes=objects.shapes.as_seen(protocol, objects.image, True))
        shapes = detections.shapes.as_seen(protocol, detections.image, False)
        value = shapes.overlap(rows, seen, obj, protocol, least=1e-300)
    return Pairs(place, obj, value.astype(np.float64))


def _all_in_groups(queue: Queue, group: Ints) -> tuple[Ints, Ints]:
    """The place in the queue and the object of every pair, given each object's group."""
    start = np.searchsorted(queue.group, group)
    count = np.searchsorted(queue.group, group, "right") - start
    if count.sum() > OVERLAPPING_PAIRS:
        raise TooManyPairs(int(np.argmax(np.cumsum(count) > OVERLAPPING_PAIRS)))
    return ranges(start, count), np.repeat(np.arange(len(group)), count)


def _shape_pairs(
    data: Dataset,
    objects: Objects,
    detections: Detections,
    queue: Queue,
    protocol: Protocol,
    least: float,
) -> Pairs:
    """Boxes around the shapes rule out most pairs, and the shapes measure the rest."""
    assert objects.shapes and detections.shapes
    truth = objects.shapes.as_seen(protocol, objects.image, are_objects=True)
    shapes = detections.shapes.as_seen(protocol, detections.image, are_objects=False)
    own, other = shapes.reach(protocol, least), truth.reach(protocol, least)
    group = data.group(objects)
    if own is None or other is None:
        place, obj = _all_in_groups(queue, group)
    else:
        # Taken for crowds, and with areas of 1, boxes overlap by the area that they share.
        boxes, around = (Edges._make([*side, np.ones(side.shape[1])]) for side in (own, other))
        crowd = np.ones(len(objects), bool)
        near = close_pairs(boxes, queue.group, around, group, crowd, Protocol(), 1e-12, queue.row)
        place, obj = near.detection, near.object
    value = shapes.overlap(queue.row[place], replace(objects, shapes=truth), obj, protocol, least)
    return Pairs(place, obj, value.astype(np.float64))[np.flatnonzero(value >= least)]


def close_pairs(
    boxes: Edges,
    group: Ints,
    truth: Edges,
    truth_group: Ints,
    crowd: Flags,
    protocol: Protocol,
    least: float,
    rows: Ints | None = None,
) -> Pairs:
    """Pairs of one group. If only some `rows` of `boxes` take part, `group` and the result go by those."""
    if not len(truth_group) or not len(group):
        return Pairs(np.arange(0), np.arange(0), np.zeros(0))
    rows = np.arange(len(group)) if rows is None else rows
    centre = np.add(boxes.x1, boxes.x2, dtype=np.float64)[rows] / 2
    across = centre_window((truth.x1, truth.x2), (boxes.x1, boxes.x2), least, protocol)
    by_x, start, count = _candidates(centre, group, across, truth_group)
    top, bottom = centre_window((truth.y1, truth.y2), (boxes.y1, boxes.y2), least, protocol)
    middle = np.add(boxes.y1, boxes.y2, dtype=np.float64)[rows[by_x]] / 2

    parts, total = [], 0
    for low, high in blocks(count, PAIRS_PER_BLOCK):
        obj = np.repeat(np.arange(low, high), count[low:high])
        place = ranges(start[low:high], count[low:high])
        y = middle.take(place)
        level = np.flatnonzero((top.take(obj) <= y) & (y <= bottom.take(obj)))
        obj, detection = obj.take(level), by_x.take(place.take(level))
        value = overlap(boxes.take(rows[detection]), truth.take(obj), crowd[obj], protocol)
        value = value.astype(np.float64, copy=False)
        close = np.flatnonzero(value >= least)
        parts.append(Pairs(detection[close], obj[close], value[close]))
        if (total := total + len(close)) > OVERLAPPING_PAIRS:
            raise TooManyPairs(low)
    return Pairs.joined(parts)


def _candidates(
    centre: Floats, group: Ints, window: tuple[Floats, Floats], truth_group: Ints
) -> tuple[Ints, Ints, Ints]:
    """The detections in order of group and centre x, and each object's start and count in that order."""
    first, last = float(np.min(window)), float(np.max(window))
    lowest = min(group.min(), truth_group.min())
    groups = int(max(group.max(), truth_group.max()) - lowest + 1)
    # Where groups are few and crowded, a table of every key's place is quicker than a search.
    table_bits = (2 * len(centre) // groups).bit_length()
    bits = table_bits if table_bits > 6 else _X_BITS

    def key(group: Ints, x: Floats) -> Ints:
        return (group - lowest) << bits | quantise(np.clip(x, first, last), first, last, bits)

    keys, by_x = sort_stably(key(group, centre))
    place: Any = (
        offsets(np.bincount(keys, minlength=groups << bits)).take
        if table_bits > 6
        else keys.searchsorted
    )
    start, stop = place(key(truth_group, window[0])), place(key(truth_group, window[1]) + 1)
    return by_x, start, np.maximum(stop - start, 0)
