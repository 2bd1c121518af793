"""mAP over a grid of confidence and NMS thresholds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.data.reading import Reading
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import headline_of
from mapdiff.progress import track
from mapdiff.protocols import Named, Spec, resolve_all
from mapdiff.protocols.signature import signature

if TYPE_CHECKING:
    import pandas as pd


CONFIDENCES = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Shown):
    """Each protocol's main metric over a grid of NMS thresholds and confidences.

    Attributes:
        protocols: The protocols.
        nms: The NMS thresholds. `[None]` for saved detections, and for a model that needs no NMS.
        confidences: The lowest scores kept.
        values: The metric, by protocol, NMS threshold and confidence.
        findings: What is valid in the input, but bends the numbers.
    """

    protocols: list[Named]
    nms: list[float | None]
    confidences: list[float]
    values: list[list[list[float | None]]]
    findings: tuple[Finding, ...]
    reading: Reading

    views = Views(
        document="sweeps.sweep_document", table="sweeps.sweep_table", plot="plots.plot_sweep"
    )

    def cells(self) -> list[dict[str, Any]]:
        """One record for each protocol and pair of thresholds."""
        return [
            {
                "protocol": named.name,
                "metric": headline_of(named.protocol).name,
                "nms": iou,
                "confidence": confidence,
                "value": value,
            }
            for named, grid in zip(self.protocols, self.values, strict=True)
            for iou, row in zip(self.nms, grid, strict=True)
            for confidence, value in zip(self.confidences, row, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        signatures = {named.name: signature(named.protocol) for named in self.protocols}
        return {
            "cells": self.cells(),
            "signatures": signatures,
            "findings": [f.to_dict() for f in self.findings],
        }

    def _logged_values(self) -> object:
        """Named as in `coco/AP/nms_0.7/confidence_0.25`."""
        values = {}
        for cell in self.cells():
            nms = "" if cell["nms"] is None else f"nms_{cell['nms']:g}"
            name = f"{cell['protocol']}/{cell['metric']}/{nms}/confidence_{cell['confidence']:g}"
            values[name] = cell["value"]
        return values

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.cells())


def sweep_over(
    datasets: Mapping[float | None, Dataset],
    protocols: Spec | Iterable[Spec] | None,
    confidences: Sequence[float],
) -> Sweep:
    """Score the detections of each NMS threshold from each confidence up."""
    first = next(iter(datasets.values()))
    rows, confidences = resolve_all(protocols, first), sorted(confidences)
    values: list[list[list[float | None]]] = [[] for _ in rows]
    for data in track(list(datasets.values()), "Sweeping"):
        evaluation = Evaluation(data)
        for grid, named in zip(values, rows, strict=True):
            floored = [replace(named.protocol, min_score=confidence) for confidence in confidences]
            grid.append([evaluation.measure(protocol).value for protocol in floored])
    return Sweep(rows, list(datasets), confidences, values, first.findings, first.reading)
