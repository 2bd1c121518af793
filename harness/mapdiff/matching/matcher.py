"""The one matcher. It grants claims in order, and knows nothing of the rules that made them."""

import numpy as np

from mapdiff.data.arrays import Ints, run_starts

UNLIMITED = -1
CLAIMS_PER_BLOCK = 1 << 16  # bounds the cost of a round, which matters where rounds are many


def grant(detection: Ints, target: Ints, lanes: Ints) -> Ints:
    """The lanes that each claim wins: those in which its detection and its target are still free.

    Claims come in order of priority, with each detection's together. A target of UNLIMITED is
    always free. The result is that of going through the claims one by one, but a round settles at
    once every claim that no open claim precedes on its detection or its target.
    """
    won = np.zeros_like(lanes)
    detection_taken = np.zeros(detection.max(initial=0) + 1, lanes.dtype)
    target_taken = np.zeros(target.max(initial=0) + 2, lanes.dtype)  # the spare is UNLIMITED's
    earliest = np.empty_like(target_taken)
    for start in range(0, len(lanes), CLAIMS_PER_BLOCK):
        block = slice(start, start + CLAIMS_PER_BLOCK)
        claim, by, on, wanted = (
            np.arange(len(lanes[block])) + start,
            detection[block],
            target[block],
            lanes[block],
        )
        while True:
            wanted = wanted & ~(detection_taken[by] | target_taken[on])
            if not len(still := np.flatnonzero(wanted != 0)):
                break
            claim, by, on, wanted = claim[still], by[still], on[still], wanted[still]
            earliest[on] = len(won)
            np.minimum.at(earliest, on, claim)
            earliest[UNLIMITED] = len(won)
            ready = np.flatnonzero(run_starts(by) & (claim <= earliest[on]))
            won[claim[ready]] = gained = wanted[ready]
            detection_taken[by[ready]] |= gained
            target_taken[on[ready]] |= gained
            target_taken[UNLIMITED] = 0
    return won
