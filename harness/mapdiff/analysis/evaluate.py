"""One data set under one protocol."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Flags, Floats
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.evaluation import Evaluation, evaluation_of
from mapdiff.metrics.catalogue import headline_of, metrics_at_score, metrics_of
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import signature

if TYPE_CHECKING:
    import pandas as pd

Metrics = dict[str, float | None]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown):
    """One protocol's metrics. They are fractions from 0 to 1, and None where they are undefined."""

    named: Named
    classes: tuple[str, ...]
    measurements: dict[str, Measurement]
    known_findings: tuple[Finding, ...] = ()
    interval: tuple[float, float] | None = None  # 95%, of the headline metric, if asked for
    unexamined: Dataset | None = None  # the doctor looks at it when the findings are first read

    views = Views(document="results.result_document", plot="plots.plot_classes")

    @property
    def protocol(self) -> str:
        """The protocol's name, as it was given."""
        return self.named.name

    @property
    def conventions(self) -> Protocol:
        return self.named.protocol

    @property
    def signature(self) -> str:
        """Text that gives the same numbers as a protocol, in every later release."""
        return signature(self.conventions)

    @property
    def citation(self) -> str:
        """A short form of the signature for a paper, which names mapdiff's release."""
        return self.named.citation

    @property
    def headline(self) -> str:
        """The name of the metric that this protocol's users quote."""
        return headline_of(self.conventions).name

    @cached_property
    def metrics(self) -> Metrics:
        return {name: measurement.value for name, measurement in self.measurements.items()}

    @cached_property
    def by_class(self) -> dict[str, Floats]:
        """For each metric, an array with a value for each class, or NaN."""
        return {name: measurement.by_class for name, measurement in self.measurements.items()}

    @cached_property
    def per_class(self) -> dict[str, Metrics]:
        """For each class, its metrics."""
        columns = (
            [None if math.isnan(value) else value for value in values.tolist()]
            for values in self.by_class.values()
        )
        rows = zip(self.classes, zip(*columns, strict=True), strict=True)
        return {name: dict(zip(self.by_class, row, strict=True)) for name, row in rows}

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What is valid in the input, but bends the number."""
        if self.unexamined is None:
            return self.known_findings
        from mapdiff.doctor.findings import findings_on

        about_data = findings_on(evaluation_of(self.unexamined), [self.named])
        return tuple(dict.fromkeys([*about_data, *self.known_findings]))

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        names = ["protocol", "signature", "citation", "metrics", "per_class"]
        if self.interval:
            names.append("interval")
        return {name: getattr(self, name) for name in names}

    def to_pandas(self) -> "pd.DataFrame":
        """Classes down, metrics across."""
        import pandas as pd

        return pd.DataFrame(self.by_class, index=pd.Index(self.classes, name="class"))

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result has its findings, and none of the boxes."""
        return vars(self) | {"known_findings": self.findings, "unexamined": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def evaluate(data: Dataset, protocol: Spec = "coco", *, threshold: float | None = None) -> Result:
    """Score detections under one evaluator's rules.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: A preset (`"voc07"`), a preset with overrides (`"coco,cap=300"`), a signature or
            a `Protocol`.
        threshold: A score. Precision, recall and F1 of the detections from that score up are added,
            as `P@0.25`, `R@0.25` and `F1@0.25`.

    Returns:
        The overall and per-class metrics, as fractions, with any findings about the input.

    Raises:
        InputError: The protocol is unknown, or has no meaning for this data.

    Example:
        >>> round(evaluate(load(*demo_files())).metrics["AP"], 4)
        0.5275
    """
    evaluation = evaluation_of(as_dataset(data))
    return replace(score(evaluation, protocol, threshold), unexamined=evaluation.data)


def reported_metrics(protocol: Protocol, threshold: float | None) -> tuple[Metric, ...]:
    """The protocol's metrics, and those at a score threshold if one is given."""
    if threshold is None:
        return metrics_of(protocol)
    return (*metrics_of(protocol), *metrics_at_score(protocol, threshold))


def score(
    evaluation: Evaluation,
    protocol: Spec,
    threshold: float | None = None,
    images: Flags | None = None,
) -> Result:
    """As `evaluate`, but without the doctor's findings, and on some of the images if wanted."""
    data = evaluation.data
    named = resolve(protocol, data)
    metrics = reported_metrics(named.protocol, threshold)
    measurements = evaluation.measure_all(named.protocol, metrics, images)
    findings = (*data.findings, *named.findings, *threshold_findings(data, threshold))
    return Result(named, data.classes, measurements, findings)


def threshold_findings(data: Dataset, threshold: float | None) -> list[Finding]:
    """A finding if the threshold leaves no detection, as when 25 is typed for 0.25."""
    scores = data.detections.score
    if threshold is None or not len(scores) or threshold <= scores.max():
        return []
    message = f"No score reaches the threshold of {threshold:g}. The highest is {scores.max():g}."
    return [Finding("threshold", message)]
