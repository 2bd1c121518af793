"""How far a YOLO validator's printed figure can be from what its saved detections give.

It scores its boxes first. Saving then rounds and clips them, which flips a verdict or two. Before
Ultralytics 8.4.124 it also divided x by the gain of y, although a resized side is rounded up to a whole
pixel, so saved boxes are slightly stretched on most images that are not square.
"""

from dataclasses import replace

import numpy as np

from mapdiff.data.dataset import Dataset, Detections
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.evidence import confident_sample
from mapdiff.protocols import Named
from mapdiff.protocols.catalogue import release_number as numbers

LEAST = 3e-4
FLIPS = 0.2  # two verdicts, each at one of ten thresholds
USUAL_SIDE = 640


def rounding_margin(data: Dataset) -> float:
    return max(LEAST, FLIPS / max(len(data.objects), 50))


def saves_stretched(named: Named) -> bool:
    if not named.tool or not named.tool.scores_before_saving:
        return False
    mended = named.tool.saves_unstretched_from
    return not mended or numbers(named.release or named.tool.newest_release) < numbers(mended)


def unstretched(data: Dataset) -> Dataset | None:
    """The data as the validator saw it: at the input size that clearly fits best, or else the usual one."""
    size = data.images.size
    if data.geometry != "box" or np.isinf(size).any() or (size[0] == size[1]).all():
        return None
    sample = confident_sample(data)

    def at(side: int, found: Detections) -> Detections:
        reading = BoxFormat("xyxy" if found.boxes.has_corners else "xywh", f"val:{side}")
        return replace(
            found, boxes=reading.boxes(found.boxes.values, data.images.size[:, found.image])
        )

    def gain(side: int) -> float:
        """In IoU, if it is more than two standard errors."""
        other = sample.with_boxes(sample.data.objects.boxes, at(side, sample.data.detections).boxes)
        change = other.best_iou - sample.best_iou
        return float(change.sum()) * (change.sum() > 2 * np.sqrt((change**2).sum()))

    side = max(range(64, 1281, 32), key=gain)
    return replace(data, detections=at(side if gain(side) > 0 else USUAL_SIDE, data.detections))
