"""A MatchTable from outcomes that were recorded earlier, as pycocotools' `evalImgs` hold them."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.matching.columns import AnnotationColumns, DetectionColumns, Matches
from mapdiff.matching.status import Reason
from mapdiff.matching.table import MatchTable
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import EVERYTHING


class RecordedDetections(NamedTuple):
    """In order of image. One that is neither a true nor a false positive is ignored."""

    image: Ints
    label: Ints
    score: Floats
    rank: Ints  # among those of its image and class, from 0
    tp: Flags  # the protocol's thresholds down, detections across
    fp: Flags


class RecordedAnnotations(NamedTuple):
    """In order of image."""

    image: Ints
    label: Ints
    counted: Flags


def table_of_records(
    data: Dataset,
    protocol: Protocol,
    detections: RecordedDetections,
    annotations: RecordedAnnotations,
) -> MatchTable:
    """A table of one subset, which gives curves. It lacks each match's annotation and IoU.

    `data` has the images and classes. Its own boxes are not used.
    """
    can_be_fp = np.logical_or.reduce(detections.fp)
    ignored = ~detections.tp & ~detections.fp & can_be_fp
    matched = np.flatnonzero((detections.tp | ignored).any(axis=0))
    lanes = 1 << np.arange(len(protocol.iou))
    why_not = np.where(annotations.counted, Reason.NONE, Reason.OUTSIDE_SUBSET).astype(np.uint8)
    return MatchTable(
        data,
        protocol,
        (EVERYTHING,),
        DetectionColumns(
            detections.image,
            detections.label,
            detections.score,
            reason=np.zeros(len(can_be_fp), np.uint8),
            fp_unless_matched=can_be_fp.astype(np.uint8),
        ),
        AnnotationColumns(
            annotations.image,
            annotations.label,
            why_not,
            counted=annotations.counted.astype(np.uint8),
            row=np.arange(len(why_not)),
        ),
        Matches(
            detection=matched,
            annotation=np.full(len(matched), -1),
            iou=np.full(len(matched), np.nan),
            rank=detections.rank[matched],
            tp=lanes @ detections.tp[:, matched],
            ignored=lanes @ ignored[:, matched],
        ),
    )
