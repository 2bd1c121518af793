"""Conventions about classes: disregarding them, and scoring only some."""

from dataclasses import dataclass, replace

import numpy as np

from mapdiff.data.arrays import Flags, Ints, sort_stably
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, examples
from mapdiff.protocols.class_lists import CLASS_LISTS, ClassList
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.values import class_key


@dataclass(frozen=True, eq=False)
class Classed:
    """A data set with the classes that a protocol tells apart.

    Where its rows were reordered, the two columns say which row of the original each was.
    """

    data: Dataset
    annotation_row: Ints | None = None
    detection_row: Ints | None = None


def with_classes_of(data: Dataset, protocol: Protocol) -> Classed:
    """Under `any_class`, everything that is scored is of the first class.

    An image's rows then stand class by class, which is how pycocotools breaks their ties.
    """
    if protocol.any_class == "no":
        return Classed(data)
    annotation_row = sort_stably(data.group(data.objects))[1]
    detection_row = sort_stably(data.group(data.detections))[1]
    count, federation = max(len(data.classes), 1), data.federation
    objects, detections = data.objects[annotation_row], data.detections[detection_row]
    new_label = np.where(data.scored_classes, 0, 1)
    merged = replace(
        data,
        objects=replace(objects, label=new_label[objects.label]),
        detections=replace(detections, label=new_label[detections.label]),
        federation=replace(
            federation,
            verified=federation.verified // count * count,
            partial=federation.partial // count * count,
        ),
    )
    return Classed(merged, annotation_row, detection_row)


def scored_classes(data: Dataset, protocol: Protocol) -> Flags:
    """By class: whether the protocol scores it."""
    if protocol.any_class == "yes":
        return np.arange(len(data.classes)) == 0
    chosen = CLASS_LISTS[protocol.class_list]
    if chosen.names:
        scored = np.array([class_key(name) in chosen.names for name in data.classes], bool)
    elif chosen.category_id is not None and len(data.classes) > 1:
        scored = np.array(data.class_ids) == chosen.category_id
        _refuse_ids_from_zero(data, chosen)
    else:
        return data.scored_classes
    if not scored.any():
        raise InputError(
            "protocol",
            f"This protocol {chosen.sentence}, but the classes are {examples(data.classes, 8)}."
            " Add the override class_list=all to score those.",
        )
    return scored & data.scored_classes


def _refuse_ids_from_zero(data: Dataset, chosen: ClassList) -> None:
    """Labels that were numbered afresh from 0 have the next class at the benchmark's id."""
    for name, class_id in zip(data.classes, data.class_ids, strict=True):
        if class_id == 0 and class_key(name) in chosen.usual_names:
            raise InputError(
                "protocol",
                f"This protocol {chosen.sentence}, but in these labels {name} is category 0."
                f" To score that class, give --only-classes {name}.",
            )


def region_rows(data: Dataset, protocol: Protocol) -> Ints:
    """The objects whose class says that they are ignore regions, as KITTI's DontCare does."""
    regions = CLASS_LISTS[protocol.class_list].regions
    if regions is None or protocol.any_class == "yes":
        return np.arange(0)
    is_region = np.array([class_key(name) == regions for name in data.classes], bool)
    return np.flatnonzero(is_region[data.objects.label])


def stand_in_classes(data: Dataset, protocol: Protocol) -> Ints:
    """By class: the scored class that its objects are ignored ones of, or else itself."""
    stands_for = np.arange(len(data.classes))
    neighbours = CLASS_LISTS[protocol.class_list].neighbours
    if neighbours and protocol.any_class == "no":
        keys = [class_key(name) for name in data.classes]
        for label, key in enumerate(keys):
            if neighbours.get(key) in keys:
                stands_for[label] = keys.index(neighbours[key])
    return stands_for
