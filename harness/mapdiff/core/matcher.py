"""The one matcher. It grants claims in order, and knows nothing of the rules that made them."""

import numpy as np

from mapdiff.core.arrays import Ints, run_starts

UNLIMITED = -1


def grant(detection: Ints, target: Ints, lanes: Ints) -> Ints:
    """The lanes that each claim wins: those in which its detection and its target are still free.

    Claims come in order of priority, with each detection's together. A target of UNLIMITED is
    always free. The result is that of going through the claims one by one, but a round settles at
    once every claim that no open claim precedes on its detection or its target.
    """
    won = np.zeros_like(lanes)
    claim = np.flatnonzero(lanes)
    detection, target, lanes = detection[claim], target[claim], lanes[claim]
    detection_taken = np.zeros(detection.max(initial=0) + 1, lanes.dtype)
    target_taken = np.zeros(target.max(initial=0) + 2, lanes.dtype)  # the spare is UNLIMITED's
    earliest = np.empty_like(target_taken)
    while len(claim):
        earliest[target] = len(won)
        np.minimum.at(earliest, target, claim)
        earliest[UNLIMITED] = len(won)
        ready = np.flatnonzero(run_starts(detection) & (claim <= earliest[target]))
        won[claim[ready]] = gained = lanes[ready]
        detection_taken[detection[ready]] |= gained
        target_taken[target[ready]] |= gained
        target_taken[UNLIMITED] = 0

        lanes &= ~(detection_taken[detection] | target_taken[target])
        still = np.flatnonzero(lanes != 0)
        claim, detection, target, lanes = (
            claim[still],
            detection[still],
            target[still],
            lanes[still],
        )
    return won
