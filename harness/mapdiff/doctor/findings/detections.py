"""Findings about detections that are missing, cut off or listed twice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Ints, is_among, run_starts
from mapdiff.data.dataset import Detections
from mapdiff.data.messages import counted, examples
from mapdiff.doctor.findings.draft import Draft, first_where, other_data, other_rules
from mapdiff.evaluation import Evaluation
from mapdiff.matching.classes import scored_classes
from mapdiff.matching.cuts import cap_in_force
from mapdiff.matching.status import Reason
from mapdiff.protocols import Named

_HIGHEST_USUAL_FLOOR = 0.075  # detectors are evaluated at floors up to 0.05
_CAP_SCOPES = {"class": "image and class", "image": "image", "file": "image", "dataset": "class"}


def nothing_to_score(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    if not len(evaluation.data.objects):
        return Draft("no-objects", 0, "The ground truth has no objects, so AP is undefined.")
    if not len(evaluation.data.detections):
        return Draft("no-detections", 0, "There are no detections, so every AP is 0.")
    return None


def images_without_detections(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    data = evaluation.data
    first_detection = np.searchsorted(data.detections.image, np.arange(len(data.images) + 1))
    has_detections = np.diff(first_detection) > 0
    labelled = np.flatnonzero(np.bincount(data.objects.image))
    bare = labelled[~has_detections[labelled]]
    if not len(data.detections) or len(bare) <= len(labelled) / 20:
        return None
    names = examples(data.images.names[image] for image in bare[:4])
    return Draft(
        "images-without-detections",
        len(bare),
        f"No detections on {len(bare):,} of {counted(len(labelled), 'image')} with objects"
        f" ({names}): all those count as missed.",
        other_data(
            "Leaving those images out",
            evaluation,
            rows[0],
            lambda: replace(data, objects=data.objects.where(has_detections[data.objects.image])),
        ),
    )


def classes_without_detections(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    data, row = evaluation.data, first_where(rows, any_class="no")
    if row is None or not len(data.detections):
        return None
    objects, classes = data.objects, len(data.classes)
    has_objects = np.bincount(objects.label[~objects.crowd], minlength=classes) > 0
    has_objects &= scored_classes(data, row.protocol)
    is_absent = has_objects & (np.bincount(data.detections.label, minlength=classes) == 0)
    if not is_absent.any():
        return None
    absent = np.flatnonzero(is_absent)
    names = examples(data.classes[label] for label in absent[:4])
    return Draft(
        "class-without-detections",
        len(absent),
        f"No detections in {len(absent):,} of {counted(int(has_objects.sum()), 'class')} with objects"
        f" ({names}): each has an AP of 0. --only-classes scores the others alone.",
        other_data(
            "Leaving those classes out",
            evaluation,
            row,
            lambda: replace(data, objects=objects.where(~is_absent[objects.label])),
        ),
    )


def duplicate_detections(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """Copies arise when a run appends to an earlier run's files, or a sampler pads a last batch."""
    data = evaluation.data
    copies = _copies(data.detections)
    if not len(copies):
        return None
    images = np.unique(data.detections.image[copies])
    names = examples(data.images.names[image] for image in images[:4])
    originals = np.delete(np.arange(len(data.detections)), copies)
    return Draft(
        "duplicate-detections",
        len(copies),
        f"{counted(len(copies), 'detection')} listed again, with the same class, place and score,"
        f" on {counted(len(images), 'image')} ({names}): the copies are false positives.",
        other_data(
            "Dropping the copies",
            evaluation,
            rows[0],
            lambda: replace(data, detections=data.detections[originals]),
        ),
    )


def _copies(detections: Detections) -> Ints:
    """The rows that repeat an earlier one."""
    # Rows that are alike get the same key. One fast sort of it clears nearly all data.
    key = detections.score * np.pi
    key += detections.boxes.values[0]
    key *= np.e
    key += detections.image
    ordered = np.sort(key)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.arange(0)
    rows = np.flatnonzero(is_among(key, repeated))
    suspects = detections[rows]
    columns: list[Any] = [suspects.image, suspects.label, suspects.score, *suspects.boxes.values]
    if suspects.shapes is not None:
        written = [repr(record) for record in suspects.shapes.records(coded=True)]
        columns.append(np.array([hash(text) % (1 << 52) for text in written]))
    order = np.lexsort(columns)
    is_first = np.any([run_starts(column[order]) for column in columns], axis=0)
    return np.sort(rows[order[~is_first]])


def score_floor(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    count, floor = len(evaluation.data.detections), evaluation.facts.lowest_score
    if count < 20 or floor <= _HIGHEST_USUAL_FLOOR:
        return None
    row = first_where(rows, tail="drop")
    action = "Continuing the curves in a straight line"
    return Draft(
        "score-floor",
        count,
        f"No score of {count:,} is under {floor:.3g}, so the curves stop early."
        " Papers save down to 0.001.",
        other_rules(action, evaluation, row, tail="ramp") if row else None,
    )


def cap_reached(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    for row in rows:
        protocol = row.protocol
        if protocol.cap is None:
            continue
        table = evaluation.matches(protocol)
        if dropped := int(np.count_nonzero(table.detections.reason == Reason.OVER_CAP)):
            which = "first" if protocol.cap_per == "file" else "best"
            return Draft(
                "cap-reached",
                dropped,
                f"{row.name} keeps the {which} {cap_in_force(table, protocol)} for each"
                f" {_CAP_SCOPES[protocol.cap_per]}, which drops {counted(dropped, 'detection')}.",
                other_rules("Lifting the cap", evaluation, row, cap=None),
            )
    return None
