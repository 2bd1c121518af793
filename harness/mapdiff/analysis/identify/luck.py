"""How often figures that were made up would find a match too."""

import numpy as np

from mapdiff.data.arrays import Floats

NEIGHBOURHOOD = 0.01  # made-up figures lie within one point of the claimed ones
_DRAWS = 20_000


def chance_of_luck(claimed: Floats, low: Floats, high: Floats) -> float:
    """The share of made-up figures near the claimed ones that some candidate accepts.

    A candidate accepts figures from `low` to `high`, which have candidates down and claims across.
    """
    nearest, farthest = (
        np.maximum(claimed - NEIGHBOURHOOD, 0),
        np.minimum(claimed + NEIGHBOURHOOD, 1),
    )
    # Evenly spaced along each claim, so that a single claim's luck has no sampling noise.
    steps = np.tile((np.arange(_DRAWS)[:, None] + 0.5) / _DRAWS, len(claimed))
    made_up = nearest + np.random.default_rng(0).permuted(steps, axis=0) * (farthest - nearest)

    is_near = ((high >= nearest) & (low <= farthest)).all(axis=1)
    accepted = np.zeros(_DRAWS, bool)
    for least, most in zip(low[is_near], high[is_near], strict=True):
        accepted |= ((made_up >= least) & (made_up <= most)).all(axis=1)
    return float(accepted.mean())
