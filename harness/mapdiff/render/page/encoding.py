"""Arrays and shapes in the forms that the page's script reads (data.js and shapes.js)."""

import json
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.dataset import BoxRows, Dataset

Json = dict[str, Any]

_SHAPES_PER_BATCH = 500
# The limbs between COCO's 17 keypoints: the face, the arms, the trunk and the legs.
_COCO_SKELETON = [
    *((0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6)),
    *((5, 7), (7, 9), (6, 8), (8, 10)),
    *((5, 6), (5, 11), (6, 12), (11, 12)),
    *((11, 13), (13, 15), (12, 14), (14, 16)),
]
_COCO_KEYPOINTS = 17
_POSES_SAMPLED = 300


def integers(values: Ints) -> Json:
    """A column in the smallest signed type that holds it."""
    largest = int(values.max(initial=0))
    return _column(
        values, "int8" if largest < 1 << 7 else "int16" if largest < 1 << 15 else "int32"
    )


def floats(values: ArrayLike, *, exact: bool = False) -> Json:
    return _column(values, "float64" if exact else "float32")


def _column(values: ArrayLike, dtype: str) -> Json:
    with np.errstate(over="ignore"):
        little_endian = np.ascontiguousarray(values, np.dtype(dtype).newbyteorder("<"))
    return {"dtype": dtype, "base64": b64encode(little_endian.tobytes()).decode()}


def corners(rows: BoxRows) -> Json:
    """Left, top, right and bottom for each row, also of a box with negative sides."""
    near, far = rows.boxes.near, rows.boxes.far
    return floats(np.vstack([np.minimum(near, far), np.maximum(near, far)]).T)


def shapes(table: BoxRows, rows: Ints, keys: Ints, most_bytes: int) -> dict[int, Json]:
    """The masks, poses or polygons of as many of the rows as fit, from the first on."""
    encoded: dict[int, Json] = {}
    for start in range(0, len(rows), _SHAPES_PER_BATCH):
        if table.shapes is None or most_bytes <= 0:
            break
        batch = slice(start, start + _SHAPES_PER_BATCH)
        records = [_shape(record) for record in table.shapes[rows[batch]].records(coded=True)]
        encoded.update(zip(keys[batch].tolist(), records, strict=True))
        most_bytes -= len(json.dumps(records, separators=(",", ":")))
    return encoded


def _shape(record: Json) -> Json:
    """From the shape's keys in a COCO file."""
    if "segmentation" in record:
        return {"mask": record["segmentation"]}
    if "keypoints" in record:
        points = np.reshape(record["keypoints"], (-1, 3))
        places = points[:, :2].round(1).tolist()
        return {
            "points": [
                xy if seen else None for xy, seen in zip(places, points[:, 2] > 0, strict=True)
            ]
        }
    return {"polygon": np.round(record["poly"], 1).tolist()}


def skeleton_of(data: Dataset) -> list[tuple[int, int]]:
    """COCO's limbs for 17 keypoints. For others, the shortest tree through the labelled ones."""
    if data.geometry != "keypoints" or data.objects.shapes is None or not len(data.objects):
        return []
    records = data.objects.shapes[:_POSES_SAMPLED].records()
    points = np.array([record["keypoints"] for record in records]).reshape(len(records), -1, 3)
    if points.shape[1] == _COCO_KEYPOINTS:
        return _COCO_SKELETON
    return _shortest_tree(_mean_distances(points))


def _mean_distances(points: Floats) -> Floats:
    """Between each two keypoints, over the poses that have both."""
    total, count = np.zeros((2, points.shape[1], points.shape[1]))
    for x, y, visibility in points.transpose(0, 2, 1):
        has_both = np.outer(visibility > 0, visibility > 0)
        total += has_both * np.hypot(x - x[:, None], y - y[:, None])
        count += has_both
    return np.where(count > 0, total / np.maximum(count, 1), np.inf)


def _shortest_tree(distances: Floats) -> list[tuple[int, int]]:
    from scipy.sparse.csgraph import minimum_spanning_tree

    ends = minimum_spanning_tree(np.nan_to_num(distances, posinf=0)).nonzero()
    return list(zip(ends[0].tolist(), ends[1].tolist(), strict=True))
