"""Lanes: one bit for each size range and IoU threshold, so that a single pass matches them all."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import KEY_BITS, Floats, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, examples
from mapdiff.protocols.protocol import Protocol, class_key

MOST_LANES = KEY_BITS
# By the suffix of their metrics. Both ends belong to a range.
SIZES = {"": (-np.inf, np.inf), "s": (-np.inf, 32**2), "m": (32**2, 96**2), "l": (96**2, np.inf)}
POSSIBLE_AREA = (0, 1e10)


def thresholds_of(protocol: Protocol) -> Floats:
    """The least overlap that passes each threshold."""
    values = np.array(protocol.iou)
    if protocol.grid == "t32":
        values = values.astype(np.float32).astype(np.float64)
    if protocol.grid == "lin":
        even = np.linspace(values[0], values[-1], len(values))
        # Tools with this grid also let an IoU a hair under 1 pass a threshold of 1.
        values = np.minimum(even if np.abs(even - values).max() < 1e-12 else values, 1 - 1e-10)
    return np.nextafter(values, np.inf) if protocol.passes == "gt" else values


def thresholds_by_class(data: Dataset, protocol: Protocol) -> Floats:
    """Classes down, thresholds across."""
    table = np.tile(thresholds_of(protocol), (len(data.classes), 1))
    keys = np.array([class_key(name) for name in data.classes] if protocol.class_iou else [], str)
    for key, threshold in protocol.class_iou:
        if key not in keys:
            raise InputError(
                "protocol", f"No class is called {key}. The data has {examples(data.classes, 8)}."
            )
        table[keys == key] = thresholds_of(replace(protocol, iou=(threshold,)))
    return table


def lanes_of(data: Dataset, protocol: Protocol, sizes: tuple[str, ...]) -> "Lanes":
    thresholds = thresholds_of(protocol)
    by_class = thresholds_by_class(data, protocol) if protocol.class_iou else None
    least = min(protocol.iou[0], (thresholds if by_class is None else by_class).min())
    return Lanes(thresholds, by_class, float(least), sizes)


@dataclass(frozen=True, eq=False)
class Lanes:
    """Lane `s * len(thresholds) + t` is size range s at threshold t."""

    thresholds: Floats
    by_class: Floats | None  # where classes have their own
    least: float  # no smaller overlap matters
    sizes: tuple[str, ...]

    @cached_property
    def of_size_bits(self) -> Ints:
        """A table from a set of size ranges, one bit each, to all their lanes."""
        count, sizes = len(self.thresholds), range(len(self.sizes))
        lanes = [((1 << count) - 1) << (size * count) for size in sizes]
        sets = range(1 << len(sizes))
        return np.array([sum(lanes[size] for size in sizes if bits >> size & 1) for bits in sets])

    @property
    def lowest(self) -> int:
        """The lowest threshold's lane in each size range."""
        return sum(1 << (size * len(self.thresholds)) for size in range(len(self.sizes)))

    def at_all_thresholds(self, lowest: Ints) -> Ints:
        return lowest * ((1 << len(self.thresholds)) - 1)

    def passed_by(self, overlap: Floats, label: Ints) -> Ints:
        passed = np.zeros(len(overlap), np.uint8)
        for threshold in self.thresholds if self.by_class is None else self.by_class[label].T:
            passed += overlap >= threshold
        table = [((1 << count) - 1) * self.lowest for count in range(len(self.thresholds) + 1)]
        return np.array(table).take(passed)

    def size_bits(self, area: Floats, possible_only: bool) -> Ints:
        """The size ranges that each area falls in, one bit each."""
        bits = np.zeros(len(area), np.uint8)
        for bit, size in enumerate(self.sizes):
            low, high = np.clip(SIZES[size], *POSSIBLE_AREA) if possible_only else SIZES[size]
            bits += ((low <= area) & (area <= high)).view(np.uint8) * np.uint8(1 << bit)
        return bits
