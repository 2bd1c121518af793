"""One data set under one protocol."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.evaluation import ANY_SIZE, Evaluation
from mapdiff.metrics.backends import by_class, find_backend
from mapdiff.metrics.metrics import ByClass, by_threshold, mean_over_classes
from mapdiff.metrics.names import headline
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import signature

if TYPE_CHECKING:
    import pandas as pd


Metrics = dict[str, float | None]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown):
    """Metrics are fractions from 0 to 1, and None where they are undefined."""

    named: Named
    classes: tuple[str, ...]
    by_class: ByClass
    findings: tuple[Finding, ...]
    interval: tuple[float, float] | None = None  # 95%, of the headline metric, if asked for

    views = Views(document="results.result_document", plot="plots.plot_classes")

    @property
    def protocol(self) -> str:
        return self.named.name

    @property
    def conventions(self) -> Protocol:
        return self.named.protocol

    @property
    def signature(self) -> str:
        return signature(self.conventions)

    @property
    def headline(self) -> str:
        """The name of the metric that this protocol's users quote."""
        return headline(self.conventions)

    @cached_property
    def metrics(self) -> Metrics:
        return {name: mean_over_classes(values) for name, values in self.by_class.items()}

    @cached_property
    def per_class(self) -> dict[str, Metrics]:
        columns = (
            [None if math.isnan(x) else x for x in v.tolist()] for v in self.by_class.values()
        )
        rows = zip(self.classes, zip(*columns, strict=True), strict=True)
        return {name: dict(zip(self.by_class, row, strict=True)) for name, row in rows}

    def to_dict(self) -> dict[str, Any]:
        names = (
            "protocol",
            "signature",
            "metrics",
            "per_class",
            *["interval"] * bool(self.interval),
        )
        return {name: getattr(self, name) for name in names}

    def to_pandas(self) -> "pd.DataFrame":
        """Classes down, metrics across."""
        import pandas as pd

        return pd.DataFrame(self.by_class, index=pd.Index(self.classes, name="class"))


def evaluate(data: Dataset, protocol: Spec = "coco") -> Result:
    """Score the data under a preset, a preset with overrides, a signature or a Protocol."""
    return score(Evaluation(data), protocol)


def ap_by_threshold(evaluation: Evaluation, protocol: Protocol) -> Floats:
    """Thresholds down, classes across."""
    curves = evaluation.curves(protocol, ANY_SIZE, 0)
    return by_threshold(find_backend(protocol.backend)(curves, protocol.tail), curves, protocol)


def score(evaluation: Evaluation, protocol: Spec) -> Result:
    named = resolve(protocol, evaluation.data.geometry)
    values = by_class(evaluation, named.protocol)
    return Result(
        named, evaluation.data.classes, values, (*evaluation.data.findings, *named.findings)
    )
