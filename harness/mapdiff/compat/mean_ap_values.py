"""The dict that torchmetrics' MeanAveragePrecision computes, from Datasets."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from pycocotools.cocoeval import Params

from mapdiff.compat import summary
from mapdiff.compat.arrays import UNDEFINED, Arrays
from mapdiff.compat.run import Run
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, counted
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import find_metric
from mapdiff.metrics.metric import Metric
from mapdiff.protocols import Spec, resolve

_MAP, _MAR = 0, 8  # the places in the summary of the two numbers that are also given by class


class Settings(NamedTuple):
    """The metric's attributes of these names, and how it warns."""

    iou_thresholds: list[float]
    rec_thresholds: list[float]
    max_detection_thresholds: list[int]
    class_metrics: bool
    extended_summary: bool
    average: str
    backend: str
    warn_on_many_detections: bool
    warn: Callable[[str], None]

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each number's key, and mapdiff's name for it, in the order of the summary."""
        sizes = ("small", "medium", "large")
        return [
            ("map", "AP"),
            ("map_50", "AP50"),
            ("map_75", "AP75"),
            *((f"map_{size}", f"AP{size[0]}") for size in sizes),
            *((f"mar_{cap}", f"AR{cap}") for cap in self.max_detection_thresholds),
            *((f"mar_{size}", f"AR{size[0]}") for size in sizes),
        ]


def values_of(datasets: dict[str, Dataset], settings: Settings) -> dict[str, Any]:
    """The original's values, faults included, from a Dataset for each `iou_type`."""
    values: dict[str, Any] = {}
    for index, (kind, data) in enumerate(datasets.items()):
        if len(datasets) > 1:  # an object without a stated area has its mask's, for boxes too
            data = replace(data, objects=replace(data.objects, area=datasets["segm"].objects.area))
        pools_classes = settings.average == "micro"
        if pools_classes and settings.class_metrics and index:
            pools_classes = False
            settings.warn(
                f"With class_metrics, torchmetrics gives {kind} a macro average. [micro-lost]"
            )
        own = _values_of_kind(data, kind, settings, pools_classes, is_alone=len(datasets) == 1)
        values |= _prefixed(own, kind, datasets)
    return values


def values_under(
    protocol: Spec, datasets: dict[str, Dataset], settings: Settings
) -> dict[str, Any]:
    """The same keys under other rules. What those cannot give is -1."""
    values: dict[str, Any] = {}
    for kind, data in datasets.items():
        rules = resolve(protocol, data).protocol
        metrics: dict[str, Metric] = {}
        for key, name in settings.names:
            with suppress(InputError):
                single = f"AP{rules.iou[0] * 100:g}"
                wanted = single if name == "AP" and len(rules.iou) == 1 else name
                metrics[key] = replace(find_metric(rules, wanted), name=key)
        evaluation = Evaluation(data)
        overall = replace(rules, any_class="yes") if settings.average == "micro" else rules
        measured = evaluation.measure_all(overall, metrics.values())
        own = {}
        for key, _ in settings.names:
            value = measured[key].value if key in measured else None
            own[key] = _tensor([UNDEFINED if value is None else value])
        for key in ("map", f"mar_{settings.max_detection_thresholds[-1]}"):
            by_class = np.array([UNDEFINED])
            if settings.class_metrics and key in metrics:
                by_class = evaluation.measure(rules, metrics[key]).by_class
            own[f"{key}_per_class"] = _tensor(np.nan_to_num(by_class, nan=UNDEFINED))
        values |= _prefixed(own, kind, datasets)
    return values


