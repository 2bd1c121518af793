"""Streaks: true positives that follow each other on a curve, with no false positive between them.

Precision rises along a streak, so its envelope is level there. AP therefore needs one point for each
streak, and there are about half as many of those as of true positives.
"""

from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets, run_starts


class Streaks(NamedTuple):
    """A row for each streak, curve after curve. In a resample, a streak may be empty."""

    curve: Ints
    tp_so_far: Ints  # the true positives on its curve, up to its end
    rank: Ints  # the true and false positives, likewise

    @staticmethod
    def of(rank: Ints, tp: Ints) -> "Streaks":
        """From each true positive's rank, and each curve's count of true positives."""
        start, is_last = offsets(tp), np.ones(len(rank), bool)
        np.not_equal(np.diff(rank), 1, out=is_last[:-1])
        is_last[start[1:][tp > 0] - 1] = True
        last = np.flatnonzero(is_last)
        curve = np.repeat(np.arange(len(tp)), np.diff(np.searchsorted(last, start)))
        return Streaks(curve, last + 1 - start.take(curve), rank.take(last))

    def by_tp(self, by_streak: Ints) -> Ints:
        return np.repeat(by_streak, _rises(self.tp_so_far, self.curve))

    def areas(self, reach: Floats | Ints, curves: int) -> Floats:
        """The area under the envelope of each of so many curves.

        Args:
            reach: How far along the axis of recall each streak ends, in any unit. It must be above 0
                from a curve's first true positive on.
            curves: How many curves there are.
        """
        # A streak that reaches no farther than the last can only make that one's step higher.
        steps = np.flatnonzero(run_starts(reach) | run_starts(self.curve))
        curve, precision = self.curve.take(steps), self.tp_so_far / np.maximum(self.rank, 1)
        height = envelope_of(np.maximum.reduceat(precision, steps), curve)
        areas = height * _rises(reach.take(steps), curve)
        return np.bincount(curve, areas, curves).astype(float)


def _rises(values: Any, curve: Ints) -> Any:
    """What each row adds to a value that starts from 0 on every curve."""
    return np.where(run_starts(curve), values, np.diff(values, prepend=0))


def envelope_of(precision: Floats, curve: Ints) -> Floats:
    """The best precision at each point or later on the same curve."""
    # Complex numbers compare by real part first, so the running maximum restarts at each curve.
    keyed = np.empty(len(curve), complex)
    keyed.real, keyed.imag = -curve, precision
    return np.maximum.accumulate(keyed[::-1])[::-1].imag
