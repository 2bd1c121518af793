"""The presets and the conventions, written from their declarations."""

from collections.abc import Sequence
from itertools import pairwise

from mapdiff.protocols import Named
from mapdiff.protocols.catalogue import preset_names
from mapdiff.protocols.presets import TOOLS, Tool
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import accepted, overrides, signature, spell
from mapdiff.render.document import Cell, Document, Items, Table, Text

CHECKED = {"live": "live tool", "recorded": "recorded values", "source": "source only"}


def descriptions(tool: Tool) -> list[str]:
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
        [name, about, CHECKED[tool.checked]]
        for tool in TOOLS
        for name, about in zip(preset_names(tool), descriptions(tool), strict=True)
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
    rows = [[name, accepted(name), field.metadata["about"]] for name, field in CONVENTIONS.items()]
    return [Table(["convention", "values", "meaning"], rows)]


def side_by_side(protocols: Sequence[Named]) -> Document:
    rows: list[list[Cell]] = []
    for name in CONVENTIONS:
        values = [spell(named.protocol, name) for named in protocols]
        rows.append([name + " *" * (len(set(values)) > 1), *values])
    return [
        Table(["convention", *(named.name for named in protocols)], rows),
        *([Text("* marks a difference.")] if len(protocols) > 1 else []),
        Items("Signatures", [(n.name, signature(n.protocol)) for n in protocols], literal=True),
    ]
