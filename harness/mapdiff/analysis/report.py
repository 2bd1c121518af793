"""Every analysis of one data set, for a page to send to a colleague."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.bootstrap import Draws, mean_of_rows, resample
from mapdiff.analysis.compare import Comparison
from mapdiff.analysis.errors import examples
from mapdiff.analysis.errors.confusion import Confusion, confusion_with
from mapdiff.analysis.errors.diagnosis import diagnose
from mapdiff.analysis.errors.errors import Errors, errors_with
from mapdiff.analysis.errors.operating import (
    Calibration,
    Goal,
    OperatingPoints,
    calibration_of,
    operating_points_with,
)
from mapdiff.analysis.evaluate import Result, score
from mapdiff.analysis.explain.explain import Explanation, explain_with
from mapdiff.analysis.shown import Shown
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.doctor.notes import notes_on
from mapdiff.evaluation import Evaluation
from mapdiff.io.writing import write_files
from mapdiff.metrics.curves import Curves
from mapdiff.progress import track
from mapdiff.protocols import Spec, resolve_all
from mapdiff.protocols.presets import TEN
from mapdiff.render.document import Cell, Document, Findings, Items, Table
from mapdiff.transitional import ap_by_threshold, at_lowest_threshold, by_class, mean_over_classes

if TYPE_CHECKING:
    import pandas as pd

    from mapdiff.render.figures import Plot

RESAMPLES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Report(Shown):
    """Everything but the comparison is under the first protocol."""

    data: Dataset
    comparison: Comparison
    explanation: Explanation | None
    findings: list[Finding]
    errors: Errors
    confusion: Confusion
    operating: OperatingPoints
    calibration: Calibration
    curves: Curves  # at the lowest threshold
    by_iou: dict[str, Floats]  # each protocol's AP from 0.5 to 0.95
    by_size: dict[str, float]
    classes: Table
    examples: dict[str, list[examples.Example]]
    disputed: int

    @property
    def lead(self) -> Result:
        return self.comparison[0]

    @property
    def diagnosis(self) -> list[str]:
        return diagnose(self)

    def to_dict(self) -> dict[str, Any]:
        return self.comparison.to_dict() | {
            "findings": [finding.to_dict() for finding in self.findings],
            "diagnosis": self.diagnosis,
            "errors": self.errors.to_dict()["errors"],
            "operating_points": self.operating.to_dict(),
        }

    def document(self) -> Document:
        diagnosis = Items("Diagnosis", [("", sentence) for sentence in self.diagnosis])
        return [*self.comparison.document()[:-1], diagnosis, Findings(self.findings)]

    def to_pandas(self) -> "pd.DataFrame":
        return self.classes.to_pandas()

    def plot(self) -> "Plot":
        """AP against the IoU threshold."""
        from mapdiff.render.error_plots import plot_by_iou

        return plot_by_iou(self.by_iou)

    def save(self, folder: str | Path, images: str | Path | None = None, **more: str) -> list[Path]:
        """Write `index.html` and its companions. `images` is the folder of the pictures, if at hand."""
        from mapdiff.render.page import files_of

        return write_files(Path(folder), files_of(self, (images and Path(images)) or None) | more)


def report(
    data: Dataset,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    precision: float | None = None,
    recall: float | None = None,
    costs: tuple[float, float] | None = None,
) -> Report:
    """The goal is that of `operating_points`."""
    rows, evaluation = resolve_all(protocols, data.geometry), Evaluation(data)
    steps, lead = track(range(6), "Analysing"), rows[0].protocol
    next(steps)
    results = [score(evaluation, named) for named in rows]
    findings = [
        *notes_on(evaluation, rows, sized=True),
        *(f for result in results for f in result.findings),
    ]
    comparison = Comparison(str(data), results, tuple(dict.fromkeys(findings)))
    operating = operating_points_with(evaluation, rows[0], Goal(precision, recall, costs))
    next(steps)
    errors = errors_with(evaluation, rows[0])
    next(steps)
    gap = comparison.widest_gap()
    explanation = gap and explain_with(evaluation, gap[0].named, gap[1].named, gap[2])
    next(steps)
    curves = evaluation.curves(at_lowest_threshold(lead))
    classes = class_table(evaluation, results[0], curves, operating)
    next(steps)
    sizes = by_class(evaluation, replace(lead, extras=("sizes",)))
    by_size = {
        name: mean_over_classes(sizes[f"AP{name[0]}"]) for name in ("small", "medium", "large")
    }
    sweeps = {row.name: replace(row.protocol, iou=TEN, class_iou=()) for row in rows}
    by_iou = {
        name: mean_of_rows(ap_by_threshold(evaluation, rules)) for name, rules in sweeps.items()
    }
    next(steps)
    disputed, count = examples.disputed(evaluation, rows)
    shown = {
        "false_positives": examples.worst_false_positives(data, errors),
        "misses": examples.worst_misses(errors),
        "disputed": disputed,
    }
    steps.close()
    return Report(
        data=data,
        comparison=comparison,
        explanation=explanation,
        findings=list(comparison.findings),
        errors=errors,
        confusion=confusion_with(evaluation, lead, errors.matches),
        operating=operating,
        calibration=calibration_of(operating.pooled),
        curves=curves,
        by_iou=by_iou,
        by_size={name: value for name, value in by_size.items() if value is not None},
        classes=classes,
        examples=shown,
        disputed=count,
    )


def class_table(
    evaluation: Evaluation, result: Result, curves: Curves, operating: OperatingPoints
) -> Table:
    """The classes that have objects, worst first."""
    (draws,), values = (
        resample([evaluation], result.conventions, RESAMPLES, 0),
        result.by_class[result.headline],
    )
    others = [
        name for name in ("AP50", "AP75") if name in result.metrics and name != result.headline
    ]
    rows: list[list[Cell]] = []
    for label in np.argsort(values, kind="stable").tolist():
        if curves.objects[label]:
            name, value = result.classes[label], float(values[label])
            point = operating.per_class[name] or (None,) * 3
            numbers = [
                value,
                *Draws(value, draws[:, label]).interval(),
                *map(result.per_class[name].get, others),
            ]
            rows.append(
                [name, int(curves.objects[label]), int(curves.ranked[label]), *numbers, *point[:3]]
            )
    columns = ["class", "objects", "detections", result.headline, "95% from", "to", *others]
    return Table([*columns, "threshold", "precision", "recall"], rows)
