"""Protocols as text. A signature is `v1` and overrides, in the syntax that follows a preset's name."""

import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches

from mapdiff.data.messages import InputError
from mapdiff.protocols.protocol import CONVENTIONS, Protocol

FORMAT = "v1"
_ALWAYS_SPELLED = ("iou", "match", "backend")


def is_signature(first_word: str) -> bool:
    if first_word != FORMAT and re.fullmatch(r"v\d+", first_word):
        message = f"This mapdiff reads {FORMAT} signatures, not {first_word}. Upgrade it."
        raise InputError("protocol", message)
    return first_word == FORMAT


def signature(protocol: Protocol) -> str:
    """Text from which any later release makes the same protocol."""
    spelled = {*_ALWAYS_SPELLED, *differences(Protocol(), protocol)}
    return ",".join(
        [FORMAT, *(override(protocol, name) for name in CONVENTIONS if name in spelled)]
    )


def differences(one: Protocol, other: Protocol) -> list[str]:
    """The conventions on which two protocols differ."""
    return [name for name in CONVENTIONS if getattr(one, name) != getattr(other, name)]


def override(protocol: Protocol, name: str) -> str:
    """One convention as `name=value`."""
    return f"{name}={spell(protocol, name)}"


def overrides(start: Protocol, end: Protocol) -> list[str]:
    """The overrides that turn one protocol into the other."""
    return [override(end, name) for name in differences(start, end)]


def spell(protocol: Protocol, name: str) -> str:
    return CONVENTIONS[name].kind.spell(getattr(protocol, name))


def choices(name: str) -> tuple[str, ...]:
    """The values of a convention that has a fixed few."""
    return CONVENTIONS[name].choices


def with_overrides(protocol: Protocol, overrides: Iterable[str]) -> Protocol:
    """The protocol with each `name=value` applied.

    `class_iou` changes only the classes that it names, unless it is `none`.
    """
    values: dict[str, str] = {}
    for item in overrides:
        name, equals, text = (part.strip() for part in item.partition("="))
        name = name.replace("-", "_")
        if not equals:
            message = f"The override {item!r} is not name=value."
            if item[:1].isdigit():
                message += " Decimals take a point, and lists a +: commas separate overrides."
            raise InputError("protocol", message)
        if name not in CONVENTIONS:
            close = get_close_matches(name, CONVENTIONS, 1)
            hint = f"Did you mean {close[0]}?" if close else f"They are {', '.join(CONVENTIONS)}."
            raise InputError("protocol", f"No convention is called {name!r}. {hint}")
        if name == "class_iou" and text != "none":
            earlier = values.get(name) or spell(protocol, name)
            text = text if earlier == "none" else f"{earlier}+{text}"
        values[name] = text
    return replace(protocol, **values)  # type: ignore[arg-type]
