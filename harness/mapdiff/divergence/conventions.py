"""Which of the declared conventions a scene can show, and the values to try for each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from mapdiff.protocols.class_lists import CLASS_LISTS
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.values import Cap

_OF_SHAPES = [name for name, each in CONVENTIONS.items() if "box" not in each.geometries]

# The conventions that an unknown evaluator's AP on plain boxes cannot show, each with the reason.
UNSEEN = {
    **dict.fromkeys([*_OF_SHAPES, "geometry"], "The scenes have only boxes."),
    "class_iou": "The names of your classes are unknown.",
    "subsets": "The scenes have no benchmark's attributes, such as occlusion.",
    **dict.fromkeys(["extras", "headline", "fppi", "sizes"], "Plain AP does not depend on it."),
}
# A test holds each of the others to having probes that tell all of its values apart.
SEEN = tuple(name for name in CONVENTIONS if name not in UNSEEN)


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


def class_names_in(protocols: Sequence[Protocol]) -> tuple[str, ...]:
    """The classes that these protocols treat by name. Scenes need them to show those rules."""
    lists = [CLASS_LISTS[protocol.class_list] for protocol in protocols]
    names = [name for listed in lists for name in (*listed.names, *listed.neighbours)]
    names += [name for protocol in protocols for name, _ in protocol.class_iou]
    return tuple(dict.fromkeys(names))
