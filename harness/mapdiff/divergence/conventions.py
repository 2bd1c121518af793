"""Which of the declared conventions a scene can show, and the values to try for each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from mapdiff.protocols.class_lists import CLASS_LISTS
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.values import Cap

_SHAPE_CONVENTIONS = [name for name, each in CONVENTIONS.items() if "box" not in each.geometries]

# What AP on a scene of plain boxes says nothing about, and why. Every other convention has probes.
UNSEEN = {
    "Scenes have only boxes.": (*_SHAPE_CONVENTIONS, "geometry"),
    "It goes by the names of your classes.": ("class_iou",),
    "It needs a benchmark's attributes, such as occlusion.": ("subsets",),
    "They act only on metrics other than AP.": ("extras", "headline", "fppi", "sizes"),
}
SEEN = tuple(name for name in CONVENTIONS if not any(name in names for names in UNSEEN.values()))


@cache
def values_of(name: str) -> tuple[Any, ...]:
    """The values to try for a convention of an unknown evaluator, from its declaration."""
    if name not in SEEN or name == "iou":  # the thresholds are read from the metrics' names
        return ()
    values = CONVENTIONS[name].kind.examples
    if name == "cap":
        return (*values, Cap(300, grows=True))
    if name == "class_list":  # a list of names has no meaning for classes called c1 and c2
        return tuple(value for value in values if not CLASS_LISTS[value].names)
    return values


def neighbours(protocol: Protocol) -> Iterator[Protocol]:
    """Every protocol that differs in one convention."""
    for name in SEEN:
        others = (value for value in values_of(name) if value != getattr(protocol, name))
        yield from (replace(protocol, **{name: value}) for value in others)


def class_names_in(protocols: Iterable[Protocol]) -> tuple[str, ...]:
    """The classes that these protocols treat by name. Scenes need them to show those rules."""
    names: list[str] = []
    for protocol in protocols:
        listed = CLASS_LISTS[protocol.class_list]
        names += [*dict(protocol.class_iou), *listed.names[:1], *listed.neighbours, *listed.names]
    return tuple(dict.fromkeys(names))
