"""scikit-learn's AP, given TP flags and scores: the mean precision at the true positives.

Equal scores form one point. Missed objects are invisible to it, so there is no tail.
"""

import numpy as np

from mapdiff.metrics.curves import Curve


def average_precision(curve: Curve) -> float:
    last_tied = np.searchsorted(-curve.score, -curve.score[curve.hit], "right") - 1
    return float(curve.precision[last_tied].mean()) if len(last_tied) else 0.0
