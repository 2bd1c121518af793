"""Which objects the confident detections land on, whatever their class.

That tells one reading of the input from another. It is measured on a sample of the images.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets, ranges, rank_in_run, sort_best_first
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.matching.overlap import edges_of, overlap
from mapdiff.protocols.protocol import Protocol

PAIRS = 6_000  # to a sample, roughly
FEWEST_IMAGES = 12
MOST_PER_IMAGE = 25
MEETS = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    """Detections, each paired with every object of its image."""

    data: Dataset
    detection: Ints
    object: Ints
    first_pair: Ints  # of each detection

    def __len__(self) -> int:
        return len(self.data.detections)

    def with_boxes(self, truth: Boxes, found: Boxes) -> "Sample":
        objects = replace(self.data.objects, boxes=truth)
        detections = replace(self.data.detections, boxes=found)
        return replace(self, data=replace(self.data, objects=objects, detections=detections))

    @cached_property
    def iou(self) -> Floats:
        data, plain = self.data, Protocol()
        found = edges_of(data.detections, data.images, plain).take(self.detection)
        truth = edges_of(data.objects, data.images, plain).take(self.object)
        return overlap(found, truth, np.zeros(1, bool), plain)

    @cached_property
    def best_iou(self) -> Floats:
        return np.maximum.reduceat(self.iou, self.first_pair)

    @property
    def fit(self) -> float:
        """The mean IoU of the detections with their best objects."""
        return float(self.best_iou.sum()) / max(len(self), 1)

    @property
    def located(self) -> int:
        """How many detections meet an object."""
        return int((self.best_iou >= MEETS).sum())

    @property
    def is_tight(self) -> bool:
        """Boxes that meet by chance mostly do so barely."""
        met = self.best_iou[self.best_iou >= MEETS]
        return bool(len(met) and np.median(met) >= 0.66)

    @cached_property
    def votes(self) -> tuple[Ints, Ints]:
        """For each detection that meets an object: its class, and that of its best object."""
        best = (self.iou == self.best_iou[self.detection]) & (self.iou >= MEETS)
        detection, first = np.unique(self.detection[best], return_index=True)
        return self.data.detections.label[detection], self.data.objects.label[
            self.object[best][first]
        ]

    def agreeing(self, class_of: Ints) -> int:
        """How many detections meet an object of their class, if `class_of` says what that is."""
        said = class_of[self.data.detections.label[self.detection]]
        right = (said == self.data.objects.label[self.object]) & (self.iou >= MEETS)
        return int(np.logical_or.reduceat(right, self.first_pair).sum())


def confident_sample(data: Dataset, depth: int = 1, pairs: int = PAIRS) -> Sample:
    """Evenly spread images, each with its objects and `depth` times as many of its best detections."""
    bounds = np.arange(len(data.images) + 1)
    first_object = np.searchsorted(data.objects.image, bounds)
    first_detection = np.searchsorted(data.detections.image, bounds)
    objects, detections = np.diff(first_object), np.diff(first_detection)
    wanted = np.minimum(np.minimum(objects * depth, detections), MOST_PER_IMAGE)
    wanted = np.minimum(wanted, np.maximum(pairs // (FEWEST_IMAGES * objects + 1), 6))
    images = np.flatnonzero(wanted)
    images = images[:: max(1, min((wanted * objects).sum() // pairs, len(images) // FEWEST_IMAGES))]

    rows = ranges(first_detection[images], detections[images])
    image, order = sort_best_first(data.detections.image[rows], data.detections.score[rows])
    found: Detections = data.detections[rows[order[rank_in_run(image) < wanted[image]]]]
    truth: Objects = data.objects[ranges(first_object[images], objects[images])]
    count = objects[found.image]
    return Sample(
        replace(data, objects=truth, detections=found),
        np.repeat(np.arange(len(found)), count),
        ranges(np.searchsorted(truth.image, found.image), count),
        offsets(count)[:-1],
    )
