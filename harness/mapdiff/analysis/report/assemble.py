"""The Report, and the verb that makes it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mapdiff.analysis.bootstrap import RESAMPLES
from mapdiff.analysis.compare import Comparison, compare
from mapdiff.analysis.errors import Calibration, Confusion, Errors, OperatingPoints, Suspects
from mapdiff.analysis.errors.confusion_matrix import confusion_of
from mapdiff.analysis.errors.kinds import WORDS, Words
from mapdiff.analysis.errors.reliability import calibration_of
from mapdiff.analysis.errors.scored import Scored
from mapdiff.analysis.errors.thresholds import goal_of
from mapdiff.analysis.evaluate import Result
from mapdiff.analysis.explain.explain import Explanation, explain_with
from mapdiff.analysis.rank.same_labels import require_same_labels
from mapdiff.analysis.report.change import Change, change_between
from mapdiff.analysis.report.diagnosis import diagnose
from mapdiff.analysis.report.estimates import draw_models
from mapdiff.analysis.report.examples import Example, worst_examples
from mapdiff.analysis.report.model import ModelReport, report_on
from mapdiff.analysis.shown import Shown, Views
from mapdiff.analysis.slices import AttributeTable, By, Slice, slices_of
from mapdiff.data.arrays import Floats
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.doctor.findings import findings_on
from mapdiff.evaluation import evaluation_of
from mapdiff.metrics.catalogue import headline_of, metrics_of
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.miss_rate import miss_rate
from mapdiff.progress import track
from mapdiff.protocols import Spec
from mapdiff.protocols.presets import TEN

if TYPE_CHECKING:
    import pandas as pd

_RESAMPLES_OF_ONE_MODEL = 200  # two get as many as in `rank`, so that their intervals are the same
SIZES = ("small", "medium", "large")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Shown):
    """Everything but the comparison is under the first protocol, and of the last model.

    Attributes:
        models: One model, or the earlier and the later.
        comparison: The metrics under each protocol.
        explanation: The causes of the widest gap among those.
        findings: What is valid in the input, but bends the number.
        threshold: The score at which the page opens, and at which two models' objects are compared.
        slice_attribute: What the images were split by.
        slices: The groups of images.
        change: What the later model fixed and broke.
        confusion: As from `mapdiff.confusion`.
        calibration: As from `mapdiff.calibration`.
        by_size: AP on small, medium and large objects, where there are any.
        examples: The ten worst `false_positives`, `misses` and `disputed` detections.
    """

    models: list[ModelReport]
    comparison: Comparison
    explanation: Explanation | None
    findings: list[Finding]
    threshold: float
    slice_attribute: str
    slices: list[Slice]
    change: Change | None
    confusion: Confusion
    calibration: Calibration
    by_size: dict[str, float]
    examples: dict[str, list[Example]]

    iou_levels = TEN
    views = Views(
        document="report_tables.report_document",
        table="report_tables.classes_table",
        plot="error_plots.plot_by_iou",
        files="page.files.write_report",
    )

    @property
    def data(self) -> Dataset:
        return self.models[-1].data

    @property
    def lead(self) -> Result:
        """The result under the first protocol."""
        return self.comparison[0]

    @property
    def metric(self) -> Metric:
        """The first protocol's headline metric."""
        return headline_of(self.lead.conventions)

    @property
    def has_miss_rate(self) -> bool:
        return any(metric.reducer is miss_rate for metric in metrics_of(self.lead.conventions))

    @property
    def words(self) -> Words:
        return WORDS[self.data.geometry]

    @property
    def errors(self) -> Errors:
        return self.models[-1].errors

    @property
    def operating(self) -> OperatingPoints:
        return self.models[-1].operating

    @property
    def suspects(self) -> Suspects:
        return self.models[-1].suspects

    @property
    def by_iou(self) -> dict[str, Floats]:
        """Each protocol's AP at each of `iou_levels`."""
        return {name: sweep.overall for name, sweep in self.models[-1].by_iou.items()}

    @property
    def diagnosis(self) -> list[str]:
        """A few sentences on what holds the model back."""
        return diagnose(self)

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        values = self.comparison.to_dict() | {
            "findings": [finding.to_dict() for finding in self.findings],
            "diagnosis": self.diagnosis,
            "errors": self.errors.to_dict()["errors"],
            "operating_points": self.operating.to_dict(),
            "suspect_labels": len(self.suspects),
        }
        if self.change:
            values["change"] = {
                "models": [model.name for model in self.models],
                "metric": self.metric.name,
                "values": [model.result.metrics[self.metric.name] for model in self.models],
                "threshold": self.threshold,
                **self.change.to_dict(),
            }
        return values

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each class that has objects, worst first."""
        return self.table().to_pandas()

    def save(
        self,
        folder: str | Path,
        images: str | Path | None = None,
        *,
        title: str = "",
        more: Mapping[str, str] | None = None,
    ) -> list[Path]:
        """Write `index.html` and its companions: all of them, or none.

        Args:
            folder: Where they go. It is made if it is missing.
            images: The folder of the images. By default, wherever the labels' reader found them.
            title: The page's title. By default, the names of the files that were read.
            more: Further files to write there, as a name and a text for each.

        Returns:
            The paths of the files.

        Raises:
            InputError: A file would replace an input, or a file that `report` did not write.
        """
        where = Path(images) if images else None
        paths = self._view("files", folder=Path(folder), images=where, title=title, more=more or {})
        return cast(list[Path], paths)


def report(
    data: Dataset | Mapping[str, Dataset],
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    precision: float | None = None,
    recall: float | None = None,
    costs: tuple[float, float] | None = None,
    threshold: float | None = None,
    by: By | None = None,
    image_attributes: "AttributeTable | None" = None,
) -> Report:
    """Analyse one model's mistakes, or what a second model fixed and broke.

    Args:
        data: Ground truth and detections, from `mapdiff.load`. For two models, a mapping of their
            names to two such, with the same ground truth and the earlier model first.
        protocols: Those to compare; by default as in `compare`. Details are under the first.
        precision: Choose score thresholds that give this precision, not the best F1.
        recall: Choose them to give this recall.
        costs: Choose them for the least cost, given that of a false positive and a false negative.
        threshold: The score at which the page opens. P, R and F1 at it join the metrics.
        by: An attribute of the images to slice them by, as in `compare`.
        image_attributes: A CSV file or DataFrame with a column `image`, and the column `by`.

    Returns:
        The analyses. Its `save` writes the page.

    Raises:
        InputError: A protocol or attribute is unknown, more than one goal or more than two models
            are given, or the models have different ground truth.

    Example:
        >>> report(load(*demo_files())).save("report")[0].name
        'index.html'
    """
    goal, datasets = goal_of(precision, recall, costs), _named_models(data)
    last = list(datasets.values())[-1]
    slices = [slices_of(own, by, image_attributes) for own in datasets.values()]

    steps = track(range(4), "Analysing")
    next(steps)
    comparison = compare(
        last, protocols, threshold=threshold, by=by, image_attributes=image_attributes
    )
    rows = [result.named for result in comparison]
    scored = [Scored(evaluation_of(own), rows[0]) for own in datasets.values()]
    comparison = _with_sized_findings(comparison, scored[-1])
    next(steps)
    draws = draw_models(scored, slices, RESAMPLES if len(scored) > 1 else _RESAMPLES_OF_ONE_MODEL)
    next(steps)
    models = [
        report_on(name, own, rows, goal, own_draws)
        for name, own, own_draws in zip(datasets, scored, draws, strict=True)
    ]
    next(steps)
    explanation = _explain_widest_gap(comparison, scored[-1])
    steps.close()

    threshold = _chosen_threshold(models[-1]) if threshold is None else float(threshold)
    return Report(
        models=models,
        comparison=comparison,
        explanation=explanation,
        findings=_findings(models, comparison),
        threshold=threshold,
        slice_attribute=by.partition(":")[0] if isinstance(by, str) else "slice",
        slices=slices[-1],
        change=change_between(scored[0], scored[1], draws, threshold) if len(scored) > 1 else None,
        confusion=confusion_of(scored[-1]),
        calibration=calibration_of(scored[-1].pooled),
        by_size=_ap_by_size(scored[-1]),
        examples=worst_examples(models[-1]),
    )


def _named_models(data: Dataset | Mapping[str, Dataset]) -> dict[str, Dataset]:
    """A lone data set is named after its file of detections, if it had one."""
    if not isinstance(data, Mapping):
        dataset = as_dataset(data)
        _, detections = dataset.reading.sources
        return {detections.resolve().name if detections else "": dataset}
    if len(data) not in (1, 2):
        message = f"A report takes one model or two, not {len(data)}. `rank` takes more."
        raise InputError("usage", message)
    datasets = {str(name): as_dataset(own) for name, own in data.items()}
    require_same_labels(datasets)
    return datasets


def _with_sized_findings(comparison: Comparison, scored: Scored) -> Comparison:
    """The doctor's findings also say what they are worth, which `compare` does not take time for."""
    sized = findings_on(scored.evaluation, [result.named for result in comparison], sized=True)
    codes = {finding.code for finding in sized}
    others = [finding for finding in comparison.findings if finding.code not in codes]
    return replace(comparison, findings=(*sized, *others))


