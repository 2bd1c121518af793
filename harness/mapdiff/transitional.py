"""The former core's helpers, over the new one. Each goes with its last caller."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.evaluation import Evaluation
from mapdiff.matching.status import Status
from mapdiff.metrics.average_precision import ap_by_curve
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.metric import mean_of_defined
from mapdiff.protocols.protocol import CONVENTIONS, Protocol

SHAPE_MEASURES = tuple(name for name, c in CONVENTIONS.items() if "box" not in c.geometries)
mean_over_classes = mean_of_defined


def headline(protocol: Any) -> Any:
    return headline_of(protocol).name


def by_class(evaluation: Any, protocol: Any) -> Any:
    return {name: m.by_class for name, m in evaluation.measure_all(protocol).items()}


def headline_value(evaluation: Any, protocol: Any) -> Any:
    return evaluation.measure(protocol).value


def by_threshold(values: Any, curves: Any, protocol: Any) -> Any:
    empty = 0.0 if protocol.empty_classes == "zero" else np.nan
    return np.where(curves.objects > 0, values, empty).reshape(len(protocol.iou), -1)


def ap_by_threshold(evaluation: Any, protocol: Any) -> Any:
    curves = evaluation.curves(protocol)
    return by_threshold(ap_by_curve(curves, protocol), curves, protocol)


def extras_for(metrics: Any) -> Any:
    patterns = {"sizes": "A[PR][sml]", "recall": "AR.*", "frequency": "AP[rcf]", "pr": "[PR]"}
    names = list(metrics)
    return tuple(e for e in patterns if any(re.fullmatch(patterns[e], n) for n in names))


def reporting(protocol: Any, metrics: Any) -> Any:
    style = ("ten",) if "ten" in protocol.extras else ()
    return replace(protocol, extras=extras_for(metrics) + style)


def threshold_of(metric: str) -> float | None:
    return round(float(metric[2:]) / 100, 10) if re.fullmatch(r"AP\d[\d.]*", metric) else None


def reports(protocol: Any, metric: str) -> bool:
    if (threshold := threshold_of(metric)) is not None:
        return threshold in protocol.iou and (len(protocol.iou) <= 3 or threshold in (0.5, 0.75))
    return metric != "AP" or len(protocol.iou) > 1


def at_lowest_threshold(protocol: Any) -> Any:
    return replace(protocol, iou=protocol.iou[:1], extras=())


def by_detection(evaluation: Any, protocol: Any) -> Any:
    table = evaluation.matches(protocol)
    each = [table.at(index).status for index in range(len(protocol.iou))]
    return tuple(
        sum((status == wanted).astype(np.int64) << bit for bit, status in enumerate(each))
        for wanted in (Status.TP, Status.FP)
    )


@dataclass(frozen=True, eq=False)
class Matches:
    objects: Any
    taken: Any
    false: Any
    kept: Any
    score: Any

    @property
    def found(self) -> Any:
        return np.bincount(self.taken + 1, minlength=len(self.objects) + 1)[1:] > 0


def matches_of(evaluation: Any, protocol: Any) -> Matches:
    table = evaluation.matches(protocol)
    at = table.at()
    counted = np.isin(at.annotation_status, (Status.TP, Status.FN))
    taken = np.where(
        at.status == Status.TP, np.append(np.cumsum(counted) - 1, -1)[at.annotation], -1
    )
    objects = evaluation.data.objects.where(counted)
    false, kept = at.status == Status.FP, at.status != Status.DROPPED
    return Matches(objects, taken, false, kept, table.detections.score)


def blind_to_class(evaluation: Any, protocol: Any, objects: Any, rows: Any) -> Any:
    found = evaluation.data.detections[rows]
    data = replace(
        evaluation.data,
        classes=("",),
        objects=replace(objects, label=np.zeros(len(objects), int)),
        detections=replace(found, label=np.zeros(len(found), int)),
    )
    names = (*SHAPE_MEASURES, "pixel", "clip", "arithmetic", "rounding")
    return Evaluation(data), Protocol(crowd="ordinary", **{n: getattr(protocol, n) for n in names})


def all_pairs(evaluation: Any, protocol: Any, least: float) -> Any:
    from mapdiff.matching.overlaps import overlaps

    data = evaluation.data
    rows = np.arange(len(data.detections)), np.arange(len(data.objects))
    return overlaps(data, protocol, *rows, least)
