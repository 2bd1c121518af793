"""pycocotools' summary: twelve numbers for boxes and masks, and ten for keypoints."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mapdiff.compat.arrays import UNDEFINED, Arrays
from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError

_USUAL_CAP, _KEYPOINT_CAP = 100, 20


class Line(NamedTuple):
    """One number of the summary."""

    is_precision: bool
    cap: int
    threshold: float | None = None  # None for the mean over all
    area: str = "all"

    def place(self, params: Any) -> tuple[int, int] | None:
        """The place of its area range and of its cap in `params`, if they are there."""
        areas, caps = list(params.areaRngLbl), list(params.maxDets)
        if self.area not in areas or self.cap not in caps:
            return None
        return areas.index(self.area), caps.index(self.cap)

    def values(self, params: Any, arrays: Arrays | dict[str, Any]) -> Floats:
        """What it is the mean of, with classes along the last axis. `arrays` may be `eval`."""
        if (place := self.place(params)) is None:
            return np.zeros((0, 1))
        if isinstance(arrays, Arrays):
            values = arrays.precision(*place) if self.is_precision else arrays.recall(*place)
        else:
            values = arrays["precision" if self.is_precision else "recall"][(..., *place)]
        if self.threshold is None:
            return values
        return values[np.ravel(params.iouThrs) == self.threshold]

    def text(self, params: Any, value: float) -> str:
        """As pycocotools prints it, to the character, since programs parse these lines."""
        name = "Average Precision  (AP)" if self.is_precision else "Average Recall     (AR)"
        iou = f"{params.iouThrs[0]:.2f}:{params.iouThrs[-1]:.2f}"
        if self.threshold is not None:
            iou = f"{self.threshold:.2f}"
        return (
            f" {name} @[ IoU={iou:9} | area={self.area:>6} | maxDets={self.cap:3} ] = {value:.3f}"
        )


def lines_of(params: Any) -> list[Line]:
    """In the order of `stats`."""
    if params.iouType == "keypoints":
        parts = [(None, "all"), (0.5, "all"), (0.75, "all"), (None, "medium"), (None, "large")]
        return [Line(kind, _KEYPOINT_CAP, *part) for kind in (True, False) for part in parts]
    if len(params.maxDets) < 3:
        message = f"summarize() needs three values in params.maxDets, not {params.maxDets}."
        raise InputError("usage", message)
    cap, sizes = params.maxDets[2], ("small", "medium", "large")
    return [
        Line(True, _USUAL_CAP),
        *(Line(True, cap, threshold) for threshold in (0.5, 0.75)),
        *(Line(True, cap, area=size) for size in sizes),
        *(Line(False, each) for each in params.maxDets[:3]),
        *(Line(False, cap, area=size) for size in sizes),
    ]


def mean_of(values: Floats) -> float:
    defined = values[values > UNDEFINED]
    return float(defined.mean()) if len(defined) else UNDEFINED


def stats_of(lines: list[Line], params: Any, arrays: Arrays | dict[str, Any]) -> Floats:
    if isinstance(arrays, Arrays):
        places = [line.place(params) for line in lines if line.is_precision]
        arrays.prepare(filter(None, places))
    return np.array([mean_of(line.values(params, arrays)) for line in lines])


def faults_of(lines: list[Line], params: Any, arrays: Arrays | dict[str, Any]) -> Iterator[str]:
    """A sentence for each way in which pycocotools' summary misreports these arrays."""
    first, most = lines[0], max(params.maxDets)
    if first.cap != most:
        given, meant = (
            mean_of(first._replace(cap=c).values(params, arrays)) for c in (first.cap, most)
        )
        if given != meant:
            yield (
                f"AP is {given:.4f} because pycocotools always takes it at {first.cap} detections."
                f" At {most}, the most that were asked for, it is {meant:.4f}. [summary-cap]"
            )
    thresholds = np.ravel(params.iouThrs)
    for usual in (0.5, 0.75):
        near = thresholds[np.abs(thresholds - usual) < 1e-6]
        if len(near) and usual not in near:
            yield (
                f"AP at IoU {usual} is -1 because pycocotools looks for exactly that threshold,"
                f" and yours is {float(near[0])!r}. [summary-threshold]"
            )
