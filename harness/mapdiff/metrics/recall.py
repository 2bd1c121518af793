"""Average recall: the share of objects that are found in the end."""

from dataclasses import dataclass

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric, averaged
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True)
class Recall:
    among_best: int | None = None  # count only so many detections of each image and class

    def __call__(self, curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
        return averaged(self.by_curve, curves, metric, protocol)

    def by_curve(self, curves: Curves) -> Floats:
        if self.among_best is None:
            return curves.final_recall
        assert curves.sample is not None and curves.match is not None
        is_among_best = curves.sample.table.matches.rank < self.among_best
        return curves.total(is_among_best[curves.match]) / np.maximum(curves.objects, 1)
