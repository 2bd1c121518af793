"""The metrics that a protocol reports, and those that can be asked of it by name."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from mapdiff.data.messages import InputError
from mapdiff.data.nearest import nearest_names
from mapdiff.metrics.at_score import AtScore
from mapdiff.metrics.average_precision import average_precision
from mapdiff.metrics.jaccard import jaccard_index
from mapdiff.metrics.lrp import OptimalLRP
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.miss_rate import miss_rate
from mapdiff.metrics.names import MetricName, at_threshold, read_name
from mapdiff.metrics.peak_f1 import AtPeakF1
from mapdiff.metrics.recall import Recall
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import EVERYTHING, SUBSET_LISTS, Subset, size_subsets

_USUAL_THRESHOLDS = (0.5, 0.75)


def _single_thresholds(protocol: Protocol) -> list[float]:
    """The thresholds that get a figure of their own."""
    if len(protocol.iou) <= 3:
        return list(protocol.iou)
    # np.arange(0.5, 1, 0.05) has 0.7500000000000002.
    return [each for each in protocol.iou if round(each, 12) in _USUAL_THRESHOLDS]


def _mean_ap(protocol: Protocol) -> Metric:
    name = "AP" if len(protocol.iou) > 1 else at_threshold("AP", protocol.iou[0])
    return Metric(name, average_precision, protocol.iou, cap=protocol.headline_cap)


def _ap(protocol: Protocol) -> list[Metric]:
    if len(protocol.iou) == 1:
        return [_mean_ap(protocol)]
    singles = _single_thresholds(protocol)
    each = [Metric(at_threshold("AP", t), average_precision, (t,)) for t in singles]
    return [_mean_ap(protocol), *each]


def _sizes(protocol: Protocol) -> list[Metric]:
    small, *larger = size_subsets(protocol.sizes)
    subsets = larger if "ten" in protocol.extras else [small, *larger]
    metrics = [Metric(f"AP{s.name[0]}", average_precision, protocol.iou, s) for s in subsets]
    if "recall" in protocol.extras:
        metrics += [Metric(f"AR{s.name[0]}", Recall(), protocol.iou, s) for s in subsets]
    return metrics


def _recall_of_best(count: int, protocol: Protocol) -> Metric:
    if protocol.cap_per == "class":
        return Metric(f"AR{count}", Recall(among_best=count), protocol.iou)
    return Metric(f"AR{count}", Recall(), protocol.iou, cap=count)


def _recall(protocol: Protocol) -> list[Metric]:
    final, cap = Metric("AR", Recall(), protocol.iou), protocol.cap
    if "ten" in protocol.extras:
        singles = _single_thresholds(protocol)
        return [final, *(Metric(at_threshold("AR", t), Recall(), (t,)) for t in singles)]
    if protocol.cap_per == "dataset" or SUBSET_LISTS[protocol.subsets].main:
        return [final]
    fewer = [] if protocol.cap_per == "image" else [1, 10, 100]
    if protocol.headline_cap is not None:
        fewer.append(300)
    metrics = [_recall_of_best(count, protocol) for count in fewer if not cap or count < cap.limit]
    return [*metrics, replace(final, name=f"AR{cap.limit}") if cap else final]


def _frequency(protocol: Protocol) -> list[Metric]:
    return [replace(_mean_ap(protocol), name=f"AP{b}", subset=Subset(frequency=b)) for b in "rcf"]


def _peak_f1(protocol: Protocol) -> list[Metric]:
    return [
        Metric("P", AtPeakF1("P"), protocol.iou[:1]),
        Metric("R", AtPeakF1("R"), protocol.iou[:1]),
    ]


def _miss_rate(protocol: Protocol) -> list[Metric]:
    return [Metric("MR", miss_rate, protocol.iou[:1], higher_is_better=False)]


def _jaccard(protocol: Protocol) -> list[Metric]:
    return [Metric("JI", jaccard_index, protocol.iou[:1])]


def _lrp(protocol: Protocol) -> list[Metric]:
    parts = [OptimalLRP(), OptimalLRP("loc"), OptimalLRP("FP"), OptimalLRP("FN")]
    return [
        Metric(f"oLRP_{each.part}".rstrip("_"), each, protocol.iou[:1], higher_is_better=False)
        for each in parts
    ]


# By the values of the conventions `headline` and `extras`. A group's first metric can be a headline.
_GROUPS: dict[str, Callable[[Protocol], list[Metric]]] = {
    "ap": _ap,
    "recall": _recall,
    "pr": _peak_f1,
    "sizes": _sizes,
    "frequency": _frequency,
    "miss-rate": _miss_rate,
    "jaccard": _jaccard,
    "lrp": _lrp,
}


def _on(subset: Subset, metric: Metric) -> Metric:
    """The metric on a named subset, unless it has a subset of its own."""
    if subset == EVERYTHING or metric.subset != EVERYTHING:
        return metric
    return replace(metric, name=f"{metric.name}/{subset.name}", subset=subset)


def _headline_on(subset: Subset, protocol: Protocol) -> Metric:
    metric = _GROUPS[protocol.headline](protocol)[0]
    if subset != EVERYTHING and protocol.headline == "ap":
        metric = replace(metric, name="AP")  # benchmarks with subsets leave their threshold unsaid
    return _on(subset, metric)


def headline_of(protocol: Protocol) -> Metric:
    """The metric that the protocol's users quote."""
    return _headline_on(SUBSET_LISTS[protocol.subsets].main_subset, protocol)


