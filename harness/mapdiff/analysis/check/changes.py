"""What differs between today's input and the input that a baseline was recorded on."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mapdiff.analysis.check.baseline import Baseline
from mapdiff.analysis.digest import (
    detections_digest,
    differing_parts,
    label_digests,
    unordered_digest,
)
from mapdiff.analysis.slices import Slice
from mapdiff.data.dataset import BoxRows, Dataset

_UNORDERED = "all, in any order"


class ReadingChange(NamedTuple):
    """One decision of the Reading, such as "classes", that is made otherwise today."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class InputChanges:
    """All that is not as it was."""

    detections: bool = False
    labels: tuple[str, ...] = ()  # the parts of the ground truth that differ
    reading: tuple[ReadingChange, ...] = ()


def ground_truth_digests(data: Dataset, slices: Sequence[Slice]) -> dict[str, str]:
    """A digest for each part of the labels, and one for which objects each slice has."""
    digests = {**label_digests(data), _UNORDERED: unordered_digest(data)}
    if slices:
        members = {
            each.name: each.keep[data.objects.image].tolist() for each in slices if each.objects
        }
        digests["slices"] = hashlib.sha256(json.dumps(members).encode()).hexdigest()[:16]
    return digests


def input_changes(baseline: Baseline, data: Dataset, slices: Sequence[Slice]) -> InputChanges:
    """Compare the data with the digests and the Reading that the baseline has stored."""
    if isinstance(baseline.ground_truth, str):
        has_same_labels = _version_1_labels(data) == baseline.ground_truth
        return InputChanges(
            detections=_version_1_detections(data) != baseline.detections,
            labels=() if has_same_labels else ("objects",),
        )
    before, after = baseline.reading or {}, data.reading.to_dict()
    has_new_detections = detections_digest(data) != baseline.detections
    labels = _label_changes(baseline.ground_truth, ground_truth_digests(data, slices))
    if labels == ("order",) and has_new_detections:
        labels = ()  # the order only settles equal IoUs, which is no reason not to judge a new model
    return InputChanges(
        detections=has_new_detections,
        labels=labels,
        reading=tuple(
            ReadingChange(name, before.get(name), after.get(name))
            for name in {**before, **after}
            if before.get(name) != after.get(name)
        ),
    )


def _label_changes(before: dict[str, str], after: dict[str, str]) -> tuple[str, ...]:
    """The parts that differ, or only "order" where the same objects are listed otherwise."""
    parts = tuple(part for part in differing_parts(before, after) if part != _UNORDERED)
    has_same_content = all(before.get(part) == after.get(part) for part in (_UNORDERED, "slices"))
    return ("order",) if parts and has_same_content else parts


# Baselines of version 1 store the digests below, so not a byte of what they hash may change.


def _version_1_detections(data: Dataset) -> str:
    return _version_1_digest(data, data.detections, [data.detections.score])


def _version_1_labels(data: Dataset) -> str:
    objects = data.objects
    columns = [objects.area, objects.crowd, objects.difficult, objects.ignore, objects.id == 0]
    columns += [objects.last_with_id == objects.position, data.images.size[:, objects.image]]
    columns += np.divmod(data.federation.verified, max(len(data.classes), 1))
    return _version_1_digest(data, objects, columns)


def _version_1_digest(data: Dataset, rows: BoxRows, columns: list[Any]) -> str:
    digest = hashlib.sha256()
    for names, indices in ((data.images.names, rows.image), (data.classes, rows.label)):
        used, codes = np.unique(indices, return_inverse=True)
        digest.update(json.dumps([names[index] for index in used.tolist()]).encode())
        digest.update(codes.astype("<i8").tobytes())
    for column in [rows.boxes.xywh(), *columns]:
        digest.update(np.ascontiguousarray(column, "<f8").tobytes())
    if rows.shapes:
        digest.update(json.dumps([rows.shapes.records(), rows.shapes.about()]).encode())
    return f"sha256:{digest.hexdigest()}"
