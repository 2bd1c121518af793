"""Precision and recall as YOLO validators print them: each class's, at one shared confidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curve, Curves
from mapdiff.metrics.metric import Measurement, Metric, averaged
from mapdiff.protocols.protocol import Protocol

_CONFIDENCES = np.linspace(0, 1, 1000)
_SMOOTHING = 101  # confidences averaged into each point of the F1 curve


@dataclass(frozen=True)
class AtPeakF1:
    """At the lowest IoU threshold, and the confidence where the smoothed mean F1 is highest."""

    quantity: Literal["P", "R"]

    def __call__(self, curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
        def by_curve(curves: Curves) -> Floats:
            if AtPeakF1 not in curves.memo:
                curves.memo[AtPeakF1] = _at_peak(curves, len(curves.objects) // len(protocol.iou))
            return curves.memo[AtPeakF1][self.quantity]

        return averaged(by_curve, curves, metric, protocol)


def _at_peak(curves: Curves, classes: int) -> dict[str, Floats]:
    point: dict[str, Floats] = {quantity: np.zeros(len(curves.objects)) for quantity in ("P", "R")}
    present = np.flatnonzero(curves.objects[:classes])
    if not len(present):
        return point
    each = [_against_confidence(curves.in_full(label)) for label in present.tolist()]
    precision, recall = np.stack(each, axis=1)
    f1 = (2 * precision * recall / (precision + recall + 1e-16)).mean(axis=0)
    window = np.full(_SMOOTHING, 1 / _SMOOTHING)
    peak = np.convolve(np.pad(f1, _SMOOTHING // 2, mode="edge"), window, mode="valid").argmax()
    point["P"][present], point["R"][present] = precision[:, peak], recall[:, peak]
    return point


def _against_confidence(curve: Curve) -> tuple[Floats, Floats]:
    """Precision and recall at each confidence, interpolated between the detections' scores."""
    if not len(curve.score):
        return np.zeros_like(_CONFIDENCES), np.zeros_like(_CONFIDENCES)
    precision = np.interp(-_CONFIDENCES, -curve.score, curve.precision, left=1)
    return precision, np.interp(-_CONFIDENCES, -curve.score, curve.recall, left=0)
