"""Ultralytics' own overlap for masks, keypoints and rotated boxes.

Saved files do not hold the masks that it compared. They are brought to its grid here, by the rules
that mapdiff's preset states, in plain code.
"""

import math
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mapdiff.references.tools import Json

_GRID = 160


def overlaps(info: Json, image: Json, truth: list[Json], detections: list[Json]) -> Any:
    """Return the overlaps, with a row for each object and a column for each detection."""
    import torch

    metrics = import_module("ultralytics.utils.metrics")
    if info["geometry"] == "mask":
        sides = [
            _flattened([_on_grid(r, image, True) for r in truth]),
            [_on_grid(r, image, False) for r in detections],
        ]
        return metrics.mask_iou(
            *(torch.tensor(np.array(side)).float().flatten(1) for side in sides)
        )
    if info["geometry"] == "rotated":
        convert = import_module("ultralytics.utils.ops").xyxyxyxy2xywhr
        return metrics.batch_probiou(
            *(
                convert(torch.tensor([r["poly"] for r in side]).float())
                for side in (truth, detections)
            )
        )
    points = [
        torch.tensor([r["keypoints"] for r in side]).float().view(len(side), -1, 3)
        for side in (truth, detections)
    ]
    count = points[0].shape[1]
    sigmas = info.get("sigmas") or (metrics.OKS_SIGMA if count == 17 else [1 / count] * count)
    area = torch.tensor([r["bbox"][2] * r["bbox"][3] for r in truth]).float() * 0.53
    return metrics.kpt_iou(*points, area, sigmas)


def _on_grid(record: Json, image: Json, is_object: bool) -> Any:
    coco_mask, shape = import_module("pycocotools.mask"), record["segmentation"]
    height, width = shape["size"] if isinstance(shape, dict) else (image["height"], image["width"])
    longer = max(width, height)
    rows, columns = (math.ceil(side * min(_GRID, longer) / longer) for side in (height, width))
    if isinstance(shape, list) and is_object:
        finer = 4 if longer > _GRID else 1
        canvas = Image.new("L", (columns * finer, rows * finer))
        for polygon in shape:
            points = [int(value * max(canvas.size) / longer) for value in polygon]
            ImageDraw.Draw(canvas).polygon(points, fill=1, outline=1)
        return import_module("cv2").resize(np.asarray(canvas), (columns, rows)) > 0
    if isinstance(shape, list):
        shape = coco_mask.merge(coco_mask.frPyObjects(shape, height, width))
    down = [(2 * row + 1) * height // (2 * rows) for row in range(rows)]
    across = [(2 * column + 1) * width // (2 * columns) for column in range(columns)]
    return coco_mask.decode(shape)[np.ix_(down, across)] > 0


def _flattened(bitmaps: list[Any]) -> list[Any]:
    """Paint the masks largest first, so that each pixel ends up with the smallest object on it."""
    owner = np.full(bitmaps[0].shape, -1)
    for index in sorted(range(len(bitmaps)), key=lambda index: -bitmaps[index].sum()):
        owner[bitmaps[index]] = index
    return [owner == index for index in range(len(bitmaps))]
