"""Precision and recall as YOLO validators print them: each class's, at one shared confidence."""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curve

CONFIDENCES = np.linspace(0, 1, 1000)
SMOOTHING = 101  # confidences averaged into each point of the F1 curve


def against_confidence(curve: Curve) -> tuple[Floats, Floats]:
    """Precision and recall at each of CONFIDENCES, interpolated between the detections' scores."""
    if not len(curve.score):
        return np.zeros_like(CONFIDENCES), np.zeros_like(CONFIDENCES)
    precision = np.interp(-CONFIDENCES, -curve.score, curve.precision, left=1)
    return precision, np.interp(-CONFIDENCES, -curve.score, curve.recall, left=0)


def at_peak_f1(curves: list[Curve]) -> tuple[Floats, Floats]:
    """Each curve's precision and recall at the confidence where the smoothed mean F1 is highest."""
    precision, recall = np.stack([against_confidence(curve) for curve in curves], axis=1)
    f1 = (2 * precision * recall / (precision + recall + 1e-16)).mean(axis=0)
    window = np.full(SMOOTHING, 1 / SMOOTHING)
    peak = np.convolve(np.pad(f1, SMOOTHING // 2, mode="edge"), window, mode="valid").argmax()
    return precision[:, peak], recall[:, peak]
