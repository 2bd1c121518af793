"""A Dataset as a COCO data set and a list of results: the form that other tools take."""

from typing import Any

import numpy as np

from mapdiff.data.dataset import Dataset

Json = dict[str, Any]


def to_coco(data: Dataset) -> tuple[Json, list[Json]]:
    """A clean COCO data set and results. Images and classes keep their ids, if those are numbers."""
    return written(data, np.array(data.images.ids, object), np.array(data.class_ids, object), False)


def for_a_tool(data: Dataset, source_ids: bool) -> tuple[Json, list[Json]]:
    """Ids count from 1. With `source_ids`, they keep the source's order, zeros and repeats."""
    image_id = (data.images.id_rank if source_ids else np.arange(len(data.images))) + 1
    return written(data, image_id, np.arange(len(data.classes)) + 1, source_ids)


def written(
    data: Dataset, image_id: Any, class_id: Any, source_ids: bool
) -> tuple[Json, list[Json]]:
    objects = data.objects[np.argsort(data.objects.position)]
    detections = data.detections[np.argsort(data.detections.position)]
    optional = {
        "difficult": objects.difficult,
        "ignore": objects.ignore,
        "mapdiff_outline": objects.outline,
    }
    annotations = records(
        id=objects.id if source_ids else np.arange(len(objects)) + 1,
        image_id=image_id[objects.image],
        category_id=class_id[objects.label],
        bbox=objects.boxes.xywh(),
        area=objects.area,
        iscrowd=objects.crowd.astype(int),
        **{name: column.astype(int) for name, column in optional.items() if column.any()},
    )
    results = records(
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
        for result in results if (detections.area != detections.boxes.area).any() else ():
            del result["bbox"]
        for record in (record for record in annotations if "num_keypoints" in record):
            record["num_keypoints"] = 0 if record.get("ignore") else record["num_keypoints"] or 1
    categories = [
        {"id": index, "name": name, **({"frequency": frequency} if frequency else {})}
        for index, name, frequency in zip(
            class_id.tolist(), data.classes, data.federation.frequency, strict=True
        )
    ]
    images = image_records(data, image_id.tolist(), class_id.tolist())
    return {
        "info": info,
        "images": images,
        "categories": categories,
        "annotations": annotations,
    }, results


def records(**columns: Any) -> list[Json]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def image_records(data: Dataset, ids: list[int], class_ids: list[int]) -> list[Json]:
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
