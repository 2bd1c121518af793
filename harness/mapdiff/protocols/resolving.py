"""From a preset's name, overrides or a signature to the Protocol for one data set."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.data.shapes import PLURALS, Geometry
from mapdiff.protocols.catalogue import TOOLS, find_preset, preset_names, release_number
from mapdiff.protocols.presets import DEFAULTS
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import FORMAT, is_signature, override, signature, with_overrides
from mapdiff.protocols.tool import Tool
from mapdiff.version import __version__

_CITED = "mapdiff="  # the override that names mapdiff's own release, and changes nothing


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
        return resolve(
            f"{self.pinned_name},{override}", self.geometry, name=f"{self.name},{override}"
        )

    @property
    def pinned_name(self) -> str:
        """The name, with the geometry and the sigmas where the data or an option supplied them."""
        unpinned = resolve(self.name).protocol
        pins = [
            override(self.protocol, name)
            for name in ("sigmas", "geometry")
            if getattr(self.protocol, name) != getattr(unpinned, name)
        ]
        return ",".join([self.name, *pins])

    @property
    def citation(self) -> str:
        """A short form for a paper, which gives the same number when passed as a protocol."""
        name = self.pinned_name
        if self.tool and len(self.tool.rules) > 1 and not self.release:
            name = name.replace(self.tool.name, f"{self.tool.name}@{self.tool.newest_release}", 1)
        return f"{name},{_CITED}{__version__}"


Spec = str | Protocol | Named


def resolve(spec: Spec, data: Dataset | Geometry | None = None, name: str = "") -> Named:
    """The protocol that `spec` stands for.

    Args:
        spec: `coco`, `ultralytics@8.3.0`, `voc12,iou=0.3`, a signature, or a Protocol.
        data: The data set that it is for, or only its geometry. These pick a preset's rules, and
            go into the signature.
        name: What to call it, if not as `spec` is written.

    Raises:
        InputError: It is not a protocol, or has no meaning for this data.
    """
    geometry = data.geometry if isinstance(data, Dataset) else data
    if isinstance(spec, Named):
        named = spec
        if spec.tool and geometry not in (None, spec.geometry):
            named = replace(_from_text(spec.name, geometry), optional=spec.optional)
    elif isinstance(spec, str | Protocol):
        named = _from_text(signature(spec) if isinstance(spec, Protocol) else spec, geometry)
    else:
        kind = type(spec).__name__
        raise InputError(
            "protocol", f"A protocol is a name, a signature or a Protocol, not {kind}."
        )
    if geometry is not None:
        named = _with_geometry(named, geometry)
    if isinstance(data, Dataset):
        named = _for_data(named, data)
    return replace(named, name=name) if name else named


def defaults(override: str = "") -> list[Named]:
    """The five best known protocols, each with the same overrides (`,iou=0.3`)."""
    return [replace(resolve(name + override), optional=True) for name in DEFAULTS]


def resolve_all(
    specs: Spec | Iterable[Spec] | None, data: Dataset | Geometry = "box"
) -> list[Named]:
    """One protocol or several. With none, the defaults; or for a benchmark's files, its own and coco."""
    if isinstance(specs, Spec) or not isinstance(specs, Iterable | None):
        specs = [specs]
    rows = [resolve(spec) for spec in specs or ()] or defaults()
    are_defaults = all(row.optional for row in rows) and rows[0].name.startswith(DEFAULTS[0])
    if isinstance(data, Dataset) and data.benchmark and are_defaults:
        overrides = rows[0].name.removeprefix(DEFAULTS[0])
        own = replace(resolve(data.benchmark + overrides), optional=True)
        if _has_meaning(own, data):
            rows = [own] if _needs_sigmas(own, data) else [own, rows[0]]
    return [resolve(row, data) for row in rows if not row.optional or _has_meaning(row, data)]


def all_presets(data: Dataset | Geometry = "box") -> list[Named]:
    """Every set of rules in the catalogue that suits the geometry, the defaults first."""
    every = (resolve(name) for tool in TOOLS for name in preset_names(tool))
    rows = [*defaults(), *every]
    if isinstance(data, Dataset) and data.benchmark:
        rows.insert(0, resolve(data.benchmark))
    distinct: dict[tuple[Tool | None, Protocol], Named] = {}
    for named in (resolve(row, data) for row in rows if _has_meaning(row, data)):
        distinct.setdefault((named.tool, named.protocol), named)
    return list(distinct.values())


