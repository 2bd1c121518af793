"""The kinds of value that conventions take: how each is read, spelled and put into words.

`read` takes text, as in a signature, or what a Python user would write, and raises ValueError or
TypeError for anything else.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from mapdiff.data.arrays import KEY_BITS

MOST_THRESHOLDS = KEY_BITS  # each is one bit of an integer while matching
_USUAL_STEP = 0.05


class Cap(NamedTuple):
    """The most detections that are kept."""

    limit: int
    grows: bool = False  # to the most objects on any one image


class Kind(ABC):
    """What a convention's values are like."""

    @property
    @abstractmethod
    def accepted(self) -> str:
        """What may be written, for messages and the manual."""

    @property
    @abstractmethod
    def examples(self) -> tuple[Any, ...]:
        """Every value if there are few, or else some usual ones."""

    @abstractmethod
    def read(self, value: Any) -> Any: ...

    @abstractmethod
    def sentence(self, value: Any) -> str:
        """What an evaluator with this value does. Its name goes in front."""

    def spell(self, value: Any) -> str:
        if isinstance(value, tuple):
            return "+".join(map(str, value)) or "none"
        return "none" if value is None else str(value)


@dataclass(frozen=True, eq=False)
class OneOf(Kind):
    sentences: Mapping[str, str]

    @property
    def accepted(self) -> str:
        return ", ".join(self.sentences)

    @property
    def examples(self) -> tuple[str, ...]:
        return tuple(self.sentences)

    def read(self, value: Any) -> str:
        if isinstance(value, bool) and "yes" in self.sentences:
            return "yes" if value else "no"
        if str(value) not in self.sentences:
            raise ValueError(value)
        return str(value)

    def sentence(self, value: str) -> str:
        return self.sentences[value]