@lru_cache(maxsize=256)
def metrics_of(protocol: Protocol) -> tuple[Metric, ...]:
    """All that the protocol reports, in the order in which evaluators print them."""
    listed = SUBSET_LISTS[protocol.subsets]
    groups = set(protocol.extras) if listed.main else {"ap", protocol.headline, *protocol.extras}
    metrics = [
        _on(listed.main_subset, metric)
        for name, group in _GROUPS.items()
        if name in groups
        for metric in group(protocol)
    ]
    metrics.sort(key=lambda metric: metric.reducer is not average_precision)
    on_subsets = [_headline_on(subset, protocol) for subset in listed.subsets]
    metrics = on_subsets + metrics if listed.main else metrics + on_subsets
    return tuple({metric.name: metric for metric in metrics}.values())


def metrics_at_score(protocol: Protocol, score: float) -> tuple[Metric, ...]:
    """`P@0.25`, `R@0.25` and `F1@0.25`: of scores from that up, at the lowest IoU threshold."""
    if isinstance(score, bool | str) or not math.isfinite(score):
        raise InputError("usage", f"A score threshold is a number, not {score!r}.")
    subset, spelled = SUBSET_LISTS[protocol.subsets].main_subset, repr(float(score))
    return tuple(
        Metric(
            f"{reducer.quantity}@{spelled.removesuffix('.0')}",
            reducer,
            protocol.iou[:1],
            subset,
            min_score=float(score),
        )
        for reducer in (AtScore("P"), AtScore("R"), AtScore("F1"))
    )


def find_metric(protocol: Protocol, text: str) -> Metric:
    """A metric by its name, as mapdiff, a paper or another tool writes it.

    It need not be one that the protocol reports. Where the protocol has a main subset, a name
    without a subset means that one.

    Raises:
        InputError: No metric has that name, or this protocol cannot give it.
    """
    reported = {metric.name: metric for metric in metrics_of(protocol)}
    if text in reported:
        return reported[text]
    listed = SUBSET_LISTS[protocol.subsets]
    subsets = {subset.name: subset for subset in listed.subsets}
    name = read_name(text, subsets)
    if name is None:
        raise InputError("metric", f"No metric is called {text!r}. {nearest_names(text, reported)}")
    if name.subset and name.subset not in subsets:
        has = f"Its subsets are {', '.join(subsets)}." if subsets else "It has no named subsets."
        raise InputError("metric", f"This protocol has no subset {name.subset!r}. {has}")
    subset = subsets[name.subset] if name.subset else listed.main_subset
    if name.score is not None:
        metric = next(m for m in metrics_at_score(protocol, name.score) if m.name == name.base)
        return _on(subset, replace(metric, subset=EVERYTHING)) if name.subset else metric
    if not name.base or (name.base == "AP" and subset != EVERYTHING):
        return _headline_on(subset, replace(protocol, headline="ap") if name.base else protocol)
    return _on(subset, _on_everything(name, protocol))


def _on_everything(name: MetricName, protocol: Protocol) -> Metric:
    by_threshold = "ten" in protocol.extras
    if name.number is not None and (name.family == "AP" or by_threshold):
        threshold = round(name.number / 100, 10)
        if threshold not in protocol.iou:
            raise _needs(name.base, f"iou={threshold}")
        if name.family == "AP" and len(protocol.iou) == 1:
            return _mean_ap(protocol)
        return Metric(
            name.base, average_precision if name.family == "AP" else Recall(), (threshold,)
        )
    if name.number is not None:
        if not name.number.is_integer():
            raise InputError("metric", f"{name.base} is not recall at a number of detections.")
        count = int(name.number)
        if protocol.cap is not None and count > protocol.cap.limit:
            raise _needs(name.base, f"cap={count}")
        if protocol.cap is not None and count == protocol.cap.limit:
            return Metric(name.base, Recall(), protocol.iou)
        return _recall_of_best(count, protocol)
    if name.base == "AR":
        return Metric("AR", Recall(), protocol.iou)
    everything = replace(protocol, extras=("sizes", "recall"), subsets="none")
    for group in _GROUPS.values():
        for metric in group(everything):
            if metric.name == name.base:
                return metric
    raise _needs(name.base, "iou=0.5:0.95")


def _needs(name: str, override: str) -> InputError:
    return InputError("metric", f"This protocol has no {name}. It needs the override {override}.")
