"""The log-average miss rate of pedestrian benchmarks (MR, or MR-2). Lower is better.

It is the geometric mean of 1 - recall at nine numbers of false positives per image (FPPI).
"""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric, averaged
from mapdiff.protocols.protocol import Protocol

# Evenly spaced in log from 0.01 to 1, and rounded as the benchmarks' scripts have them.
FPPI_LEVELS = (0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0)


def miss_rate(curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
    def by_curve(curves: Curves) -> Floats:
        assert curves.sample is not None
        fppi = (curves.rank - curves.tp_so_far) / max(curves.sample.image_weights.sum(), 1)
        # The first point that reaches a level is a false positive, so it follows all that fall short.
        is_within = np.less_equal if protocol.fppi == "at-most" else np.less
        found = np.array([curves.total(is_within(fppi, level)) for level in FPPI_LEVELS])
        missed = 1 - found / np.maximum(curves.objects, 1)
        with np.errstate(divide="ignore"):
            return np.exp(np.log(missed).mean(axis=0))

    return averaged(by_curve, curves, metric, protocol)
