"""Sorting and run arithmetic on flat arrays. A *run* is a stretch of equal neighbours."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

KEY_BITS = 63


def sort_stably(key: Ints) -> tuple[Ints, Ints]:
    """The sorted non-negative keys, and the stable order that sorts them.

    Sorting values with their index packed in is several times faster than a stable argsort.
    """
    bits = len(key).bit_length()
    if bits_of(key) + bits > KEY_BITS:
        order = np.argsort(key, kind="stable")
        return key[order], order
    packed = np.left_shift(key, bits, dtype=np.int64)
    packed |= np.arange(len(key))
    packed.sort()
    order = packed & ((1 << bits) - 1)
    packed >>= bits
    return packed, order


def sort_best_first(group: Ints, value: Floats) -> tuple[Ints, Ints]:
    """The sorted groups, and the stable order by group and then by falling value."""
    if not len(group):
        return group, np.arange(0)
    bits = min(max(KEY_BITS - bits_of(group) - len(group).bit_length(), 0), 52)
    key = quantise(value, float(value.max()), float(value.min()), bits)
    key |= np.left_shift(group, bits, dtype=np.int64)
    key, order = sort_stably(key)
    # Values too close for the key to tell apart may be out of order: sort those runs exactly.
    tied = np.flatnonzero(key[1:] == key[:-1])
    unsorted = tied[value[order[tied]] < value[order[tied + 1]]]
    if len(unsorted):
        runs = key[unsorted][run_starts(key[unsorted])]
        start = np.searchsorted(key, runs)
        members = ranges(start, np.searchsorted(key, runs, "right") - start)
        order[members] = order[members][np.lexsort((-value[order[members]], key[members]))]
    key >>= bits
    return key, order


def quantise(value: Floats, first: float, last: float, bits: int) -> Ints:
    """Map the span from `first` to `last` monotonically onto the integers of `bits` bits."""
    scaled = np.subtract(value, first, dtype=np.float64)
    scaled /= (last - first) or 1.0
    scaled *= (1 << bits) - 1
    return scaled.astype(np.int64)


def bits_of(key: Ints) -> int:
    return int(key.max(initial=0)).bit_length()


def run_starts(key: Ints | Floats) -> Flags:
    starts = np.ones(len(key), bool)
    np.not_equal(key[1:], key[:-1], out=starts[1:])
    return starts


def is_among(values: Ints | Floats, ordered: Ints | Floats) -> Flags:
    """`np.isin` for sorted candidates, of which there is at least one. It does not load numpy.ma."""
    is_found: Flags = ordered.take(np.searchsorted(ordered, values), mode="clip") == values
    return is_found


def median(values: Floats) -> float:
    """`np.median` for one or more numbers, none of them NaN. It does not load numpy.ma."""
    ordered = np.sort(values, axis=None)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def rank_in_run(key: Ints) -> Ints:
    """Each item's position in its run, from 0."""
    index = np.arange(len(key))
    start = index * run_starts(key)
    index -= np.maximum.accumulate(start, out=start)
    return index


def ranges(start: Ints, count: Ints) -> Ints:
    """`range(start[i], start[i] + count[i])` for every i, end to end."""
    values = np.repeat(start - np.cumsum(count) + count, count)
    values += np.arange(len(values))
    return values


def offsets(count: Ints | Flags) -> Ints:
    """Where each of the consecutive runs of these lengths starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(count)])


def count_before(flags: Flags) -> Ints:
    """For each place, and for the end: how many flags are set before it."""
    counts: Ints = np.zeros(len(flags) + 1, np.int32 if len(flags) < 1 << 31 else np.int64)
    counts[1:] = flags
    return np.cumsum(counts, dtype=counts.dtype, out=counts)


def blocks(count: Ints, total: int) -> Iterator[tuple[int, int]]:
    """Starts and stops of consecutive items whose counts add up to about `total`. None is empty."""
    cuts = np.searchsorted(np.cumsum(count), np.arange(0, count.sum(), total)[1:])
    return pairwise(sorted({0, *cuts.tolist(), len(count)}))
