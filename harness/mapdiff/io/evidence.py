"""Which objects the best detections land on, whatever their class.

That tells one reading of the input from another. It is measured on a sample of the images, so it
takes about a millisecond however large the data is.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets, ranges, rank_in_run, sort_best_first
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections, Objects, Rows
from mapdiff.data.geometry.keypoints import Keypoints
from mapdiff.matching.overlap import edges_of, overlap
from mapdiff.protocols.protocol import Protocol

PAIRS = 6_000  # roughly how many pairs of a detection and an object a sample has
MOST_PER_IMAGE = 25
MEETS = 0.5  # the IoU from which a detection is on an object
TIGHT = 0.75  # the IoU that is seldom reached by chance

_FEWEST_IMAGES = 12
_LEAST_SIGMA = 0.15  # a pose may then be about as far off as a box may be at an IoU of 0.5
_PLAIN = Protocol()


class Votes(NamedTuple):
    """One row for each detection that is on an object."""

    said: Ints  # the detection's class
    meant: Ints  # the object's class
    pair: Ints  # the row among the sample's pairs


@dataclass(frozen=True, eq=False)
class Sample:
    """Some detections, each paired with every object of one image."""

    data: Dataset
    detection: Ints  # by pair
    object: Ints  # by pair
    first_pair: Ints  # by detection

    def __len__(self) -> int:
        return len(self.data.detections)

    def with_rows(self, objects: Objects, detections: Detections) -> "Sample":
        """The same pairs, with the rows placed differently."""
        return replace(self, data=replace(self.data, objects=objects, detections=detections))

    def with_boxes(self, objects: Boxes, detections: Boxes) -> "Sample":
        return self.with_rows(
            replace(self.data.objects, boxes=objects),
            replace(self.data.detections, boxes=detections),
        )

    def on_other_images(self, step: int) -> "Sample":
        """Each detection paired with the objects that are `step` images further on in the sample."""
        images, index = np.unique(self.data.detections.image, return_inverse=True)
        return _paired(self.data, np.roll(images, -step)[index])

    @cached_property
    def iou(self) -> Floats:
        """By pair. For keypoints it is their similarity (OKS)."""
        images, objects, detections = self.data.images, self.data.objects, self.data.detections
        if not len(self):
            return np.zeros(0)
        if detections.shapes is not None:
            return detections.shapes.overlap(self.detection, objects, self.object, _PLAIN, 0.1)
        return overlap(
            edges_of(detections, images, _PLAIN).take(self.detection),
            edges_of(objects, images, _PLAIN).take(self.object),
            np.zeros(1, bool),
            _PLAIN,
        )

    @cached_property
    def best_iou(self) -> Floats:
        """By detection."""
        return np.maximum.reduceat(self.iou, self.first_pair)

    @property
    def fit(self) -> float:
        """The mean IoU of the detections with their best objects."""
        return float(self.best_iou.sum()) / max(len(self), 1)

    @property
    def located(self) -> int:
        """How many detections are on an object."""
        return int((self.best_iou >= MEETS).sum())

    def share(self, least_iou: float = MEETS) -> float:
        """The share of the detections that overlap some object by this much."""
        return int((self.best_iou >= least_iou).sum()) / max(len(self), 1)

    @property
    def is_tight(self) -> bool:
        """Whether the overlaps are better than those of chance, which mostly just reach 0.5."""
        met = self.best_iou[self.best_iou >= MEETS]
        return bool(len(met) and np.median(met) >= 0.66)

    def votes(self, class_of: Ints) -> Votes:
        """The object that each detection is on: one of its class if there is one, or else the best.

        `class_of` takes the detections' classes to the objects'.
        """
        pair = np.flatnonzero(self.iou >= MEETS)
        said = self.data.detections.label[self.detection[pair]]
        meant = self.data.objects.label[self.object[pair]]
        merit = self.iou[pair] + (class_of[said] == meant)
        detection, order = sort_best_first(self.detection[pair], merit)
        best = order[rank_in_run(detection) == 0]
        return Votes(said[best], meant[best], pair[best])

    def agreeing(self, class_of: Ints) -> int:
        """How many detections are on an object of their class, if `class_of` says what that is."""
        votes = self.votes(class_of)
        return int((class_of[votes.said] == votes.meant).sum())


def confident_sample(
    data: Dataset,
    depth: int = 1,
    pairs: int = PAIRS,
    shift: int = 0,
    exact: bool = False,
    most: int = MOST_PER_IMAGE,
) -> Sample:
    """Evenly spread images, each with its objects and its best detections.

    Crowds are left out. Masks and rotated boxes are replaced by the boxes around them.

    Args:
        data: The ground truth and the detections.
        depth: How many detections to take for each object of an image.
        pairs: Roughly how many pairs to make.
        shift: Take each image's detections from this many places earlier in the list of images.
        exact: Keep masks and rotated boxes as they are.
        most: The most detections to take from one image.
    """
    usable = np.flatnonzero(_can_be_located(data.objects))
    bounds = np.arange(len(data.images) + 1)
    first_object = np.searchsorted(data.objects.image[usable], bounds)
    first_detection = np.searchsorted(data.detections.image, bounds)
    object_count = np.diff(first_object)
    detection_count = np.roll(np.diff(first_detection), shift)
    first_detection = np.roll(first_detection[:-1], shift)

    wanted = np.minimum(np.minimum(object_count * depth, detection_count), most)
    wanted = np.minimum(wanted, np.maximum(pairs // (_FEWEST_IMAGES * object_count + 1), 6))
    images: Ints = np.flatnonzero(wanted)
    step = min((wanted * object_count).sum() // pairs, len(images) // _FEWEST_IMAGES)
    images = images[:: max(1, step)]

    rows = ranges(first_detection[images], detection_count[images])
    image: Ints = np.repeat(images, detection_count[images])
    image, order = sort_best_first(image, data.detections.score[rows])
    is_best = rank_in_run(image) < wanted[image]
    detections = replace(data.detections[rows[order[is_best]]], image=image[is_best])
    objects = data.objects[usable[ranges(first_object[images], object_count[images])]]
    if isinstance(objects.shapes, Keypoints):
        objects = _with_lenient_sigmas(objects, objects.shapes)
    elif not exact:
        objects, detections = _as_boxes(objects), _as_boxes(detections)
    return _paired(replace(data, objects=objects, detections=detections), detections.image)


def _paired(data: Dataset, image: Ints) -> Sample:
    """Each detection with every object of the image that `image` gives for it."""
    first = np.searchsorted(data.objects.image, image)
    count = np.searchsorted(data.objects.image, image, "right") - first
    detection = np.repeat(np.arange(len(image)), count)
    return Sample(data, detection, ranges(first, count), offsets(count)[:-1])


def _can_be_located(objects: Objects) -> np.ndarray:
    if isinstance(objects.shapes, Keypoints):
        return ~objects.crowd & (objects.shapes.points[..., 2] > 0).any(axis=1)
    return ~objects.crowd


def _with_lenient_sigmas(objects: Objects, keypoints: Keypoints) -> Objects:
    """Objects whose OKS says whether a pose is on them, even without sigmas or true areas."""
    sigmas = np.full(keypoints.points.shape[1], _LEAST_SIGMA)
    if keypoints.sigmas is not None:
        sigmas = np.maximum(sigmas, keypoints.sigmas)
    area = np.maximum(objects.area, objects.boxes.area / 2)
    return replace(objects, area=area, shapes=replace(keypoints, sigmas=sigmas))


def _as_boxes(rows: Rows) -> Rows:
    """The boxes around the shapes. Those of rotated boxes are that already, but a mask's may not be."""
    if rows.shapes is None:
        return rows
    from mapdiff.data.geometry.masks import Masks

    boxes = rows.shapes.extent if isinstance(rows.shapes, Masks) else rows.boxes
    return replace(rows, boxes=boxes, shapes=None)
