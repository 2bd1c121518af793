"""Telling when one of pycocotools' faults in matching has changed the number."""

from copy import copy
from dataclasses import replace

import numpy as np

from mapdiff.compat.arrays import Arrays
from mapdiff.compat.run import Run
from mapdiff.compat.summary import mean_of
from mapdiff.data.dataset import Dataset


def matching_fault(run: Run, as_listed: Dataset | None) -> str | None:
    """A sentence with the cause and both values of AP, or None if no fault has changed it.

    `as_listed` is the data without looking up ids, or None if no two annotations share one.
    """
    if run.finds_no_pairs:
        return "With useCats=0 pycocotools matches no keypoints, so AP is 0. [keypoints-any-class]"
    causes = []
    if as_listed is not None:
        causes.append("replaces annotations that share an id by the last of them")
    if (run.data.objects.id == 0).any():
        causes.append("takes a match to the annotation with id 0 for a false positive")
    if (run.data.detections.area < 0).any():
        causes.append("ignores unmatched detections of negative area")
    if not causes:
        return None
    data = run.data if as_listed is None else as_listed
    data = replace(
        data,
        objects=replace(data.objects, id=np.ones(len(data.objects), np.int64)),
        detections=replace(data.detections, stated_area=np.maximum(data.detections.area, 0)),
    )
    params = copy(run.params)
    params.areaRng = params.areaRng[:1]
    given, meant = _mean_ap(run), _mean_ap(Run(data, params))
    if abs(given - meant) < 1e-12:
        return None
    return (
        f"pycocotools {', and '.join(causes)}. That makes AP {given:.4f} on these images, where"
        f" COCO's protocol gives {meant:.4f}. [pycocotools-fault]"
    )


def _mean_ap(run: Run) -> float:
    """In the first area range, at the highest cap."""
    arrays = Arrays(run.tables[:1], run.thresholds.place, run.params.recThrs, [run.cap], run.cap)
    return mean_of(arrays.precision(0, 0))
