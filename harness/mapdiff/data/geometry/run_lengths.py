"""COCO's run-length codes, decoded and checked many at a time.

pycocotools' own decoder trusts its input, and a bad code can crash it or hang it. So codes are
decoded here, and it is only ever given pixels and counts that are known to be sound.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, offsets

_MOST_DIGITS = 7


class BadCode(ValueError):
    """A run-length code is malformed. `index` is its place among the codes that were given."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(index, fault)
        self.index, self.fault = index, fault


@dataclass(frozen=True, eq=False)
class PackedCodes:
    """Codes as stretches of a few long texts, which selections share and processes pass quickly.

    A "0" follows each code: the empty run that makes an odd number of counts even.
    """

    texts: tuple[bytes, ...]
    text: Ints  # by code: which of the texts it is in
    start: Ints
    length: Ints

    @classmethod
    def of(cls, codes: Sequence[str]) -> "PackedCodes":
        text = "0".join([*codes, ""])
        if not text.isascii():
            text = re.sub(r"[^\0-\x7f]", "~", text)  # which is no digit either
        length = np.fromiter(map(len, codes), np.int64, len(codes))
        return cls((text.encode(),), np.zeros_like(length), offsets(length + 1)[:-1], length)

    @classmethod
    def end_to_end(cls, parts: Sequence["PackedCodes"]) -> "PackedCodes":
        before = accumulate((len(part.texts) for part in parts), initial=0)
        return cls(
            tuple(text for part in parts for text in part.texts),
            np.concatenate([part.text + count for part, count in zip(parts, before, strict=False)]),
            np.concatenate([part.start for part in parts]),
            np.concatenate([part.length for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Ints | slice) -> "PackedCodes":
        return PackedCodes(self.texts, self.text[rows], self.start[rows], self.length[rows])

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self._stretches(self.text, self.start, self.start + self.length))

    def joined(self) -> bytes:
        """These codes alone, end to end, each with its "0". Neighbours are copied together."""
        stop = self.start + self.length + 1
        apart = (self.start[1:] != stop[:-1]) | (self.text[1:] != self.text[:-1])
        first, last = np.append(True, apart), np.append(apart, True)
        return b"".join(self._stretches(self.text[first], self.start[first], stop[last]))

    def _stretches(self, text: Ints, start: Ints, stop: Ints) -> list[bytes]:
        texts, places = self.texts, zip(text.tolist(), start.tolist(), stop.tolist(), strict=True)
        return [texts[index][low:high] for index, low, high in places]


class Counts(NamedTuple):
    """The runs of several masks, end to end. Each mask has at least one, which may be empty."""

    runs: Ints  # by run: the background pixels before it, and its own pixels
    bounds: Ints  # where each mask's runs start, and where the last mask's end


def decode(codes: PackedCodes) -> Counts:
    """Decode one or more codes. Only `checked_pixels` tells whether their runs make sense.

    Raises:
        BadCode: A code cannot be read.
    """
    written, length = _written_numbers(codes)
    runs, bounds = written.reshape(-1, 2), offsets((length + 1) // 2)
    first, last = bounds[:-1], bounds[1:] - 1

    # From the fourth count on, what is written is the difference from the count two before.
    # Like pycocotools, this counts modulo 2**32.
    leading = runs[first, 0]
    runs[first, 0] = 0
    np.cumsum(runs, axis=0, dtype=np.int32, out=runs)
    runs[bounds[1] :] -= np.repeat(runs[last[:-1]], np.diff(bounds[1:]), axis=0)  # start afresh
    runs[first, 0] = leading
    runs[last[length % 2 == 1], 1] = 0
    return Counts(runs, bounds)


def checked_pixels(counts: Counts, image_pixels: Ints) -> Ints:
    """Each mask's foreground, in images of so many pixels.

    Raises:
        BadCode: The runs of a mask do not add up to its image.
    """
    runs, bounds = counts
    if runs.min() < 0:
        raise BadCode(_owner(bounds, (runs < 0).argmax() // 2), "has a run of impossible length")
    background, pixels = np.add.reduceat(runs, bounds[:-1], axis=0, dtype=np.int64).T
    if ((covered := background + pixels) != image_pixels).any():
        index = int((covered != image_pixels).argmax())
        fault = f"has runs of {covered[index]:,} pixels in all, not {image_pixels[index]:,}"
        raise BadCode(index, fault)
    return pixels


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


def _written_numbers(codes: PackedCodes) -> tuple[Ints, Ints]:
    """Every code's numbers, end to end, and how many each has. A 0 follows those of an odd count.

    A number is written as base-32 digits from "0", lowest first. 32 is added to each digit but the
    last, whose top bit is the sign.
    """
    if not codes.length.all():
        raise BadCode(int(codes.length.argmin()), "is an empty run-length code")
    bounds = offsets(codes.length + 1)
    spare = bounds[1:] - 1  # where each code's "0" is
    digits = np.frombuffer(codes.joined(), np.uint8) - np.uint8(48)
    is_last = digits < 32
    lower = np.flatnonzero(~is_last)
    stray = lower[digits.take(lower) > 63]
    too_long = lower[_MOST_DIGITS - 1 :][_spans(lower, _MOST_DIGITS) == _MOST_DIGITS]
    if len(faults := np.concatenate([stray, too_long, spare[~is_last[spare - 1]]])):
        raise BadCode(_owner(bounds, faults.min()), "is not a run-length code")

    lower_count = np.diff(np.searchsorted(lower, bounds))
    length = codes.length - lower_count
    is_even = length % 2 == 0
    is_last[spare[is_even]] = False
    values = ((digits[is_last].view(np.int8) ^ 16) - 16).astype(np.int32)

    # Take in the lower digits from the highest down, for the ever fewer numbers that have more.
    highest = np.flatnonzero(digits.take(lower + 1) < 32)
    place, unused_zeros = lower.take(highest), np.repeat(offsets(is_even)[:-1], lower_count)
    number = place - highest - unused_zeros.take(highest)
    while len(place):
        values[number] = values.take(number) << 5 | digits.take(place) & 31
        more = np.flatnonzero(digits.take(place - 1) >= 32)
        place, number = place.take(more) - 1, number.take(more)
    return values, length


def _spans(places: Ints, count: int) -> Ints:
    """How far each `count` consecutive items of the rising places stretch, both ends included."""
    return places[count - 1 :] - places[: max(len(places) - count + 1, 0)] + 1


def _owner(bounds: Ints, place: int | np.integer) -> int:
    return int(np.searchsorted(bounds, place, "right")) - 1
