"""From two COCO objects, mapdiff's or pycocotools' own, to a Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mapdiff.compat.coco import unread_of
from mapdiff.data.arrays import Ints
from mapdiff.data.attributes import Attributes
from mapdiff.data.dataset import Dataset
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import LEFT_OUT, Annotations, Category, Image, known_side
from mapdiff.io.geometries import made_comparable
from mapdiff.io.joining.assemble import assemble
from mapdiff.io.options import Options
from mapdiff.io.python_values import read_coco_dataset, read_coco_results


class Scope(NamedTuple):
    """What to score. The Dataset has these images and classes, in this order."""

    geometry: Geometry
    image_ids: Sequence[Any]
    class_ids: Sequence[Any]
    uses_classes: bool
    sigmas: Any


class Scored(NamedTuple):
    data: Dataset
    detection_ids: Ints | None  # by `position`; None if they count from 1
    lacks_areas: bool  # some objects have none, on which pycocotools fails


def read_scope(ground_truth: Any, results: Any, scope: Scope, looks_up_ids: bool) -> Scored:
    """The rows that pycocotools would score.

    With `looks_up_ids`, each annotation is fetched from `anns` by its id, as pycocotools does.
    """
    labels = _from_columns(ground_truth, scope)
    if labels is None:
        records = _records_of(ground_truth, scope, looks_up_ids)
        labels = read_coco_dataset({"annotations": records}, "cocoGt", scope.geometry)
        labels = replace(_placed(labels, records, scope), images=_images_of(ground_truth, scope))
    detections, own = _from_columns(results, scope), None
    if detections is None:
        own = _records_of(results, scope, looks_up_ids)
        detections = _placed(read_coco_results(own, "cocoDt", scope.geometry), own, scope)

    labels = replace(
        labels,
        classes=[Category(key) for key in scope.class_ids],
        attributes=Attributes(),
        image_attributes=Attributes(),
        absent={},
        partial={},
    )
    sides = made_comparable(labels, detections, Options(sigmas=scope.sigmas))
    data = assemble(*sides, np.arange(len(scope.image_ids)))
    lacks_areas = bool(np.isnan(labels.columns["area"]).any())
    if own is None:
        return Scored(data, None, lacks_areas)
    return Scored(_with_areas(data, own), np.array([record["id"] for record in own]), lacks_areas)


def whole_dataset(ground_truth: Any, results: Any, scope: Scope) -> Dataset:
    """The same rows as `mapdiff.load` gives them, with names, attributes and a Reading."""
    from mapdiff.io.joining import join

    labels, detections = (_columns_of(coco, scope.geometry) for coco in (ground_truth, results))
    if labels is None:
        labels = read_coco_dataset(ground_truth.dataset, "cocoGt", scope.geometry)
    records = None
    if detections is None:
        records = results.dataset.get("annotations", [])
        detections = read_coco_results(records, "cocoDt", scope.geometry)
    options = Options(sigmas=scope.sigmas, join_images="ids", classes="ids")
    joined = join(labels, detections, options)
    data = joined.data if records is None else _with_areas(joined.data, records)

    image_ids, class_ids = set(map(str, scope.image_ids)), set(map(str, scope.class_ids))
    images = [str(image.id) in image_ids for image in joined.labels.images]
    classes = [str(category.id) in class_ids for category in joined.labels.classes]
    if all(images) and all(classes):
        return data
    return data.subset(None if all(images) else images, None if all(classes) else classes)


def _columns_of(coco: Any, geometry: Geometry) -> Annotations | None:
    unread = unread_of(coco)
    return unread.columns(geometry) if unread else None


def _from_columns(coco: Any, scope: Scope) -> Annotations | None:
    """A side whose dictionaries were never built, on the scope's images and classes."""
    side = _columns_of(coco, scope.geometry)
    if side is None:
        return None
    image_of = _places([image.id for image in side.images], scope.image_ids)
    class_of = _places([category.id for category in side.classes], scope.class_ids)
    known = {image.id: image for image in side.images}
    images = [known.get(key) or Image(key) for key in scope.image_ids]
    return replace(side, images=images, image=image_of[side.image], label=class_of[side.label])


def _records_of(coco: Any, scope: Scope, looks_up_ids: bool) -> list[Any]:
    """The order of the steps matters only where annotations of two classes share an id."""
    by_image, by_id, classes = coco.imgToAnns, coco.anns, set(scope.class_ids)
    records = [record for key in scope.image_ids for record in by_image.get(key, ())]
    if scope.uses_classes or not looks_up_ids:
        records = [record for record in records if record["category_id"] in classes]
    if looks_up_ids:
        records = [by_id[record["id"]] for record in records]
    return records


def _placed(side: Annotations, records: list[Any], scope: Scope) -> Annotations:
    """The side that was read from the records, on the scope's images and classes."""
    side.check_numbers()
    image = _places([record["image_id"] for record in records], scope.image_ids)
    label = _places([record["category_id"] for record in records], scope.class_ids)
    return replace(side, image=image, label=label)


def _images_of(coco: Any, scope: Scope) -> list[Image]:
    records = [coco.imgs.get(key, {}) for key in scope.image_ids]
    return [
        Image(key, None, known_side(record.get("width")), known_side(record.get("height")))
        for key, record in zip(scope.image_ids, records, strict=True)
    ]


def _places(keys: Sequence[Any], wanted: Sequence[Any]) -> Ints:
    """The place of each key among those wanted, or LEFT_OUT."""
    place = {key: index for index, key in enumerate(wanted)}
    return np.array([place.get(key, LEFT_OUT) for key in keys], np.int64)


def _with_areas(data: Dataset, records: list[Any]) -> Dataset:
    """Results have the area that `loadRes`, or whoever made them, wrote into them."""
    stated = np.array([record.get("area", np.nan) for record in records], np.float64)
    stated = stated[data.detections.position]
    area = np.where(np.isnan(stated), data.detections.area, stated)
    return replace(data, detections=replace(data.detections, stated_area=area))
