"""Lanes: one bit for each subset and IoU threshold, so that a single pass matches them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import KEY_BITS, Floats, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, examples
from mapdiff.protocols.class_lists import CLASS_LISTS
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import Subset
from mapdiff.protocols.values import class_key

# Stands for a threshold of 0, which no protocol may have: shapes that are apart pass it too.
ANY_PAIR = 5e-324
_MOST_SUBSETS = 8  # their bits fill a byte
_BENCHMARK_CLASSES = {name for classes in CLASS_LISTS.values() for name in classes.names}


def subsets_per_pass(protocol: Protocol) -> int:
    return min(KEY_BITS // len(protocol.iou), _MOST_SUBSETS)


def least_passing(thresholds: tuple[float, ...], protocol: Protocol) -> Floats:
    """The least IoU that passes each threshold."""
    values = np.array(thresholds)
    values[values == ANY_PAIR] = 0
    if protocol.grid == "t32":
        values = values.astype(np.float32).astype(np.float64)
    if protocol.grid == "lin":
        even = np.linspace(values[0], values[-1], len(values))
        # Tools with this grid also let an IoU a hair under 1 pass a threshold of 1.
        values = np.minimum(even if np.abs(even - values).max() < 1e-12 else values, 1 - 1e-10)
    return np.nextafter(values, np.inf) if protocol.passes == "gt" else values


def thresholds_by_class(data: Dataset, protocol: Protocol) -> Floats:
    """The least IoU that passes, with classes down and thresholds across."""
    table = np.tile(least_passing(protocol.iou, protocol), (len(data.classes), 1))
    if not protocol.class_iou or protocol.any_class == "yes":
        return table
    keys = np.array([class_key(name) for name in data.classes], str)
    known = {*keys, *map(class_key, data.dropped_classes)}
    for key, threshold in protocol.class_iou:
        is_benchmarks = protocol.class_list != "all" and key in _BENCHMARK_CLASSES
        if key not in known and not is_benchmarks:
            raise InputError(
                "protocol", f"No class is called {key}. The data has {examples(data.classes, 8)}."
            )
        table[keys == key] = least_passing((threshold,), protocol)
    return table


def lanes_of(data: Dataset, protocol: Protocol, subsets: tuple[Subset, ...]) -> "Lanes":
    thresholds = least_passing(protocol.iou, protocol)
    by_class = thresholds_by_class(data, protocol) if protocol.class_iou else None
    least = min(protocol.iou[0], (thresholds if by_class is None else by_class).min(initial=1))
    return Lanes(thresholds, by_class, float(least), subsets)


@dataclass(frozen=True, eq=False)
class Lanes:
    """Lane `s * len(thresholds) + t` is subset s at threshold t."""

    thresholds: Floats
    by_class: Floats | None  # where classes have their own
    least: float  # no smaller IoU matters
    subsets: tuple[Subset, ...]

    @cached_property
    def of_subset_bits(self) -> Ints:
        """A table from a set of subsets, one bit each, to all their lanes."""
        count, subsets = len(self.thresholds), range(len(self.subsets))
        lanes = [((1 << count) - 1) << (subset * count) for subset in subsets]
        sets = range(1 << len(subsets))
        return np.array([sum(lanes[each] for each in subsets if bits >> each & 1) for bits in sets])

    @property
    def lowest(self) -> int:
        """The lowest threshold's lane in each subset."""
        return sum(1 << (subset * len(self.thresholds)) for subset in range(len(self.subsets)))

    def at_all_thresholds(self, lowest: Ints) -> Ints:
        return lowest * ((1 << len(self.thresholds)) - 1)

    def passed_by(self, iou: Floats, label: Ints) -> Ints:
        """The lanes whose threshold each IoU passes."""
        passed = np.zeros(len(iou), np.uint8)
        for threshold in self.thresholds if self.by_class is None else self.by_class[label].T:
            passed += iou >= threshold
        table = [((1 << count) - 1) * self.lowest for count in range(len(self.thresholds) + 1)]
        return np.array(table).take(passed)
