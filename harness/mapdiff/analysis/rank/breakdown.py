"""Where one model's lead over another comes from: classes, object sizes and IoU thresholds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.analysis.rank.leaderboard import Breakdown
from mapdiff.analysis.rank.ordering import Criterion, Runs
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.average_precision import average_precision
from mapdiff.metrics.metric import Metric
from mapdiff.protocols.presets import TEN
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import EVERYTHING, size_subsets

_Values = dict[str, float]  # NaN where undefined


def breakdown_of(runs: Runs, criterion: Criterion) -> Breakdown:
    """The lead of the first of two models over the second. Runs of one model are averaged."""
    (first, first_runs), (second, second_runs) = runs.items()
    protocol, metric = criterion.named.protocol, criterion.metric

    def leads(own: _Values, other: _Values) -> _Values:
        differences = {key: own[key] - other[key] for key in own if key in other}
        return {key: criterion.sign * d for key, d in differences.items() if not np.isnan(d)}

    def leads_in(protocol: Protocol, metrics: Sequence[Metric]) -> _Values:
        return leads(
            _overall(first_runs, protocol, metrics), _overall(second_runs, protocol, metrics)
        )

    by_class = leads(
        _by_class(first_runs, protocol, metric), _by_class(second_runs, protocol, metric)
    )
    by_size, by_iou = {}, {}
    if metric.subset == EVERYTHING:
        sizes = [replace(metric, name=s.name, subset=s) for s in size_subsets(protocol.sizes)]
        by_size = leads_in(protocol, sizes)
    if metric.reducer is average_precision and not protocol.class_iou:
        sweep = protocol if len(protocol.iou) > 1 else replace(protocol, iou=TEN)
        by_iou = leads_in(sweep, [replace(metric, name=str(t), thresholds=(t,)) for t in sweep.iou])

    classes = first_runs[0].data.classes
    objects = first_runs[0].curves(protocol, metric).objects[: len(classes)].tolist()
    objects_by_class = dict(zip(classes, objects, strict=True))
    order = sorted(by_class, key=lambda name: -by_class[name])
    return Breakdown(
        models=(first, second),
        protocol=criterion.named.name,
        metric=metric.name,
        by_class={name: by_class[name] for name in order},
        by_size=by_size,
        by_iou=by_iou,
        objects_by_class={name: objects_by_class[name] for name in order},
    )


def _overall(runs: Sequence[Evaluation], protocol: Protocol, metrics: Sequence[Metric]) -> _Values:
    measured = [run.measure_all(protocol, metrics) for run in runs]
    return {
        metric.name: float(np.array([run[metric.name].value for run in measured], float).mean())
        for metric in metrics
    }


def _by_class(runs: Sequence[Evaluation], protocol: Protocol, metric: Metric) -> _Values:
    """Classes go by name, since one run's detections can add a class that another's lack."""
    measured = [
        dict(zip(run.data.classes, run.measure(protocol, metric).by_class.tolist(), strict=True))
        for run in runs
    ]
    return {
        name: float(np.mean([run.get(name, np.nan) for run in measured])) for name in measured[0]
    }
