"""The optimal Localisation Recall Precision error, oLRP (Oksuz et al., 2018). Lower is better.

After each detection, LRP is (L / (1 - threshold) + FP + FN) / (TP + FP + FN), where L sums 1 - IoU
over the true positives. oLRP is its least value, and the three parts are read at that point.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from mapdiff.data.arrays import Floats, offsets, run_starts, sort_best_first
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric, averaged
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True)
class OptimalLRP:
    part: Literal["", "loc", "FP", "FN"] = ""

    def __call__(self, curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
        return averaged(partial(self._by_curve, metric.thresholds[0]), curves, metric, protocol)

    def _by_curve(self, threshold: float, curves: Curves) -> Floats:
        assert curves.sample is not None and curves.match is not None
        looseness = np.append(0, np.cumsum(1 - curves.sample.table.matches.iou[curves.match]))
        looseness = looseness[1:] - curves.by_tp(looseness[offsets(curves.tp)[:-1]])
        tp, objects = curves.tp_so_far, curves.by_tp(curves.objects)
        fp, fn = curves.rank - tp, objects - tp
        error = (looseness / max(1 - threshold, 1e-12) + fp + fn) / (tp + fp + fn)

        # A false positive never lowers the error, so the least is at a true positive.
        curve, order = sort_best_first(curves.by_tp(np.arange(len(curves.tp))), -error)
        best = order[run_starts(curve)]
        parts = {"": error, "loc": looseness / tp, "FP": fp / (tp + fp), "FN": fn / objects}
        values = np.full(len(curves.tp), 1.0 if self.part in ("", "FN") else np.nan)
        values[curves.tp > 0] = parts[self.part][best]
        return values