def _values_of_kind(
    data: Dataset, kind: str, settings: Settings, pools_classes: bool, is_alone: bool
) -> dict[str, Any]:
    caps = settings.max_detection_thresholds
    keys = [key for key, _ in settings.names]
    is_empty = not len(data.images)
    if kind == "segm" and is_alone:
        is_empty = not (len(data.objects) and len(data.detections))
    if is_empty:
        return {key: _tensor([UNDEFINED]) for key in keys}
    images = np.arange(len(data.images))
    if kind == "segm" and is_alone:
        images = np.unique(data.objects.image)
        data = _on_images_with_masks(data, settings)

    params = _params_of(settings, kind)
    lines = summary.lines_of(params)
    if settings.backend == "faster_coco_eval":
        lines[_MAP] = lines[_MAP]._replace(cap=caps[-1])
    run = _run_of(_with_one_class(data) if pools_classes else data, params)
    arrays = _arrays_of(run)
    stats = summary.stats_of(lines, params, arrays)
    values: dict[str, Any] = {key: _tensor([v]) for key, v in zip(keys, stats, strict=True)}
    for message in summary.faults_of(lines, params, arrays):
        settings.warn(message)
    if settings.warn_on_many_detections:
        _warn_of_cap(run, settings)

    if settings.extended_summary:
        kept = set(np.array(data.images.ids)[images].tolist())
        values["ious"] = {
            key: _tensor(iou) if len(iou) else []
            for key, iou in run.ious().items()
            if key[0] in kept
        }
        in_full = arrays.in_full(len(run.data.classes), len(params.areaRng), len(caps))
        values |= {name: torch.from_numpy(array) for name, array in in_full.items()}
    if settings.class_metrics and pools_classes:
        arrays = _arrays_of(_run_of(data, _params_of(settings, kind)))
    for key, line in (("map", lines[_MAP]), (keys[_MAR], lines[_MAR])):
        by_class = [UNDEFINED]
        if settings.class_metrics:
            by_class = _class_means(line.values(params, arrays), len(data.classes))
        values[f"{key}_per_class"] = _tensor(by_class)
    return values


def _params_of(settings: Settings, kind: str) -> Any:
    params = Params(kind)
    params.iouThrs = np.array(settings.iou_thresholds, np.float64)
    params.recThrs = np.array(settings.rec_thresholds, np.float64)
    params.maxDets = settings.max_detection_thresholds
    return params


def _run_of(data: Dataset, params: Any) -> Run:
    params.imgIds, params.catIds = list(data.images.ids), list(data.class_ids)
    return Run(data, params)


def _arrays_of(run: Run) -> Arrays:
    params = run.params
    return Arrays(run.tables, run.thresholds.place, params.recThrs, params.maxDets, run.cap)


def _with_one_class(data: Dataset) -> Dataset:
    """Unlike `useCats=0`, this leaves an image's rows in their order."""
    objects = replace(data.objects, label=np.zeros_like(data.objects.label))
    detections = replace(data.detections, label=np.zeros_like(data.detections.label))
    return replace(data, classes=("0",), class_ids=(0,), objects=objects, detections=detections)


def _on_images_with_masks(data: Dataset, settings: Settings) -> Dataset:
    """Given masks alone, torchmetrics loses each image whose target has none."""
    kept = np.isin(data.detections.image, data.objects.image)
    if lost := int(np.count_nonzero(~kept)):
        settings.warn(
            f"torchmetrics leaves out images without labelled masks, so {counted(lost, 'detection')}"
            ' did not count as false positives. protocol="coco" counts them. [images-skipped]'
        )
    return replace(data, detections=data.detections.where(kept))


def _warn_of_cap(run: Run, settings: Settings) -> None:
    reason = run.tables[0][0].table.detections.reason
    if dropped := int(np.count_nonzero(reason)):
        settings.warn(
            f"Left out: {counted(dropped, 'detection')} beyond the best {run.cap} of an image and"
            " class. Raise max_detection_thresholds, or set warn_on_many_detections to False."
            " [over-cap]"
        )


def _class_means(values: Floats, classes: int) -> list[float]:
    if not values.size:
        return [UNDEFINED] * classes
    return [summary.mean_of(values[..., label]) for label in range(classes)]


def _prefixed(values: dict[str, Any], kind: str, datasets: dict[str, Dataset]) -> dict[str, Any]:
    return values if len(datasets) == 1 else {f"{kind}_{key}": v for key, v in values.items()}


def _tensor(values: Sequence[float] | Floats) -> Any:
    return torch.tensor(values, dtype=torch.float32)
