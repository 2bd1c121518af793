"""COCO's run-length codes, decoded and checked many at a time.

pycocotools' own decoder trusts its input, and a bad code can crash it or hang it. So codes are
decoded here, and only polygons that are known to be sound go to it.
"""

from collections.abc import Sequence

import numpy as np

from mapdiff.data.arrays import Ints, offsets, ranges

MOST_DIGITS = 7


class BadCode(ValueError):
    """With the index of the code, and what is wrong with it."""


def counts_of(codes: Sequence[bytes]) -> tuple[Ints, Ints]:
    """Every code's counts, end to end, and how many each has.

    A count is base-32 digits from "0", lowest first. 32 marks that more follow, and the top bit of the
    last is the sign. From the fourth count on, what is written is the difference from two before.
    """
    bounds = offsets(np.fromiter(map(len, codes), np.int64, len(codes)))
    digits = np.frombuffer(b"".join(codes), np.uint8) - np.uint8(48)
    last, filled = np.flatnonzero(digits < 32), np.flatnonzero(np.diff(bounds))
    width = np.diff(last, prepend=-1)
    strays = [
        np.flatnonzero(digits > 63),
        last[width > MOST_DIGITS],
        (ends := bounds[1:][filled] - 1)[digits[ends] > 31],
    ]
    for place in np.concatenate(strays)[:1]:
        raise BadCode(int(np.searchsorted(bounds, place, "right")) - 1, "is not a run-length code")

    top = digits[last].astype(np.int64)
    values, longer = top - (top & 16) * 2, np.flatnonzero(width > 1)
    for back in range(1, MOST_DIGITS):
        values[longer] = values[longer] * 32 + (digits[last[longer] - back] & 31)
        longer = longer[width[longer] > back + 1]

    first = np.searchsorted(last, bounds)
    lengths, heads = np.diff(first), first[:-1][np.diff(first) > 0]
    leading = values[heads]
    values[heads] = 0  # the third count is whole, so the first is no part of its running sum
    for parity in (0, 1):
        own, starts = values[parity::2], (first + 1 - parity) // 2
        total = np.concatenate([[0], np.cumsum(own)])
        own[:] = total[1:] - np.repeat(total[starts[:-1]], np.diff(starts))
    values[heads] = leading
    return values, lengths


def edges_of(counts: Ints, lengths: Ints, pixels: Ints) -> tuple[Ints, Ints]:
    """Where each run of the foreground starts and stops, end to end, and how many numbers each mask has."""
    first, total = offsets(lengths), np.concatenate([[0], np.cumsum(counts)])
    for place in np.flatnonzero((counts < 0) | (counts > pixels.max(initial=0)))[:1]:
        raise BadCode(
            int(np.searchsorted(first, place, "right")) - 1, "has a run of impossible length"
        )
    covered = np.diff(total[first])
    for index in np.flatnonzero(covered != pixels)[:1]:
        raise BadCode(
            int(index), f"has runs of {covered[index]:,} pixels in all, not {pixels[index]:,}"
        )
    kept = lengths - lengths % 2
    return (total[ranges(first[:-1] + 1, kept)] - np.repeat(total[first[:-1]], kept)).astype(
        np.int32
    ), kept
