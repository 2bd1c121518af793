"""A MatchTable at one threshold, as plain columns."""

from dataclasses import dataclass

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.matching.columns import AnnotationColumns, DetectionColumns, Matches
from mapdiff.matching.status import Reason, Status

# Detections with these reasons may still match. With any other they took no part.
_STILL_MATCHED = (Reason.NONE, Reason.NOT_EXHAUSTIVE, Reason.IMPOSSIBLE_AREA)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of each row of `data.detections` and of `data.objects`.

    Statuses are values of `Status` and reasons of `Reason`. Rows on images that the table leaves out
    are dropped as outside the subset.
    """

    status: Ints  # by detection: TP, FP, IGNORED or DROPPED
    reason: Ints  # by detection
    annotation: Ints  # by detection: the annotation that it was paired with, or -1
    iou: Floats  # by detection: with that annotation (for a crowd, its coverage), or NaN
    annotation_status: Ints  # by annotation: TP, FN, IGNORED or DROPPED
    annotation_reason: Ints  # by annotation
    detection: Ints  # by annotation: the true positive that found it, or -1
    misses: Ints  # the annotation of each false negative; one that pycocotools copies can repeat


def outcomes_at(
    detections: DetectionColumns,
    annotations: AnnotationColumns,
    matches: Matches,
    lane: int,
    subset_bit: int,
    detection_count: int,
    deleted: Ints,
) -> Outcomes:
    row = np.arange(len(detections)) if detections.row is None else detections.row
    status = np.full(detection_count, Status.DROPPED, np.uint8)
    reason = np.full(detection_count, Reason.OUTSIDE_SUBSET, np.uint8)
    is_fp = detections.fp_unless_matched & subset_bit != 0
    status[row[np.isin(detections.reason, _STILL_MATCHED)]] = Status.IGNORED
    status[row[is_fp]] = Status.FP
    has_reason = is_fp | (detections.reason != Reason.NONE)
    reason[row[has_reason]] = detections.reason[has_reason]

    counts = annotations.counted & subset_bit != 0
    why_not = np.where(
        annotations.reason == Reason.NONE, np.uint8(Reason.OUTSIDE_SUBSET), annotations.reason
    )
    annotation, iou = np.full(detection_count, -1), np.full(detection_count, np.nan)

    def paired_in(lanes: Ints) -> Matches:
        pairs = matches[np.flatnonzero(lanes & lane)]
        annotation[row[pairs.detection]] = annotations.row[pairs.annotation]
        iou[row[pairs.detection]] = pairs.iou
        return pairs

    tp, ignored = paired_in(matches.tp), paired_in(matches.ignored)
    status[row[tp.detection]], reason[row[tp.detection]] = Status.TP, Reason.NONE
    status[row[ignored.detection]] = Status.IGNORED
    # An annotation that counts can ignore a detection only by being a crowd as well.
    reason[row[ignored.detection]] = np.where(counts, Reason.CROWD, why_not)[ignored.annotation]
    if matches.wasted is not None:
        reason[row[paired_in(matches.wasted).detection]] = Reason.ID_ZERO

    annotation_status = np.full(len(deleted), Status.DROPPED, np.uint8)
    annotation_reason = np.where(deleted == Reason.NONE, np.uint8(Reason.OUTSIDE_SUBSET), deleted)
    annotation_status[annotations.row] = np.where(counts, Status.FN, Status.IGNORED)
    annotation_reason[annotations.row] = np.where(counts, Reason.NONE, why_not)
    annotation_status[annotations.row[tp.annotation]] = Status.TP
    detection = np.full(len(deleted), -1)
    detection[annotations.row[tp.annotation]] = row[tp.detection]
    is_missed = counts.copy()
    is_missed[tp.annotation] = False
    misses = annotations.row[is_missed]
    return Outcomes(
        status, reason, annotation, iou, annotation_status, annotation_reason, detection, misses
    )
