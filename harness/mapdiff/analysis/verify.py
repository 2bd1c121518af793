"""mapdiff's numbers beside those of the real tools, on the same data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from mapdiff.analysis.evaluate import Metrics, score
from mapdiff.analysis.pycocotools_params import overrides_for, params_of
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation
from mapdiff.io.to_coco import Json, for_a_tool
from mapdiff.loading import load
from mapdiff.progress import track
from mapdiff.protocols import Named, resolve
from mapdiff.protocols.catalogue import BY_NAME
from mapdiff.references.reference import NotInstalled, Reference, ToolFailed
from mapdiff.references.tools import Answer

ALWAYS = ("pycocotools", "ultralytics")

Status = Literal["agrees", "open-tie", "differs", "not-installed", "failed"]


def usual_tools(data: Dataset) -> list[str]:
    """The tools that every verification of this data runs, if they are installed."""
    return [name for name in ALWAYS if BY_NAME[name].scores(data.geometry)]


@dataclass(frozen=True)
class Check:
    """One real tool's numbers beside mapdiff's."""

    tool: str
    status: Status
    version: str | None = None
    protocol: str | None = None  # the preset that it was held to, with any settings as overrides
    metrics: Metrics = field(default_factory=dict)  # the tool's own
    ours: Metrics = field(default_factory=dict)
    distance: float | None = None  # the largest, over all the metrics
    tolerance: float | None = None
    notes: list[str] = field(default_factory=list)
    required: bool = False  # it was asked for by name, or is pinned in a baseline
    own_files: bool = False  # it read the user's files, so it checked mapdiff's reading too

    @property
    def passed(self) -> bool:
        """A tool fails by differing, or by giving no number when it is required."""
        if self.status in ("not-installed", "failed"):
            return not self.required
        return self.status != "differs"


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """What `--verify` found: a Check for each real tool."""

    checks: list[Check]
    unchecked: list[str]  # protocols of the comparison that no tool which ran computes
    findings: list[Finding]

    views = Views(document="verification.verification_document")

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {"references": [asdict(check) for check in self.checks], "unchecked": self.unchecked}


def verify_protocols(evaluation: Evaluation, rows: list[Named], chosen: bool) -> Verification:
    """Run the usual tools, and the tool behind each of these protocols.

    If the user has `chosen` the protocols, their tools are required. A release that only a default
    protocol names is run if it is at hand, and otherwise left out. For a protocol that pycocotools
    computes under other settings, such as `coco,any_class=yes`, it is run again with those.
    """
    data = evaluation.data
    usual = [Reference(tool) for tool in usual_tools(data)]
    named = [
        Reference(row.tool.name, row.release) for row in rows if row.tool and row.tool.runs_live
    ]
    required = {reference.identity for reference in named if chosen}
    wanted = usual + [reference for reference in named if chosen or not reference.is_missing]
    references = {reference.identity: reference for reference in wanted}
    runs: list[tuple[Reference, tuple[str, ...]]] = [(each, ()) for each in references.values()]
    runs += [
        (Reference("pycocotools"), overrides)
        for overrides in dict.fromkeys(_pycocotools_settings(row, data) for row in rows)
        if overrides
    ]
    checks = [
        run_check(evaluation, reference, reference.identity in required, overrides)
        for reference, overrides in track(runs, "Running real tools", delay=0)
    ]
    held = [resolve(check.protocol, data) for check in checks if check.protocol and check.metrics]

    def is_covered(row: Named) -> bool:
        if row.protocol in [preset.protocol for preset in held]:
            return True
        # `coco` leaves out pycocotools' faults, so it is checked only on data where none shows.
        settings = _pycocotools_settings(row, data)
        return settings is not None and any(
            score(evaluation, row).metrics == score(evaluation, preset).metrics
            for preset in held
            if preset.tool == BY_NAME["pycocotools"]
            and _pycocotools_settings(preset, data) == settings
        )

    unchecked = [row.name for row in rows if not is_covered(row)]
    findings = [f for preset in held for f in preset.findings]
    return Verification(checks, unchecked, findings)


def _pycocotools_settings(row: Named, data: Dataset) -> tuple[str, ...] | None:
    """The settings, as overrides, under which pycocotools computes this row. None if none do."""
    if not BY_NAME["pycocotools"].scores(data.geometry):
        return None
    overrides = overrides_for(resolve(row, data), resolve("pycocotools", data))
    return None if overrides is None else tuple(overrides)


def run_check(
    evaluation: Evaluation,
    reference: Reference,
    required: bool = False,
    overrides: Sequence[str] = (),
) -> Check:
    """Run one real tool on the data, and hold mapdiff's preset for its release to the answer.

    `overrides` are for pycocotools alone, which is given the settings that they stand for.
    """
    tool, data = reference.tool, evaluation.data
    try:
        with reference:
            plain = resolve(f"{tool}@{reference.version}", data)
            named = resolve(",".join([plain.name, *overrides]), data)
            params = params_of(named.protocol, plain.protocol) if overrides else {}
            answer, own_files = _ask(reference, data, named.protocol.ids != "unused", params)
    except NotInstalled as missing:
        return Check(tool, "not-installed", notes=[str(missing)], required=required)
    except ToolFailed as failure:
        return Check(tool, "failed", notes=[str(failure)], required=required)

    ours = score(evaluation, named).metrics
    tolerance = 1e-6 if named.tool and named.tool.float32 else 1e-9
    distance = _distance(answer.metrics, ours)
    status: Status = "agrees" if distance <= tolerance else "differs"
    notes, settled = list(answer.notes), answer.with_ties_settled
    if status == "differs" and settled and _distance(settled, ours) <= tolerance:
        status = "open-tie"
        notes.append("It leaves equal IoUs to an unstable sort. With those settled, it agrees.")
    return Check(
        tool=tool,
        status=status,
        version=reference.version,
        protocol=named.name,
        metrics=answer.metrics,
        ours=ours,
        distance=distance,
        tolerance=tolerance,
        notes=notes,
        required=required,
        own_files=own_files,
    )


def _ask(
    reference: Reference, data: Dataset, source_ids: bool, params: Json
) -> tuple[Answer, bool]:
    """Return the tool's answer, and whether it came from the user's own files."""
    dataset, results = for_a_tool(data, source_ids)
    files = _own_files(data, (dataset, results), source_ids) if reference.reads_files else None
    if params:
        dataset["info"]["params"] = params
    if not files:
        return reference.evaluate(dataset, results), False
    try:
        return reference.evaluate_files(*files, dataset["info"]), True
    except ToolFailed as failure:
        answer = reference.evaluate(dataset, results)
        answer.notes.append(f"It cannot read your files, and was given mapdiff's copy. {failure}")
        return answer, False


def _own_files(data: Dataset, as_coco: object, source_ids: bool) -> tuple[Path, Path] | None:
    """The COCO files of the data, if reading them again with no options gives just this data.

    That rules out an option that changed the reading, a subset, and an edit in Python or on disk.
    """
    labels, detections = data.reading.sources
    if not (data.reading.plain_coco and labels and detections):
        return None
    sigmas = data.objects.shapes.about().get("sigmas") if data.objects.shapes else None
    try:
        plain = load(labels, detections, geometry=data.geometry, sigmas=sigmas, as_is=True)
    except InputError:
        return None
    return (labels, detections) if for_a_tool(plain, source_ids) == as_coco else None


def _distance(theirs: Metrics, ours: Metrics) -> float:
    """The largest difference over the tool's metrics. A value on one side only counts as 1."""
    pairs = [(value, ours.get(name)) for name, value in theirs.items()]
    return max(float(a != b) if a is None or b is None else abs(a - b) for a, b in pairs)
