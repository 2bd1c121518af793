"""Findings about valid input that bends the number, the weightiest first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import run_starts
from mapdiff.data.messages import Finding, counted, examples, in_points
from mapdiff.doctor.quirks import quirks_of
from mapdiff.evaluation import Evaluation
from mapdiff.matching.cuts import cap_in_force
from mapdiff.matching.status import Reason
from mapdiff.protocols import Named
from mapdiff.protocols.protocol import Protocol
from mapdiff.transitional import by_detection, headline, headline_value

USUAL_FLOOR = 0.05  # detectors are evaluated at floors up to this
SCORES_SAMPLED = 20_000


@dataclass(frozen=True)
class Note:
    code: str
    count: int
    message: str
    otherwise: str = ""  # what else could be done, which the next field tries
    change: Callable[[], float | None] | None = None  # in the headline metric


def notes_on(evaluation: Evaluation, rows: list[Named], sized: bool = False) -> list[Finding]:
    """With `sized`, each also says what it is worth, which takes another evaluation."""
    findings = []
    for note in [
        *coverage(evaluation, rows),
        *special_objects(evaluation, rows),
        *odd_boxes(evaluation, rows),
    ]:
        delta = note.change() if sized and note.change else None
        size = "" if delta is None else f" {note.otherwise} moves it by {in_points(delta)} points."
        size = size.replace(" it by", f" {headline(rows[0].protocol)} by")
        findings.append(Finding(note.code, note.message + size, note.count, delta))
    return [*quirks_of(evaluation, rows), *findings]


def difference(after: float | None, before: float | None) -> float | None:
    return None if after is None or before is None else after - before


def switching(
    evaluation: Evaluation, protocol: Protocol, **conventions: Any
) -> Callable[[], float | None]:
    other = replace(protocol, **conventions)
    return lambda: difference(
        headline_value(evaluation, other), headline_value(evaluation, protocol)
    )


def coverage(evaluation: Evaluation, rows: list[Named]) -> Iterator[Note]:
    """Detections that are missing, or cut off."""
    data, first = evaluation.data, rows[0].protocol
    objects, found = data.objects, data.detections
    if not len(objects):
        yield Note("no-objects", 0, "The ground truth has no objects, so AP is undefined.")
    if not len(found):
        yield Note("no-detections", 0, "There are no detections, so every AP is 0.")
        return

    has_detections = np.diff(np.searchsorted(found.image, np.arange(len(data.images) + 1))) > 0
    labelled = np.flatnonzero(np.bincount(objects.image))
    if len(bare := labelled[~has_detections[labelled]]) > len(labelled) / 20:
        covered = replace(data, objects=objects.where(has_detections[objects.image]))
        yield Note(
            "images-without-detections",
            len(bare),
            f"No detections on {len(bare):,} of {counted(len(labelled), 'image')} with objects"
            f" ({examples(data.images.names[image] for image in bare[:4])}): all those count as missed.",
            "Leaving those images out",
            lambda: difference(
                headline_value(Evaluation(covered), first), headline_value(evaluation, first)
            ),
        )
    if (floor := evaluation.facts.lowest_score) > USUAL_FLOOR * 1.5 and len(found) >= 20:
        yield Note(
            "score-floor",
            len(found),
            f"No score of {len(found):,} is under {floor:.3g}, so the curves stop early. Papers save down to 0.001.",
            "Continuing the curves in a straight line",
            switching(evaluation, replace(first, tail="drop"), tail="ramp"),
        )
    for row in rows:
        if over := over_the_cap(evaluation, row.protocol):
            scope = "image" + " and class" * (row.protocol.cap_per == "class")
            cap = cap_in_force(evaluation.matches(row.protocol), row.protocol)
            message = f"{row.name} keeps the best {cap} for each {scope}, which drops {counted(over, 'detection')}."
            yield Note(
                "cap-reached",
                over,
                message,
                "Lifting the cap",
                switching(evaluation, row.protocol, cap=None),
            )
            break
    scores = found.score[:: len(found) // SCORES_SAMPLED + 1]
    if (distinct := int(run_starts(np.sort(scores)).sum())) <= min(128, len(scores) / 3):
        yield Note(
            "score-ties",
            len(found),
            f"{len(found):,} detections share {counted(distinct, 'score')}, so AP depends on the order of ties.",
            "Going from the worst order to the best",
            lambda: tie_range(evaluation, first),
        )


def over_the_cap(evaluation: Evaluation, protocol: Protocol) -> int:
    if protocol.cap is None:
        return 0
    return int(np.count_nonzero(evaluation.matches(protocol).detections.reason == Reason.OVER_CAP))


def tie_range(evaluation: Evaluation, protocol: Protocol) -> float | None:
    """Among equal scores, the detections that are hits at the most thresholds go last, or first."""
    found = evaluation.data.detections
    hit = by_detection(evaluation, protocol)[0]
    level, nudge = np.unique(found.score, return_inverse=True)[1] + 1, np.log2(hit + 1) / 200
    datasets = (
        replace(evaluation.data, detections=replace(found, score=level + n))
        for n in (nudge, -nudge)
    )
    return difference(
        *(headline_value(Evaluation(data), replace(protocol, min_score=None)) for data in datasets)
    )


def special_objects(evaluation: Evaluation, rows: list[Named]) -> Iterator[Note]:
    data, facts, first = evaluation.data, evaluation.facts, rows[0].protocol
    for row in [row for row in rows if row.protocol.difficult == "none" and facts.difficult][:1]:
        removed = headline_value(evaluation, replace(row.protocol, difficult="removed"))
        value = "none" if removed is None else f"{removed:.4f}"
        yield Note(
            "difficult",
            facts.difficult,
            f"{row.name} counts {counted(facts.difficult, 'difficult object')} like any other."
            f" With {row.name},difficult=removed its {headline(row.protocol)} is {value}.",
            "That",
            switching(evaluation, row.protocol, difficult="removed"),
        )
    flagged = int((data.objects.ignore & ~data.objects.crowd).sum())
    for row in [row for row in rows if row.protocol.ignore == "unused" and flagged][:1]:
        message = f"{row.name} counts {counted(flagged, 'object')} flagged ignore like any other."
        yield Note(
            "ignore-flag",
            flagged,
            message,
            "ignore=used",
            switching(evaluation, row.protocol, ignore="used"),
        )
    if facts.crowds:
        message = f"{counted(facts.crowds, 'crowd region')}: COCO excuses detections there, and YOLO and VOC do not."
        yield Note(
            "crowd",
            facts.crowds,
            message,
            "Not excusing them",
            switching(evaluation, replace(first, crowd="ignore"), crowd="none"),
        )
    present, detected = (
        np.bincount(r.label, minlength=len(data.classes)) > 0
        for r in (data.objects, data.detections)
    )
    if len(data.objects) and len(empty := np.flatnonzero(detected & ~present)):
        names = examples(data.classes[label] for label in empty[:4])
        share = len(empty) / (len(empty) + present.sum())
        skipping = replace(first, empty_classes="skip")
        yield Note(
            "class-without-truth",
            len(empty),
            f"Detections but no objects in {counted(len(empty), 'class')} ({names}): most evaluators leave those out.",
            "Counting them as 0",
            lambda: -float(share) * (headline_value(evaluation, skipping) or 0),
        )


def odd_boxes(evaluation: Evaluation, rows: list[Named]) -> Iterator[Note]:
    data, facts, first = evaluation.data, evaluation.facts, rows[0].protocol
    if facts.duplicates:
        message = f"{counted(facts.duplicates, 'label')} with the class and box of another: Ultralytics merges those."
        yield Note(
            "duplicate-labels",
            facts.duplicates,
            message,
            "Merging",
            switching(evaluation, replace(first, duplicates="keep"), duplicates="merge"),
        )
    if data.detections.boxes.sides.min(initial=0) < 0:
        count = int((data.detections.boxes.sides < 0).any(axis=0).sum())
        message = f"{counted(count, 'detection')} of negative size: they overlap nothing and are false positives."
        yield Note(
            "negative-size",
            count,
            message,
            "Dropping them",
            switching(evaluation, first, degenerate="drop-detections"),
        )
    if data.geometry != "box":
        return
    outside = [facts.outside(boxes, by=2) for boxes in (data.objects, data.detections)]
    if any(outside):
        parts = [
            counted(n, noun) for n, noun in zip(outside, ("object", "detection"), strict=True) if n
        ]
        message = f"Reaching outside their image: {' and '.join(parts)}. Older YOLO validators clip those."
        yield Note(
            "box-outside-image",
            sum(outside),
            message,
            "Clipping",
            switching(evaluation, replace(first, clip="no"), clip="yes"),
        )
    for row in [row for row in rows if row.protocol.clip == "yes"][:1]:
        if unsized := int(np.isinf(data.images.size).any(axis=0).sum()):
            message = (
                f"{row.name} clips boxes, but the size of {counted(unsized, 'image')} is unknown."
            )
            yield Note(
                "image-size-unknown", unsized, f"{message} Give --image-sizes to clip those too."
            )
