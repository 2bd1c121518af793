"""Shapley values: each player's mean effect over all the orders in which players can join."""

from math import comb

import numpy as np

from mapdiff.data.arrays import Floats


def shapley_values(values: Floats, players: int) -> Floats:
    """Return a row for each player. The rows add up to `values[-1] - values[0]`.

    `values` has a row for each set of players, in the order of `product((False, True), ...)`.
    """
    sets, shares = np.arange(1 << players), []
    for player in reversed(range(players)):
        bit = 1 << player
        without = sets[sets & bit == 0]
        weights = [1 / (players * comb(players - 1, s.bit_count())) for s in without.tolist()]
        shares.append(((values[without | bit] - values[without]).T * weights).sum(axis=-1))
    return np.array(shares)
