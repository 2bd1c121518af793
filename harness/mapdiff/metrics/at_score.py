"""Precision, recall and F1 of the detections that a score threshold leaves.

The overall value pools the counts of all classes. The threshold is the metric's `min_score`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric, by_threshold, included_classes
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True)
class AtScore:
    quantity: Literal["P", "R", "F1"]

    def __call__(self, curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
        included = included_classes(curves, metric, protocol)
        tp, detections, objects = (
            by_threshold(count * 1.0, metric, protocol)[0] * included
            for count in (curves.tp, curves.ranked, curves.objects)
        )
        pooled = self._ratio(*(np.array([each.sum()]) for each in (tp, detections, objects)))[0]
        by_class = self._ratio(tp, detections, objects)
        return Measurement(None if np.isnan(pooled) else float(pooled), by_class)

    def _ratio(self, tp: Floats, detections: Floats, objects: Floats) -> Floats:
        whole = {"P": detections, "R": objects, "F1": (detections + objects) / 2}[self.quantity]
        return tp / np.where(whole > 0, whole, np.nan)
