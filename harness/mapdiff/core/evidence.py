"""Which objects the confident detections land on, whatever their class.

That tells one reading of the input from another. It is measured on a sample of the images.
"""

from dataclasses import dataclass, replace

import numpy as np

from mapdiff.core.arrays import Ints, ranges, rank_in_run, sort_best_first
from mapdiff.core.dataset import Dataset
from mapdiff.core.pairs import find_pairs
from mapdiff.core.protocol import Protocol
from mapdiff.core.select import line_up
from mapdiff.core.shard import Shard

MOST_OBJECTS = 2000
MOST_PER_IMAGE = 100


@dataclass(frozen=True)
class Meetings:
    """Every pair of a detection and an object with an IoU of 0.5 or more."""

    detection: Ints
    object: Ints


def confident_sample(data: Dataset, depth: int = 1) -> Dataset:
    """Evenly spread images, each with its objects and `depth` times as many of its best detections."""
    bounds = np.arange(len(data.images) + 1)
    first_object = np.searchsorted(data.objects.image, bounds)
    first_detection = np.searchsorted(data.detections.image, bounds)
    objects, detections = np.diff(first_object), np.diff(first_detection)
    images = np.flatnonzero(objects * detections)
    images = images[:: max(1, min(objects[images].sum() // MOST_OBJECTS, len(images) // 10))]

    rows = ranges(first_detection[images], detections[images])
    image, order = sort_best_first(data.detections.image[rows], data.detections.score[rows])
    best = rows[order[rank_in_run(image) < np.minimum(objects * depth, MOST_PER_IMAGE)[image]]]
    return replace(
        data,
        objects=data.objects[ranges(first_object[images], objects[images])],
        detections=data.detections[best],
    )


def meetings(sample: Dataset) -> Meetings:
    none = np.zeros(len(sample.objects), int)
    objects = replace(sample.objects, label=none, crowd=none.astype(bool))
    detections = replace(sample.detections, label=np.zeros(len(sample.detections), int))
    shard = Shard(replace(sample, classes=("any",)), objects, detections)
    queue = line_up(shard.data, detections)
    pairs = find_pairs(shard, queue, Protocol(), 0.5)
    return Meetings(queue.row[pairs.detection], pairs.object)


def distinct(rows: Ints) -> int:
    return int(np.count_nonzero(np.bincount(rows)))
