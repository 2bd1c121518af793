"""One adapter for each tool.

An adapter has `evaluate(dataset, results)`, which scores COCO data. It may have `set_up()`, which runs
before the tool is imported, and `evaluate_files(labels, detections, info)` for a user's own files.

Adapters use nothing of mapdiff's core, so that a fault there cannot hide by being on both sides.
"""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

BOX_METRICS = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()
KEYPOINT_METRICS = "AP AP50 AP75 APm APl AR AR50 AR75 ARm ARl".split()


@dataclass
class Answer:
    """A tool's metrics, under mapdiff's names, and what a reader of them should know."""

    metrics: dict[str, float | None]
    notes: list[str] = field(default_factory=list)
    # What the tool gives once equal IoUs, which it leaves to an unstable sort, go to the last object.
    with_ties_settled: dict[str, float | None] | None = None


def defined(value: float) -> float | None:
    """Tools print -1 or NaN for a value that does not exist."""
    return float(value) if value >= 0 else None


def by_image(dataset: Json, records: list[Json]) -> list[list[Json]]:
    """The records of each image, with images by rising id."""
    grouped: dict[int, list[Json]] = {key: [] for key in sorted(i["id"] for i in dataset["images"])}
    for record in records:
        grouped[record["image_id"]].append(record)
    return list(grouped.values())


def iou_type(dataset: Json) -> str:
    """pycocotools' word for the data set's geometry."""
    geometry = dataset.get("info", {}).get("geometry")
    return {"mask": "segm", "keypoints": "keypoints"}.get(geometry, "bbox")


def corners(record: Json) -> list[float]:
    x, y, width, height = record.get("bbox", (0, 0, 0, 0))
    return [x, y, x + width, y + height]
