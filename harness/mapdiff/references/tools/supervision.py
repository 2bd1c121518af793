"""supervision's MeanAveragePrecision."""

from importlib import import_module
from typing import Any

import numpy as np

from mapdiff.references.tools import Answer, Json, by_image, corners, defined


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    def detections(records: list[Json], scored: bool) -> Any:
        def column(key: str, kind: type) -> Any:
            return np.array([record[key] for record in records], kind)

        return import_module("supervision").Detections(
            xyxy=np.array([corners(record) for record in records], float).reshape(-1, 4),
            class_id=column("category_id", int),
            confidence=column("score", float) if scored else None,
            data={}
            if scored
            else {"iscrowd": column("iscrowd", int), "area": column("area", float)},
        )

    metric = import_module("supervision.metrics").MeanAveragePrecision()
    predictions = [detections(records, True) for records in by_image(dataset, results)]
    truth = [detections(records, False) for records in by_image(dataset, dataset["annotations"])]
    result = metric.update(predictions, truth).compute()
    values = {"AP": result.map50_95, "AP50": result.map50, "AP75": result.map75}
    for size in ("small", "medium", "large"):
        values[f"AP{size[0]}"] = getattr(result, f"{size}_objects").map50_95
    return Answer({name: defined(value) for name, value in values.items()})
