"""A metric as a value, and the means over thresholds and classes that most metrics share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats
from mapdiff.data.messages import InputError
from mapdiff.matching.classes import scored_classes
from mapdiff.metrics.curves import Curves, pool
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import EVERYTHING, Subset
from mapdiff.protocols.values import Cap


class Measurement(NamedTuple):
    value: float | None  # over all classes; not always their mean
    by_class: Floats  # NaN where a class has no value


Reducer = Callable[[Curves, "Metric", Protocol], Measurement]


@dataclass(frozen=True)
class Metric:
    """One named number.

    Attributes:
        name: Its key in results, such as `AP50` or `MR/reasonable`.
        reducer: The function from curves to the number.
        thresholds: Those of the protocol's IoU thresholds that it is averaged over.
        subset: What it is measured on.
        higher_is_better: False for an error, such as a miss rate.
        min_score: A score floor of its own, on top of the protocol's.
        cap: A cap of its own, in place of the protocol's.
    """

    name: str
    reducer: Reducer
    thresholds: tuple[float, ...]
    subset: Subset = EVERYTHING
    higher_is_better: bool = True
    min_score: float | None = None
    cap: int | None = None

    def under(self, protocol: Protocol) -> Protocol:
        """The protocol whose matches this metric reads."""
        if self.cap is not None:
            protocol = replace(protocol, cap=Cap(self.cap))
        if self.min_score is not None:
            floors = [each for each in (self.min_score, protocol.min_score) if each is not None]
            protocol = replace(protocol, min_score=max(floors))
        return protocol

    def measure(self, curves: Curves, protocol: Protocol) -> Measurement:
        """From the curves of its subset, at all of the protocol's thresholds."""
        if not set(self.thresholds) <= set(protocol.iou):
            raise InputError("metric", f"{self.name} needs thresholds that this protocol lacks.")
        if protocol.score_tie == "tp-first":
            curves = curves.with_tp_first
        measurement = self.reducer(curves, self, protocol)
        has_pixels = curves.sample is None or curves.sample.table.data.reading.has_pixels
        if self.subset.detections and not has_pixels:  # no box's size is known
            return Measurement(None, np.full(len(measurement.by_class), np.nan))
        if protocol.any_class == "yes":
            return Measurement(measurement.value, np.full(len(measurement.by_class), np.nan))
        return measurement


def averaged(
    by_curve: Callable[[Curves], Floats], curves: Curves, metric: Metric, protocol: Protocol
) -> Measurement:
    """A value for each curve, averaged over the metric's thresholds and then over classes."""
    scores_zero = protocol.empty_classes == "zero" and metric.higher_is_better

    def over_thresholds(curves: Curves) -> Floats:
        values = np.where(curves.objects > 0, by_curve(curves), 0.0 if scores_zero else np.nan)
        rows = by_threshold(values, metric, protocol)
        # Summed in order, so that a class's last bit does not depend on how many others there are.
        return np.cumsum(rows, axis=0)[-1] / len(rows)

    included = included_classes(curves, metric, protocol)
    by_class = np.where(included, over_thresholds(curves), np.nan)
    if protocol.class_mean == "pooled":
        pooled = _pooled(curves, included, len(protocol.iou))
        if protocol.score_tie == "tp-first":
            pooled = pooled.with_tp_first
        return Measurement(mean_of_defined(over_thresholds(pooled)), by_class)
    return Measurement(class_mean(by_class, curves, protocol), by_class)


def by_threshold(by_curve: Floats, metric: Metric, protocol: Protocol) -> Floats:
    """Values by curve, with the metric's thresholds down and classes across."""
    table = by_curve.reshape(len(protocol.iou), -1)
    return table[[protocol.iou.index(threshold) for threshold in metric.thresholds]]


def included_classes(curves: Curves, metric: Metric, protocol: Protocol) -> Flags:
    """By class: whether the protocol scores it and the metric's subset has it."""
    if curves.sample is None:
        return np.ones(len(curves.objects) // len(protocol.iou), bool)
    data = curves.sample.table.data
    included = scored_classes(data, protocol)
    if metric.subset.frequency:
        included &= np.array(data.federation.frequency, str) == metric.subset.frequency
    return included


def class_mean(by_class: Floats, curves: Curves, protocol: Protocol) -> float | None:
    if protocol.class_mean != "by-images" or curves.sample is None:
        return mean_of_defined(by_class)
    defined = ~np.isnan(by_class)
    weights = curves.sample.images_with_class[defined]
    return float(np.average(by_class[defined], weights=weights)) if weights.any() else None


def mean_of_defined(values: Floats) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None


def _pooled(curves: Curves, included: Flags, thresholds: int) -> Curves:
    """A curve for each threshold, of all the included classes that have objects."""
    labels = np.flatnonzero(included & (curves.objects[: len(included)] > 0)).tolist()
    key = (_pooled, *labels)
    if key not in curves.memo:
        starts = [threshold * len(included) for threshold in range(thresholds)]
        each = [pool([curves.in_full(start + label) for label in labels]) for start in starts]
        curves.memo[key] = Curves.of(each, curves.sample)
    return curves.memo[key]