def _findings(models: list[ModelReport], comparison: Comparison) -> list[Finding]:
    """With two models, a finding that holds for only one begins with its name."""
    if len(models) == 1:
        return list(comparison.findings)
    first = models[0]
    protocols = [result.named for result in comparison]
    notes = findings_on(first.scored.evaluation, protocols, sized=True)
    each = [(*notes, *first.result.findings), comparison.findings]
    shared = set(each[0]) & set(each[1])
    findings = [
        own if own in shared else replace(own, message=f"{model.name}: {own.message}")
        for model, listed in zip(models, each, strict=True)
        for own in listed
    ]
    return list(dict.fromkeys(findings))


def _explain_widest_gap(comparison: Comparison, scored: Scored) -> Explanation | None:
    gap = comparison.widest_gap()
    if gap is None:
        return None
    higher, lower, metric = gap
    return explain_with(scored.evaluation, higher.named, lower.named, metric)


def _chosen_threshold(model: ModelReport) -> float:
    """The threshold for the goal as it is printed, or else one that keeps every score."""
    point = model.operating.overall
    if point is not None and point.threshold is not None:
        return point.threshold.printed
    return float(model.scored.detections.score.min(initial=0))


def _ap_by_size(scored: Scored) -> dict[str, float]:
    """It is empty where the protocol scores a subset of its own, which sizes would replace."""
    if headline_of(scored.named.protocol).subset.name:
        return {}
    protocol = replace(scored.named.protocol, extras=("sizes",))
    names = {f"AP{size[0]}": size for size in SIZES}
    metrics = [metric for metric in metrics_of(protocol) if metric.name in names]
    measured = scored.evaluation.measure_all(protocol, metrics)
    return {names[name]: own.value for name, own in measured.items() if own.value is not None}
