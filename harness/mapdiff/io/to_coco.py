"""A Dataset as a COCO data set and a list of results: the form that other tools take."""

from typing import Any

import numpy as np

from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.attributes import Attributes
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.data.subset import without_unscored

Json = dict[str, Any]


def to_coco(data: Dataset) -> tuple[Json, list[Json]]:
    """Convert a Dataset to what pycocotools and other tools take.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.

    Returns:
        A COCO data set and a list of results, ready for `json.dump`. Images and classes keep their
        ids if those are numbers. Annotations are numbered afresh, from 1. Images and annotations keep
        their further fields.

    Raises:
        InputError: The boxes are fractions, and the images' sizes are unknown.

    Example:
        >>> dataset, results = to_coco(mapdiff.load(*mapdiff.demo_files()))
        >>> sorted(results[0])
        ['bbox', 'category_id', 'image_id', 'score']
    """
    data = as_dataset(data)
    if not data.reading.has_pixels:
        raise InputError(
            "image-sizes",
            "COCO's boxes are in pixels, but these are fractions of images whose sizes are unknown."
            " Give them with --image-sizes.",
        )
    data = without_unscored(data)
    image_id, class_id = np.array(data.images.ids, object), np.array(data.class_ids, object)
    dataset, results = _as_coco(data, image_id, class_id, source_ids=False)
    _add_attributes(dataset["images"], data.images.attributes)
    in_file_order = np.argsort(data.objects.position)
    _add_attributes(dataset["annotations"], data.objects.attributes.take(in_file_order))
    # Results with a box are read as boxes, so one that only repeats the shape is left out.
    shapes = data.detections.shapes
    if data.geometry == "keypoints" and shapes and np.array_equal(shapes.area, shapes.own_area):
        for result in results:
            result.pop("bbox", None)
    return dataset, results


def _add_attributes(records: list[Json], attributes: Attributes) -> None:
    """The labels' further fields, such as `occlusion`, wherever a record has a value."""
    for name, column in attributes.items():
        has_value = np.isfinite(column) if column.dtype.kind == "f" else column != ""
        for row in np.flatnonzero(has_value).tolist():
            value = column[row]
            if isinstance(value, float):
                value = int(value) if value.is_integer() else float(value)
            records[row].setdefault(name, value)


def for_a_tool(data: Dataset, source_ids: bool) -> tuple[Json, list[Json]]:
    """Convert a Dataset for a real tool, with images and classes numbered from 1.

    With `source_ids`, images keep the order of their own ids, and annotations keep their own ids,
    zeros and repeats included.
    """
    data = without_unscored(data)
    image_id = (data.images.id_rank if source_ids else np.arange(len(data.images))) + 1
    return _as_coco(data, image_id, np.arange(len(data.classes)) + 1, source_ids)


def _as_coco(
    data: Dataset, image_id: Any, class_id: Any, source_ids: bool
) -> tuple[Json, list[Json]]:
    objects = data.objects[np.argsort(data.objects.position)]
    detections = data.detections[np.argsort(data.detections.position)]
    optional = {
        "difficult": objects.difficult,
        "ignore": objects.ignore,
        "mapdiff_outline": objects.outline,
    }
    annotations = _records(
        id=objects.id if source_ids else np.arange(len(objects)) + 1,
        image_id=image_id[objects.image],
        category_id=class_id[objects.label],
        bbox=objects.boxes.xywh(),
        area=objects.area,
        iscrowd=objects.crowd.astype(int),
        **{name: column.astype(int) for name, column in optional.items() if column.any()},
    )
    results = _records(
        image_id=image_id[detections.image],
        category_id=class_id[detections.label],
        bbox=detections.boxes.xywh(),
        score=detections.score,
    )
    info = {}
    if objects.shapes and detections.shapes:
        info = {"geometry": data.geometry, **objects.shapes.about()}
        annotations = [a | b for a, b in zip(annotations, objects.shapes.records(), strict=True)]
        results = [
            a | b for a, b in zip(results, detections.shapes.records(coded=True), strict=True)
        ]
        # pycocotools takes a detection's area from its box, if it has one.
        if (detections.area != detections.boxes.area).any():
            for result in results:
                del result["bbox"]
        # It ignores a person with no keypoints, and no other.
        for record in annotations:
            if "num_keypoints" in record:
                record["num_keypoints"] = (
                    0 if record.get("ignore") else record["num_keypoints"] or 1
                )
    categories = [
        {"id": index, "name": name, **({"frequency": frequency} if frequency else {})}
        for index, name, frequency in zip(
            class_id.tolist(), data.classes, data.federation.frequency, strict=True
        )
    ]
    images = _image_records(data, image_id.tolist(), class_id.tolist())
    return {
        "info": info,
        "images": images,
        "categories": categories,
        "annotations": annotations,
    }, results


def _records(**columns: Any) -> list[Json]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _image_records(data: Dataset, ids: list[int], class_ids: list[int]) -> list[Json]:
    images: list[Json] = []
    for index, name in enumerate(data.images.names):
        images.append({"id": ids[index], "file_name": name})
        for key, side in zip(("width", "height"), data.images.size[:, index].tolist(), strict=True):
            if np.isfinite(side):
                images[-1][key] = int(side) if side.is_integer() else side
        if data.federation.listed[index]:
            images[-1]["neg_category_ids"] = []
    for key, groups in (
        ("neg_category_ids", data.federation.verified),
        ("not_exhaustive_category_ids", data.federation.partial),
    ):
        for group in groups.tolist():
            image, label = divmod(group, len(data.classes))
            images[image].setdefault(key, []).append(class_ids[label])
    return images
