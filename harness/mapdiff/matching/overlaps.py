"""Which detections overlap which objects, whatever their classes. For the analysis of errors."""

from dataclasses import replace
from functools import partial

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.matching.detections import prepare_detections
from mapdiff.matching.pairs import Pairs, pairs_across_classes
from mapdiff.matching.shard import split_images
from mapdiff.parallel import available_workers, run_all
from mapdiff.protocols.protocol import Protocol


def overlaps(
    data: Dataset, protocol: Protocol, detections: Ints, annotations: Ints, least: float
) -> Pairs:
    """The pairs on one image whose IoU, as the protocol measures it, is `least` or more.

    Args:
        data: The data set.
        protocol: Its conventions of overlap are used. Crowds are measured as ordinary objects.
        detections: The rows of `data.detections` that take part, rising.
        annotations: The rows of `data.objects` that take part, rising.
        least: An IoU above 0.

    Returns:
        The pairs, by row of the data set, in order of annotation.
    """
    objects = replace(data.objects[annotations], crowd=np.zeros(len(annotations), bool))
    boxes = prepare_detections(data.detections[detections], protocol)

    def on(images: range) -> Pairs:
        own, others = boxes.span(images), objects.span(images)
        pairs = pairs_across_classes(data, objects[others], boxes[own], protocol, least)
        return Pairs(
            detections[own][pairs.detection], annotations[others][pairs.object], pairs.overlap
        )

    workers = available_workers()
    shards = split_images(replace(data, detections=boxes), workers)
    return Pairs.joined(run_all([partial(on, images) for images in shards], workers))
