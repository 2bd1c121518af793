"""The objects that one of two models found and the other missed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.matching.status import Status
from mapdiff.metrics.catalogue import headline_of, metrics_at_score
from mapdiff.metrics.metric import Metric
from mapdiff.protocols.protocol import Protocol

if TYPE_CHECKING:
    import pandas as pd


class ChangedRows(NamedTuple):
    """Rows of `data.objects`, by which of two models found them. Ignored objects are in none."""

    gained: Ints  # found only by the model after
    lost: Ints  # found only by the model before
    both: Ints
    neither: Ints


class FoundObject(NamedTuple):
    """An object of the ground truth that only one model found."""

    found_by: str
    image: str
    class_name: str
    annotation_id: int
    box: list[float]  # x, y, width and height


class ImageChange(NamedTuple):
    """How many of an image's objects only the first model found, and only the second."""

    image: str
    only_first: int
    only_second: int


@dataclass(frozen=True)
class Changes:
    """What one of two models found and the other missed.

    Attributes:
        models: The two names, the better model first.
        iou: The IoU threshold at which an object is found, or None if classes have their own.
        threshold: The least score at which an object is found, or None for any.
        both: The number of objects that both found.
        neither: The number that neither found.
        objects: Those that only one found.
        images: The images of those objects, the first model's greatest net gain first.
    """

    models: tuple[str, str]
    iou: float | None
    threshold: float | None
    both: int
    neither: int
    objects: list[FoundObject]
    images: list[ImageChange]

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        keys = ("found_by", "image", "class", "annotation_id", "box")
        objects = [dict(zip(keys, each, strict=True)) for each in self.objects]
        return vars(self) | {"objects": objects, "images": [i._asdict() for i in self.images]}

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each object that only one model found."""
        import pandas as pd

        rows = [(o.found_by, o.image, o.class_name, o.annotation_id, *o.box) for o in self.objects]
        columns = ["found_by", "image", "class", "annotation_id", "x", "y", "width", "height"]
        return pd.DataFrame(rows, columns=columns)


def changed_objects(
    before: Evaluation,
    after: Evaluation,
    protocol: Protocol,
    threshold: float | tuple[float | None, float | None] | None = None,
) -> ChangedRows:
    """Which objects each of two models found, at the protocol's lowest IoU threshold.

    Args:
        before: One model.
        after: Another, with the same ground truth.
        protocol: The rules of matching. Objects outside its headline's subset are left out.
        threshold: The least score that counts, or one for each model. By default, any does.
    """
    scores = threshold if isinstance(threshold, tuple) else (threshold, threshold)
    old, new = (
        _found_by([model], protocol, _metric_at(protocol, score))
        for model, score in zip((before, after), scores, strict=True)
    )
    return _changed(old, new)


def changes_between(
    runs: Mapping[str, Sequence[Evaluation]], protocol: Protocol, metric: Metric
) -> Changes:
    """The changes between two models, among the objects and detections that a metric counts.

    Of a model with several runs, an object is found if every run finds it, and missed if none does.
    """
    (first, first_runs), (second, second_runs) = runs.items()
    rows = _changed(
        _found_by(second_runs, protocol, metric), _found_by(first_runs, protocol, metric)
    )
    data = first_runs[0].data
    return Changes(
        models=(first, second),
        iou=None if protocol.class_iou else metric.thresholds[0],
        threshold=metric.min_score,
        both=len(rows.both),
        neither=len(rows.neither),
        objects=[*_described(data, rows.gained, first), *_described(data, rows.lost, second)],
        images=_by_image(data, rows),
    )


class _Found(NamedTuple):
    """By object. An ignored object is neither found nor missed."""

    found: Flags
    missed: Flags


def _metric_at(protocol: Protocol, score: float | None) -> Metric:
    return headline_of(protocol) if score is None else metrics_at_score(protocol, score)[0]


def _found_by(runs: Sequence[Evaluation], protocol: Protocol, metric: Metric) -> _Found:
    statuses = []
    for run in runs:
        table = run.matches(protocol, metric)
        threshold = protocol.iou.index(metric.thresholds[0])
        subset = table.subsets.index(metric.subset.matched_as)
        statuses.append(table.at(threshold, subset).annotation_status)
    status = np.array(statuses)
    return _Found(np.all(status == Status.TP, axis=0), np.all(status == Status.FN, axis=0))


def _changed(before: _Found, after: _Found) -> ChangedRows:
    return ChangedRows(
        gained=np.flatnonzero(before.missed & after.found),
        lost=np.flatnonzero(before.found & after.missed),
        both=np.flatnonzero(before.found & after.found),
        neither=np.flatnonzero(before.missed & after.missed),
    )


def _described(data: Dataset, rows: Ints, found_by: str) -> list[FoundObject]:
    objects = data.objects
    columns = (
        objects.image[rows],
        objects.label[rows],
        objects.id[rows],
        data.in_user_units(objects.boxes[rows]).xywh(),
    )
    return [
        FoundObject(found_by, data.images.names[image], data.classes[label], annotation_id, box)
        for image, label, annotation_id, box in zip(*(c.tolist() for c in columns), strict=True)
    ]


def _by_image(data: Dataset, rows: ChangedRows) -> list[ImageChange]:
    gained, lost = (
        np.bincount(data.objects.image[own], minlength=len(data.images)).tolist()
        for own in (rows.gained, rows.lost)
    )
    images = map(ImageChange, data.images.names, gained, lost)
    changed = [image for image in images if image.only_first or image.only_second]
    return sorted(changed, key=lambda image: image.only_second - image.only_first)
