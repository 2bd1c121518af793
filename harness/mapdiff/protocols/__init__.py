"""Protocols by name: presets, overrides and signatures."""

from collections.abc import Iterable
from dataclasses import dataclass

from mapdiff.backends import find_backend
from mapdiff.core.messages import Finding
from mapdiff.core.protocol import Protocol
from mapdiff.protocols.catalogue import find_preset, preset_names
from mapdiff.protocols.presets import DEFAULTS, TOOLS, Tool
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


Spec = str | Protocol | Named


def resolve_all(specs: Spec | Iterable[Spec] | None) -> list[Named]:
    """One protocol, several, or with none the defaults."""
    return [resolve(spec) for spec in ([specs] if isinstance(specs, Spec) else specs or DEFAULTS)]


def resolve(spec: Spec) -> Named:
    """From `coco`, `ultralytics@8.3.0`, `voc12,iou=0.3`, a signature, or a Protocol."""
    if isinstance(spec, Named):
        return spec
    text = signature(spec) if isinstance(spec, Protocol) else spec
    first, *overrides = (part.strip() for part in text.strip(" ,").lower().split(","))
    if is_signature(first):
        named = Named(",".join([FORMAT, *overrides]), with_overrides(Protocol(), overrides))
    else:
        tool, release, preset, findings = find_preset(first)
        protocol = with_overrides(preset, overrides)
        name = ",".join([first, *overrides])
        named = Named(name, protocol, tool, release, protocol != preset, findings)
    find_backend(named.protocol.backend)
    return named


def all_presets() -> list[Named]:
    """Every set of rules in the catalogue, the defaults first."""
    defaults = resolve_all(None)
    covered = [(named.tool, named.protocol) for named in defaults]
    others = (resolve(name) for tool in TOOLS for name in preset_names(tool))
    return defaults + [named for named in others if (named.tool, named.protocol) not in covered]
