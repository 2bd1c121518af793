"""The presets and the conventions, written from their declarations."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from mapdiff.protocols import Named
from mapdiff.protocols.catalogue import TOOLS, preset_names
from mapdiff.protocols.convention import Convention
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import overrides, signature, spell
from mapdiff.protocols.tool import Tool
from mapdiff.protocols.values import AnyOf, OneOf
from mapdiff.render.document import Cell, Document, Items, Table, Text

_CHECKED = {"live": "live tool", "recorded": "recorded values", "source": "source only"}


def _descriptions(tool: Tool) -> list[str]:
    """One for each of the tool's presets, newest first."""
    releases = list(tool.rules.items())
    if len(releases) == 1:
        return [tool.about + (f" ({releases[0][0]})" if releases[0][0] else "")]
    lines = [f"{tool.about}, from {releases[0][0]}"]
    for (_, before), (first, rules) in pairwise(releases):
        changes = ", ".join(overrides(before, rules))
        lines.append(f"From {first}: {changes}")
    return lines[::-1]


def catalogue_document() -> Document:
    rows = [
        [name, about, _CHECKED[tool.checked]]
        for tool in TOOLS
        for name, about in zip(preset_names(tool), _descriptions(tool), strict=True)
    ]
    return [
        Table(["preset", "what it is", "checked against"], rows),
        Text(
            "Any release can follow an @, and overrides can follow a comma: ultralytics@8.3.0,"
            " voc12,iou=0.3. `mapdiff protocols NAME...` sets their conventions side by side, and"
            " `mapdiff protocols --conventions` says what each one means."
        ),
    ]


def conventions_document() -> Document:
    """A row for each value of each convention."""
    rows: list[list[Cell]] = []
    for name, convention in CONVENTIONS.items():
        rows.append([name, "", f"{convention.about}."])
        rows += [["", each.value + each.note, each.sentence] for each in values_of(convention)]
    return [Table(["convention", "value", "an evaluator with that value..."], rows)]


class ValueLine(NamedTuple):
    value: str
    note: str  # marks the default
    sentence: str


def values_of(convention: Convention) -> list[ValueLine]:
    """Each value with its sentence. Where values are open: the default, and what else it takes."""
    kind, default = convention.kind, convention.default
    if not isinstance(kind, OneOf | AnyOf):
        sentence = f"{kind.sentence(default)}. The convention takes {kind.accepted}"
        return [ValueLine(kind.spell(default), " (default)", sentence)]
    return [
        ValueLine(value, " (default)" if value == default else "", sentence)
        for value, sentence in kind.sentences.items()
    ]


def side_by_side(protocols: Sequence[Named]) -> Document:
    rows: list[list[Cell]] = []
    for name in CONVENTIONS:
        values = [spell(named.protocol, name) for named in protocols]
        rows.append([f"{name} *" if len(set(values)) > 1 else name, *values])
    return [
        Table(["convention", *(named.name for named in protocols)], rows),
        *([Text("* marks a difference.")] if len(protocols) > 1 else []),
        Items("Signatures", [(n.name, signature(n.protocol)) for n in protocols], literal=True),
    ]
