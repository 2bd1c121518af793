"""Protocols by name: presets, overrides and signatures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from mapdiff.data.messages import Finding, InputError
from mapdiff.data.shapes import PLURALS, Geometry
from mapdiff.protocols.catalogue import find_preset, preset_names
from mapdiff.protocols.presets import DEFAULTS, TOOLS, Tool
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import FORMAT, is_signature, signature, with_overrides


@dataclass(frozen=True)
class Named:
    """A protocol with what its name tells: the tool it starts from, and that tool's release."""

    name: str
    protocol: Protocol
    tool: Tool | None = None
    release: str | None = None
    overridden: bool = False
    findings: tuple[Finding, ...] = ()
    geometry: Geometry = "box"  # a preset's rules depend on it
    optional: bool = False  # a default row, which is left out where it has no meaning

    def with_override(self, override: str) -> "Named":
        return resolve(f"{self.name},{override}", self.geometry)


Spec = str | Protocol | Named


def defaults(override: str = "") -> list[Named]:
    return [replace(resolve(name + override), optional=True) for name in DEFAULTS]


def resolve_all(specs: Spec | Iterable[Spec] | None, geometry: Geometry = "box") -> list[Named]:
    """One protocol, several, or with none the defaults."""
    rows = map(resolve, [specs] if isinstance(specs, Spec) else specs or defaults())
    return [
        resolve(row, geometry)
        for row in rows
        if not row.optional or (row.tool and row.tool.scores(geometry))
    ]


def resolve(spec: Spec, geometry: Geometry | None = None) -> Named:
    """From `coco`, `ultralytics@8.3.0`, `voc12,iou=0.3`, a signature, or a Protocol."""
    if isinstance(spec, Named):
        return (
            resolve(spec.name, geometry)
            if spec.tool and geometry not in (None, spec.geometry)
            else spec
        )
    geometry = geometry or "box"
    text = signature(spec) if isinstance(spec, Protocol) else spec
    first, *overrides = (part.strip() for part in text.strip(" ,").lower().split(","))
    if is_signature(first):
        named = Named(",".join([FORMAT, *overrides]), with_overrides(Protocol(), overrides))
    else:
        tool, release, preset, findings = find_preset(first)
        if not tool.scores(geometry):
            others = ", ".join(other.name for other in TOOLS if other.scores(geometry))
            raise InputError(
                "geometry", f"{first} has no rules for {PLURALS[geometry]}. These have: {others}."
            )
        preset = replace(preset, **tool.shapes.get(geometry, {}))
        protocol = with_overrides(preset, overrides)
        name = ",".join([first, *overrides])
        named = Named(name, protocol, tool, release, protocol != preset, findings, geometry)
    return named


def all_presets(geometry: Geometry = "box") -> list[Named]:
    """Every set of rules in the catalogue, the defaults first."""
    first = resolve_all(None, geometry)
    covered = [(named.tool, named.protocol) for named in first]
    others = (
        resolve(name, geometry)
        for tool in TOOLS
        if tool.scores(geometry)
        for name in preset_names(tool)
    )
    return first + [named for named in others if (named.tool, named.protocol) not in covered]
