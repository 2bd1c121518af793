"""COCO's run-length codes, decoded and checked many at a time.

pycocotools' own decoder trusts its input, and a bad code can crash it or hang it. So codes are
decoded here, and it is only ever given pixels and counts that are known to be sound.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, offsets, rank_in_run

_MOST_DIGITS = 7


class BadCode(ValueError):
    """A run-length code is malformed. `index` is its place among the codes that were given."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(index, fault)
        self.index, self.fault = index, fault


class Counts(NamedTuple):
    """The runs of several masks, end to end. Each mask has at least one, which may be empty."""

    runs: Ints  # by run: the background pixels before it, and its own pixels
    bounds: Ints  # where each mask's runs start, and where the last mask's end
    pixels: Ints  # by mask: the foreground


def decode(codes: Sequence[str], image_pixels: Ints) -> Counts:
    """Decode one or more codes, for images of so many pixels each.

    Raises:
        BadCode: A code cannot be read, or its runs do not add up to its image.
    """
    written, length = _written_numbers(codes)
    if not length.all():
        raise BadCode(int(length.argmin()), "is an empty run-length code")
    # A mask that ends in background gets an empty last run, so that all counts come in pairs.
    padded = length % 2 == 1
    runs = np.insert(written, np.cumsum(length)[padded], 0).reshape(-1, 2)
    bounds = offsets((length + 1) // 2)
    first, last = bounds[:-1], bounds[1:] - 1

    # From the fourth count on, what is written is the difference from the count two before.
    leading = runs[first, 0]
    runs[first, 0] = 0
    _accumulate(runs, first)
    runs[first, 0] = leading
    runs[last[padded], 1] = 0

    longest = image_pixels.max()
    if runs.min() < 0 or runs.max() > longest:
        run = ((runs < 0) | (runs > longest)).any(axis=1).argmax()
        raise BadCode(_owner(bounds, run), "has a run of impossible length")
    background, foreground = (np.add.reduceat(column, first) for column in runs.T)
    covered = background + foreground
    if (covered != image_pixels).any():
        index = int((covered != image_pixels).argmax())
        raise BadCode(
            index, f"has runs of {covered[index]:,} pixels in all, not {image_pixels[index]:,}"
        )
    return Counts(runs, bounds, foreground)


def _accumulate(runs: Ints, first: Ints) -> None:
    """Replace each column with its running sum, which starts afresh at each mask's first row."""
    for column in runs.T:
        column[first[1:]] -= np.add.reduceat(column, first)[:-1]
        np.cumsum(column, out=column)


def encode_counts(counts: Sequence[int], height: int, width: int) -> str:
    """The code of counts that are known to add up to the image."""
    from pycocotools import mask as coco_mask

    plain = {"size": [height, width], "counts": counts}
    return str(coco_mask.frPyObjects(plain, height, width)["counts"].decode())


def encode_bitmaps(bitmaps: Flags) -> list[str]:
    """The codes of bitmaps that are laid out as masks x width x height."""
    from pycocotools import mask as coco_mask

    coded = coco_mask.encode(np.asfortranarray(bitmaps.T).view(np.uint8))
    return [mask["counts"].decode() for mask in coded]


def _written_numbers(codes: Sequence[str]) -> tuple[Ints, Ints]:
    """Every code's numbers, end to end, and how many each code has.

    A number is written as base-32 digits from "0", lowest first. 32 is added to each digit but the
    last, whose top bit is the sign.
    """
    bounds = offsets(np.fromiter(map(len, codes), np.int64, len(codes)))
    try:
        digits = np.frombuffer("".join(codes).encode("ascii"), np.uint8) - np.uint8(48)
    except UnicodeEncodeError as error:
        raise BadCode(_owner(bounds, error.start), "is not a run-length code") from None
    is_last = digits < 32
    lower = np.flatnonzero(~is_last)
    number = lower - np.arange(len(lower))
    power = rank_in_run(number)

    stray = (digits[lower] > 63) | (power >= _MOST_DIGITS - 1)
    ends = bounds[1:][np.diff(bounds) > 0] - 1
    faults = np.concatenate([lower[stray], ends[~is_last[ends]]])
    if len(faults):
        raise BadCode(_owner(bounds, faults.min()), "is not a run-length code")

    top = digits[is_last].view(np.int8)
    values = ((top ^ 16) - 16).astype(np.int64)
    np.multiply.at(values, number, 32)
    np.add.at(values, number, (digits[lower] & 31).astype(np.int64) << 5 * power)
    return values, np.diff(bounds - np.searchsorted(lower, bounds))


def _owner(bounds: Ints, place: int | np.integer) -> int:
    return int(np.searchsorted(bounds, place, "right")) - 1
