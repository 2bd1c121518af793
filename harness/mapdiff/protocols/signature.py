"""Protocols as text. A signature is `v1` and overrides, in the syntax that follows a preset's name."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, get_args

from mapdiff.data.arrays import KEY_BITS as MOST_LANES
from mapdiff.data.messages import InputError
from mapdiff.protocols.protocol import CONVENTIONS, Cap, Extra, Protocol, class_key

FORMAT = "v1"
ALWAYS_SPELLED = ("iou", "match", "backend")
USUAL_STEP = 0.05
FORMS = {
    "iou": "0.3, 0.5+0.75, 0.5:0.95 (steps of 0.05) or 0.5:0.9:0.1",
    "class_iou": "none, or classes and thresholds as in person:0.7+sign:0.3",
    "min_score": "a number, or none",
    "cap": "a count such as 100 or 300+, or none",
    "mask_grid": "a count such as 160, or none",
    "backend": "a backend's name",
    "extras": f"none, or any of {', '.join(get_args(Extra))} joined by +",
}


def is_signature(first_word: str) -> bool:
    if first_word != FORMAT and re.fullmatch(r"v\d+", first_word):
        message = f"This mapdiff reads {FORMAT} signatures, not {first_word}. Upgrade it."
        raise InputError("protocol", message)
    return first_word == FORMAT


def signature(protocol: Protocol) -> str:
    spelled = {*ALWAYS_SPELLED, *differences(Protocol(), protocol)}
    return ",".join(
        [FORMAT, *(override(protocol, name) for name in CONVENTIONS if name in spelled)]
    )


def differences(one: Protocol, other: Protocol) -> list[str]:
    return [name for name in CONVENTIONS if getattr(one, name) != getattr(other, name)]


def override(protocol: Protocol, name: str) -> str:
    return f"{name}={spell(protocol, name)}"


def overrides(start: Protocol, end: Protocol) -> list[str]:
    return [override(end, name) for name in differences(start, end)]


def spell(protocol: Protocol, name: str) -> str:
    value = getattr(protocol, name)
    if isinstance(value, Cap):
        return f"{value.limit}{'+' * value.grows}"
    if name == "iou" and len(value) > 2 and value == stepped(value[0], value[-1]):
        return f"{value[0]}:{value[-1]}"
    if name == "class_iou":
        value = tuple(f"{key}:{threshold}" for key, threshold in value)
    if isinstance(value, tuple):
        return "+".join(map(str, value)) or "none"
    return "none" if value is None else str(value)


def choices(name: str) -> tuple[str, ...]:
    """The values of a convention that has a fixed few."""
    return () if name in FORMS else get_args(CONVENTIONS[name].type)


def accepted(name: str) -> str:
    return FORMS.get(name) or ", ".join(choices(name))


def with_overrides(protocol: Protocol, overrides: Iterable[str]) -> Protocol:
    values: dict[str, Any] = {}
    for item in overrides:
        name, equals, text = (part.strip() for part in item.partition("="))
        name = name.replace("-", "_")
        if not equals:
            hint = " Decimals take a point: commas separate overrides." * item[:1].isdigit()
            raise InputError("protocol", f"The override {item!r} is not name=value.{hint}")
        if name not in CONVENTIONS:
            close = get_close_matches(name, CONVENTIONS, 1)
            hint = f"Did you mean {close[0]}?" if close else f"They are {', '.join(CONVENTIONS)}."
            raise InputError("protocol", f"No convention is called {name!r}. {hint}")
        values[name] = text
    for name, text in values.items():
        try:
            values[name] = parse(name, text)
        except (ValueError, OverflowError, ZeroDivisionError):
            limits = f" (up to {MOST_LANES} values above 0 and at most 1)" * (name == "iou")
            message = f"{name}={text} cannot be used: {name} takes {accepted(name)}{limits}."
            raise InputError("protocol", message) from None
    return replace(protocol, **values)


def parse(name: str, text: str) -> Any:
    if name == "iou":
        return parse_thresholds(text)
    if name == "class_iou":
        pairs = [part.rpartition(":") for part in text.split("+") if part != "none"]
        table = {class_key(key): float(threshold) for key, _, threshold in pairs}
        if all(key and 0 < threshold <= 1 for key, threshold in table.items()):
            return tuple(sorted(table.items()))
    if name == "backend" or text in choices(name):
        return text
    if name == "extras" and (words := set(text.split("+"))) <= {"none", *get_args(Extra)}:
        return tuple(extra for extra in get_args(Extra) if extra in words)
    if name in ("cap", "min_score", "mask_grid") and text == "none":
        return None
    if name == "mask_grid" and 0 < int(text) < 1 << 16:
        return int(text)
    if name == "cap" and (limit := int(text.removesuffix("+"))) > 0:
        return Cap(limit, text.endswith("+"))
    if name == "min_score" and math.isfinite(float(text)):
        return float(text)
    raise ValueError(text)


def parse_thresholds(text: str) -> tuple[float, ...]:
    if ":" in text:
        numbers = [float(part) for part in text.split(":", 2)]
        if len(numbers) == 3 and numbers[1] < numbers[0] < numbers[2]:
            numbers[1:] = numbers[:0:-1]  # first:step:last, as papers write it
        values = stepped(*numbers)
        if values[-1:] != (numbers[1],):
            raise ValueError(text)
    else:
        values = tuple(sorted({float(part) for part in text.split("+")}))
    if len(values) > MOST_LANES or not all(0 < value <= 1 for value in values):
        raise ValueError(text)
    return values


def stepped(first: float, last: float, step: float = USUAL_STEP) -> tuple[float, ...]:
    count = min(round((last - first) / abs(step)), MOST_LANES) + 1
    return tuple(round(first + index * abs(step), 10) for index in range(count))
