"""The tail: a curve's height past its final recall, a line from its final precision down to 0."""

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.curves import Curves


def tail_end(curves: Curves, tail: str) -> Floats:
    """The recall at which each curve's tail reaches 0."""
    recall = curves.final_recall
    return {"drop": recall, "short": recall + 0.01, "ramp": np.ones_like(recall)}[tail]


def tail_height(curves: Curves, tail: str, recall: Floats) -> Floats:
    """The tail line's height at `recall`, which has a row for each curve or one for all."""
    end = tail_end(curves, tail)
    length = end - curves.final_recall
    slope = np.divide(curves.final_precision, length, out=np.zeros(len(end)), where=length > 0)
    return slope[:, None] * np.maximum(end[:, None] - recall, 0)


def tail_area(curves: Curves, tail: str) -> Floats:
    """The area under the tail, up to recall 1."""
    start, stop = curves.final_recall, np.minimum(tail_end(curves, tail), 1)
    return (stop - start) * tail_height(curves, tail, (start + stop)[:, None] / 2)[:, 0]
