"""mapdiff's numbers beside those of the real tools, on the same data."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from mapdiff.analysis.evaluate import Metrics, score
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.evaluation import Evaluation
from mapdiff.io.to_coco import for_a_tool
from mapdiff.progress import track
from mapdiff.protocols import Named, resolve
from mapdiff.protocols.catalogue import BY_NAME
from mapdiff.references.reference import NotInstalled, Reference, ToolFailed

ALWAYS = ("pycocotools", "ultralytics")


def usual_tools(data: Dataset) -> list[str]:
    """Those that every verification runs."""
    return [name for name in ALWAYS if BY_NAME[name].scores(data.geometry)]


@dataclass(frozen=True)
class Check:
    tool: str
    status: Literal["agrees", "open-tie", "differs", "not-installed", "failed"]
    version: str | None = None
    protocol: str | None = None  # the preset that it was held to
    metrics: Metrics = field(default_factory=dict)  # the tool's own
    ours: Metrics = field(default_factory=dict)
    distance: float | None = None  # the largest, over all the metrics
    tolerance: float | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    checks: list[Check]
    unchecked: list[str]  # protocols of the comparison that no tool which ran computes
    findings: list[Finding]

    views = Views(document="verification.verification_document")

    @property
    def passed(self) -> bool:
        return all(check.status != "differs" for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {"references": [asdict(check) for check in self.checks], "unchecked": self.unchecked}


def verify_protocols(evaluation: Evaluation, rows: list[Named], chosen: bool) -> Verification:
    """A release that only a default row names is run if it is at hand, and not asked for."""
    wanted = [Reference(tool) for tool in usual_tools(evaluation.data)]
    geometry = evaluation.data.geometry
    for row in rows:
        if row.tool and row.tool.runs_live:
            reference = Reference(row.tool.name, row.release)
            wanted += [reference] * (chosen or not reference.is_missing)
    references = list({(ref.tool, ref.cached): ref for ref in wanted}.values())
    checks = [
        run_check(evaluation, ref) for ref in track(references, "Running real tools", delay=0)
    ]
    held = [
        resolve(check.protocol, geometry) for check in checks if check.protocol and check.metrics
    ]
    covered = [named.protocol for named in held]

    def is_covered(row: Named) -> bool:
        if row.name == "coco" and any(named.tool == BY_NAME["pycocotools"] for named in held):
            return score(evaluation, row).metrics == score(evaluation, "pycocotools").metrics
        return row.protocol in covered

    unchecked = [row.name for row in rows if not is_covered(row)]
    return Verification(checks, unchecked, [f for named in held for f in named.findings])


def run_check(evaluation: Evaluation, reference: Reference) -> Check:
    tool = reference.tool
    try:
        with reference:
            named = resolve(f"{tool}@{reference.version}", evaluation.data.geometry)
            answer = reference.evaluate(
                *for_a_tool(evaluation.data, named.protocol.ids != "unused")
            )
    except NotInstalled as missing:
        return Check(tool, "not-installed", notes=[str(missing)])
    except ToolFailed as failure:
        return Check(tool, "failed", notes=[str(failure)])

    ours = score(evaluation, named).metrics
    tolerance = 1e-6 if named.tool and named.tool.float32 else 1e-9
    distance = distance_between(answer.metrics, ours)
    status: Literal["agrees", "open-tie", "differs"] = (
        "agrees" if distance <= tolerance else "differs"
    )
    settled = answer.with_ties_settled
    if status == "differs" and settled and distance_between(settled, ours) <= tolerance:
        status = "open-tie"
        answer.notes.append(
            "It leaves equal IoUs to an unstable sort. With those settled, it agrees."
        )
    version, metrics = reference.version, answer.metrics
    return Check(
        tool, status, version, named.name, metrics, ours, distance, tolerance, answer.notes
    )


def distance_between(theirs: Metrics, ours: Metrics) -> float:
    """A value on one side only is as far off as a fraction can be."""
    pairs = [(value, ours.get(name)) for name, value in theirs.items()]
    return max(float(a != b) if a is None or b is None else abs(a - b) for a, b in pairs)