class BackendName(OneOf):
    """A built-in backend, or any name that a user may have registered."""

    @property
    def accepted(self) -> str:
        return "a backend's name"

    def read(self, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError(value)
        return value

    def sentence(self, value: str) -> str:
        return self.sentences.get(value, f"uses the backend {value}")


@dataclass(frozen=True, eq=False)
class AnyOf(Kind):
    sentences: Mapping[str, str]

    @property
    def accepted(self) -> str:
        return f"none, or any of {', '.join(self.sentences)} joined by +"

    @property
    def examples(self) -> tuple[tuple[str, ...], ...]:
        return ((), *((word,) for word in self.sentences))

    def read(self, value: Any) -> tuple[str, ...]:
        words = set(_items(value))
        if not words <= set(self.sentences):
            raise ValueError(value)
        return tuple(word for word in self.sentences if word in words)

    def sentence(self, value: tuple[str, ...]) -> str:
        return " and ".join(self.sentences[word] for word in value) or "reports nothing else"


@dataclass(frozen=True, eq=False)
class _Optional(Kind):
    """`with_value` has a place for the spelled value."""

    with_value: str
    without: str
    usual: tuple[Any, ...] = ()

    @property
    def examples(self) -> tuple[Any, ...]:
        return (None, *self.usual)

    def read(self, value: Any) -> Any:
        if value is None or (isinstance(value, str) and value == "none"):
            return None
        return self.read_given(value)

    @abstractmethod
    def read_given(self, value: Any) -> Any: ...

    def sentence(self, value: Any) -> str:
        return self.without if value is None else self.with_value.format(self.spell(value))


class Score(_Optional):
    accepted = "a number, or none"

    def read_given(self, value: Any) -> float:
        if not math.isfinite(float(value)):
            raise ValueError(value)
        return float(value)


class Count(_Optional):
    accepted = "a count below 65,536, or none"

    def read_given(self, value: Any) -> int:
        if not 0 < int(str(value)) < 1 << 16:
            raise ValueError(value)
        return int(value)


class CapValue(_Optional):
    accepted = (
        "a count such as 100, or none. With a + (300+), it rises to the most objects on an image"
    )

    def read_given(self, value: Any) -> Cap:
        text = self.spell(Cap(*value)) if isinstance(value, tuple) else str(value)
        if (limit := int(text.removesuffix("+"))) <= 0:
            raise ValueError(value)
        return Cap(limit, text.endswith("+"))

    def spell(self, value: Any) -> str:
        if value is None:
            return "none"
        return f"{value.limit}+" if value.grows else str(value.limit)


class Sigmas(_Optional):
    accepted = "none, or a positive number for each keypoint, as in 0.026+0.025+0.079"

    def read_given(self, value: Any) -> tuple[float, ...]:
        sigmas = tuple(map(float, _items(value)))
        if not sigmas or not all(0 < sigma < math.inf for sigma in sigmas):
            raise ValueError(value)
        return sigmas


class Borders(Kind):
    accepted = "two rising sides in pixels, as in 32+96"
    examples = ((32.0, 96.0), (16.0, 32.0))

    def read(self, value: Any) -> tuple[float, float]:
        small, large = map(float, _items(value))
        if not 0 < small < large < 1e9:
            raise ValueError(value)
        return small, large

    def spell(self, value: tuple[float, float]) -> str:
        return "+".join(str(side).removesuffix(".0") for side in value)

    def sentence(self, value: tuple[float, float]) -> str:
        return f"calls objects small up to {value[0]:g} pixels a side and large from {value[1]:g}"


def stepped(first: float, last: float, step: float = _USUAL_STEP) -> tuple[float, ...]:
    """Evenly spaced thresholds, each the float nearest to its decimal."""
    count = min(round((last - first) / abs(step)), MOST_THRESHOLDS) + 1
    return tuple(round(first + index * abs(step), 10) for index in range(count))


class Thresholds(Kind):
    accepted = (
        "0.3, 0.5+0.75, 0.5:0.95 (steps of 0.05) or 0.5:0.9:0.1"
        f" (up to {MOST_THRESHOLDS} values above 0 and at most 1)"
    )
    examples = ((0.5,), stepped(0.5, 0.95), (0.3,), (0.75,))

    def read(self, value: Any) -> tuple[float, ...]:
        if isinstance(value, str) and ":" in value:
            values = self._read_range(value)
        else:
            values = tuple(sorted(set(map(float, _items(value)))))
        if not 0 < len(values) <= MOST_THRESHOLDS or not all(0 < each <= 1 for each in values):
            raise ValueError(value)
        return values

    @staticmethod
    def _read_range(text: str) -> tuple[float, ...]:
        first, last, *rest = map(float, text.split(":", 2))
        step = rest[0] if rest else _USUAL_STEP
        if rest and last < first < step:  # first:step:last, as papers write it
            last, step = step, last
        values = stepped(first, last, step)
        if not values or values[-1] != last:
            raise ValueError(text)
        return values

    def spell(self, value: tuple[float, ...]) -> str:
        if len(value) > 2 and value == stepped(value[0], value[-1]):
            return f"{value[0]}:{value[-1]}"
        return super().spell(value)

    def sentence(self, value: tuple[float, ...]) -> str:
        if len(value) == 1:
            return f"asks only for an IoU of {value[0]}"
        return f"averages {len(value)} thresholds from {value[0]} to {value[-1]}"


class ClassThresholds(Kind):
    accepted = "none, or classes and thresholds as in person:0.7+sign:0.3"
    examples = ((),)

    def read(self, value: Any) -> tuple[tuple[str, float], ...]:
        if isinstance(value, str):
            value = [item.rsplit(":", 1) for item in _items(value)]
        table = {class_key(name): float(threshold) for name, threshold in dict(value).items()}
        if not all(key and 0 < threshold <= 1 for key, threshold in table.items()):
            raise ValueError(value)
        return tuple(sorted(table.items()))

    def spell(self, value: tuple[tuple[str, float], ...]) -> str:
        return super().spell(tuple(f"{key}:{threshold}" for key, threshold in value))

    def sentence(self, value: tuple[tuple[str, float], ...]) -> str:
        if value:
            return f"has the thresholds {self.spell(value)}"
        return "has the same thresholds for all classes"


def class_key(name: str) -> str:
    """A class's name as a protocol spells it: in lower case, with only letters and digits."""
    return re.sub(r"[\W_]", "", name.casefold())


def _items(value: Any) -> list[Any]:
    """The items of `a+b`, of a sequence, or of a single number."""
    if isinstance(value, str):
        return [item for item in value.split("+") if item != "none"]
    return [value] if isinstance(value, Real) else list(value)