def geometry_asked(protocols: Iterable[Named]) -> Geometry | None:
    """The geometry that these protocols fix, if they do: what to load their data as."""
    asked = {named.protocol.geometry for named in protocols} - {"any"}
    if len(asked) > 1:
        kinds = " and ".join(sorted(PLURALS[each] for each in asked))
        raise InputError("geometry", f"These protocols score {kinds}. Give each a run of its own.")
    return cast(Geometry, asked.pop()) if asked else None


def _has_meaning(named: Named, data: Dataset | Geometry) -> bool:
    geometry = data.geometry if isinstance(data, Dataset) else data
    if named.tool is None or not named.tool.scores(geometry):
        return False
    return not isinstance(data, Dataset) or data.reading.has_pixels or not _counts_pixels(named)


def _needs_sigmas(benchmark: Named, data: Dataset) -> bool:
    """Whether the benchmark has keypoints of its own, for which other protocols have no sigmas."""
    shapes = data.objects.shapes
    return benchmark.protocol.sigmas is not None and (shapes is None or shapes.sigmas is None)


def _counts_pixels(named: Named) -> bool:
    rules = named.protocol
    return rules.pixel != "0" or rules.rounding == "yes" or rules.arithmetic == "int32"


def _from_text(text: str, geometry: Geometry | None) -> Named:
    first, *overrides = (part.strip() for part in text.strip(" ,").lower().split(","))
    findings = [f for item in overrides if item.startswith(_CITED) for f in _cited(item)]
    overrides = [item for item in overrides if not item.startswith(_CITED)]
    if is_signature(first):
        protocol = with_overrides(Protocol(), overrides)
        return Named(",".join([FORMAT, *overrides]), protocol, findings=tuple(findings))

    tool, release, rules, about_release = find_preset(first)
    stated = with_overrides(Protocol(), overrides).geometry
    geometry = cast(Geometry, stated) if stated != "any" else geometry or tool.geometries[0]
    if not tool.scores(geometry):
        others = ", ".join(other.name for other in TOOLS if other.scores(geometry))
        raise InputError(
            "geometry", f"{first} has no rules for {PLURALS[geometry]}. These have: {others}."
        )
    preset = replace(rules, **tool.shapes.get(geometry, {}))
    protocol = with_overrides(preset, overrides)
    overridden = replace(protocol, geometry=preset.geometry) != preset
    name, findings = ",".join([first, *overrides]), [*about_release, *findings]
    return Named(name, protocol, tool, release, overridden, tuple(findings), geometry)


def _cited(item: str) -> list[Finding]:
    release = item.removeprefix(_CITED)
    if release_number(release, "mapdiff=0.2.0") <= release_number(__version__):
        return []
    message = f"This is mapdiff {__version__}. Its presets may differ from those of {release}."
    return [Finding("version-unknown", message)]


def _with_geometry(named: Named, geometry: Geometry) -> Named:
    asked = named.protocol.geometry
    if asked not in ("any", geometry):
        raise InputError(
            "geometry",
            f"This protocol scores {PLURALS[asked]}, but the data was read as {PLURALS[geometry]}.",
            ["--geometry", asked],
        )
    if geometry == "box":  # what a signature without a geometry has always meant for boxes
        return named
    return replace(named, protocol=replace(named.protocol, geometry=geometry), geometry=geometry)


def _for_data(named: Named, data: Dataset) -> Named:
    """With what the data supplies written into the protocol, so that its signature fixes the number."""
    if not data.reading.has_pixels and _counts_pixels(named):
        raise InputError(
            "image-sizes",
            f"{named.name} counts whole pixels, but both sides are in fractions of images whose sizes"
            " are unknown. Give them with --image-sizes.",
        )
    if data.reading.boxes_by_request:
        named = replace(named, protocol=replace(named.protocol, geometry="box"))
    given = None if data.objects.shapes is None else data.objects.shapes.sigmas
    if given is None:
        return named
    with_given = replace(named.protocol, sigmas=tuple(given))
    if named.protocol.sigmas is None or "sigmas=" not in named.name:
        return replace(named, protocol=with_given)
    if with_given == named.protocol:
        return named
    unused = Finding("sigmas", "The protocol's own sigmas are used, not those given with the data.")
    return replace(named, findings=tuple(dict.fromkeys([*named.findings, unused])))
