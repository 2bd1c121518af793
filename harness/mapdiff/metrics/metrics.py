"""From curves to the named numbers that an evaluator prints, class by class."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.evaluation import ANY_SIZE, Evaluation, Sizes
from mapdiff.matching.lanes import MOST_LANES, SIZES
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.names import headline, metric_name, reports
from mapdiff.metrics.peak_f1 import at_peak_f1
from mapdiff.parallel import run_all
from mapdiff.protocols.protocol import Protocol

Backend = Callable[[Curves, str], Floats]  # (curves, tail) to each curve's AP
ByClass = dict[str, Floats]  # NaN where a class has no value


def mean_over_classes(values: Floats) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None


def mean_over_thresholds(values: Floats) -> Floats:
    """Summed in order, so that a class's last bit does not depend on how many others there are."""
    return np.cumsum(values, axis=0)[-1] / len(values)


def by_threshold(values: Floats, curves: Curves, protocol: Protocol) -> Floats:
    """A value for each curve, as thresholds down and classes across."""
    empty = 0.0 if protocol.empty_classes == "zero" else np.nan
    return np.where(curves.objects > 0, values, empty).reshape(len(protocol.iou), -1)


def size_batches(protocol: Protocol) -> list[Sizes]:
    """The protocol's size ranges, as many at a time as there are lanes for."""
    wanted = tuple(SIZES) if "sizes" in protocol.extras else ANY_SIZE
    wanted = tuple(size for size in wanted if size != "s" or "ten" not in protocol.extras)
    at_once = MOST_LANES // len(protocol.iou)
    return [wanted[start : start + at_once] for start in range(0, len(wanted), at_once)]


def class_metrics(evaluation: Evaluation, protocol: Protocol, backend: Backend) -> ByClass:
    def of_size(sizes: Sizes, size: int) -> ByClass:
        curves = evaluation.curves(protocol, sizes, size)
        return metrics_of(curves, sizes[size], protocol, backend)

    metrics: ByClass = {}
    for sizes in size_batches(protocol):
        evaluation.verdicts(protocol, sizes)  # once, before the threads need them
        tasks = [partial(of_size, sizes, size) for size in range(len(sizes))]
        for part in run_all(tasks, evaluation.workers):
            metrics |= part
    if "frequency" in protocol.extras:
        frequency = np.array(evaluation.data.federation.frequency, str)
        for band in "rcf":
            metrics[f"AP{band}"] = np.where(frequency == band, metrics[headline(protocol)], np.nan)
    return dict(sorted(metrics.items(), key=lambda item: not item[0].startswith("AP")))


def metrics_of(curves: Curves, size: str, protocol: Protocol, backend: Backend) -> ByClass:
    """The metrics of one size range."""
    table = partial(by_threshold, curves=curves, protocol=protocol)
    ap = table(backend(curves, protocol.tail))
    recall = mean_over_thresholds(table(curves.final_recall))
    if size:
        with_recall = {f"AR{size}": recall} if "recall" in protocol.extras else {}
        return {f"AP{size}": mean_over_thresholds(ap), **with_recall}

    metrics = {headline(protocol): mean_over_thresholds(ap)}
    for threshold, values in zip(protocol.iou, ap, strict=True):
        if reports(protocol, metric_name(threshold)):
            metrics[metric_name(threshold)] = values
    if {"recall", "ten"} <= set(protocol.extras):
        metrics["AR"] = recall
        for threshold, values in zip(protocol.iou, table(curves.final_recall), strict=True):
            if reports(protocol, metric_name(threshold)):
                metrics[metric_name(threshold).replace("AP", "AR")] = values
    elif "recall" in protocol.extras:
        cap = protocol.cap
        for best in (1, 10, 100) if protocol.cap_per == "class" else ():
            if cap is None or best < cap.limit:
                found = curves.total(curves.group_rank < best) / np.maximum(curves.objects, 1)
                metrics[f"AR{best}"] = mean_over_thresholds(table(found))
        metrics[f"AR{cap.limit}" if cap else "AR"] = recall
    if "pr" in protocol.extras:
        present = np.flatnonzero(curves.objects[: ap.shape[1]])  # at the lowest threshold
        point = np.zeros((2, len(curves.objects)))
        if len(present):
            point[:, present] = at_peak_f1([curves.in_full(index) for index in present.tolist()])
        metrics["P"], metrics["R"] = table(point[0])[0], table(point[1])[0]
    return metrics
