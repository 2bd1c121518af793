"""The MatchTable: what matching decided. Curves, errors, slices and resamples all read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints, offsets, ranges, sort_stably
from mapdiff.data.dataset import Dataset, Detections
from mapdiff.matching.annotations import Annotations
from mapdiff.matching.columns import AnnotationColumns, DetectionColumns, Matches
from mapdiff.matching.outcomes import Outcomes, outcomes_at
from mapdiff.matching.ranking import Ranking, rank_detections
from mapdiff.matching.status import Reason
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import Subset


class Source(NamedTuple):
    """What was matched, as the protocol saw it."""

    annotations: Annotations
    detections: Detections
    deleted: Ints  # by annotation of the data set: why it took no part, or Reason.NONE


class TableRows(NamedTuple):
    """A table's rows without any boxes, small enough to keep or send. `merge` joins them again."""

    detections: DetectionColumns
    annotations: AnnotationColumns
    matches: Matches


@dataclass(frozen=True, eq=False)
class MatchTable:
    """The matches of one data set under one protocol, at each threshold and in each of some subsets.

    `at` gives plain columns for one threshold. The columns here hold all at once, a bit for each.
    """

    data: Dataset  # for its images and classes
    protocol: Protocol  # as far as matching reads it
    subsets: tuple[Subset, ...]
    detections: DetectionColumns
    annotations: AnnotationColumns
    matches: Matches
    source: Source | None = None  # None once shards are merged
    images: Flags | None = None  # by image: whether it is in the table, if some are not
    known_ranking: Ranking | None = None
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # for what is derived from it

    def at(self, threshold: int = 0, subset: int = 0) -> Outcomes:
        """What became of each detection and annotation, by row of the data set.

        Args:
            threshold: The place of one of the protocol's thresholds, from the lowest.
            subset: The place of one of the table's subsets.
        """
        sizes = len(self.detections), len(self.annotations)
        deleted = np.zeros(sizes[1], np.uint8) if self.source is None else self.source.deleted
        count = sizes[0] if self.source is None else len(self.source.detections)
        lane = self.lane(threshold, subset)
        return outcomes_at(
            self.detections, self.annotations, self.matches, lane, 1 << subset, count, deleted
        )

    def lane(self, threshold: int, subset: int = 0) -> int:
        """The bit that stands for a threshold and a subset in the columns of `matches`."""
        return 1 << (subset * len(self.protocol.iou) + threshold)

    @cached_property
    def ranking(self) -> Ranking:
        rows = self.detections
        return self.known_ranking or rank_detections(
            self.data, rows.image, rows.label, rows.score, rows.position, self.protocol
        )

    def of_images(self, keep: Flags) -> "MatchTable":
        """The table of some images, marked by a flag for each. Nothing is matched again."""
        rows = _rows_on(self.detections.image, keep)
        detections = self.detections[rows]
        if detections.row is None:
            detections = replace(detections, row=rows)
        annotation_rows = _rows_on(self.annotations.image, keep)
        matches = self.matches[np.flatnonzero(keep[self._match_image])]
        matches = replace(
            matches,
            detection=np.searchsorted(rows, matches.detection),
            annotation=np.searchsorted(annotation_rows, matches.annotation),
        )
        return replace(
            self,
            detections=detections,
            annotations=self.annotations[annotation_rows],
            matches=matches,
            images=keep if self.images is None else keep & self.images,
            known_ranking=None,
        )

    @cached_property
    def _match_image(self) -> Ints:
        return self.detections.image[self.matches.detection]

    def without(self, dropped: Flags, reason: Reason) -> "MatchTable":
        """The table without the worst detections of some images and classes.

        Detections choose in order of score, so dropping the worst changes no other's match.
        """
        if not dropped.any():
            return self
        rows = self.detections
        detections = replace(
            rows,
            reason=np.where(dropped, np.uint8(reason), rows.reason),
            fp_unless_matched=rows.fp_unless_matched * ~dropped,
        )
        matches = self.matches[np.flatnonzero(~dropped[self.matches.detection])]
        return replace(self, detections=detections, matches=matches, known_ranking=self.ranking)

    def rows(self) -> TableRows:
        """The rows alone, in copies of small types that keep no boxes alive."""
        rows = self.detections
        detections = replace(
            rows,
            image=rows.image.astype(np.int32),
            label=rows.label.astype(np.int32),
            score=rows.score.copy(),
            row=None,
        )
        return TableRows(detections, self.annotations, self.matches)


def _rows_on(image: Ints, keep: Flags) -> Ints:
    """The rows of the kept images. Since they stand in order of image, no other is looked at."""
    kept = np.flatnonzero(keep)
    start = np.searchsorted(image, kept)
    return ranges(start, np.searchsorted(image, kept, "right") - start)


def merge(
    data: Dataset,
    protocol: Protocol,
    subsets: tuple[Subset, ...],
    parts: Sequence[TableRows],
    places: Sequence[Ints],
) -> MatchTable:
    """One table from shards that were matched apart, in any order.

    Args:
        data: The images and classes of the whole. Its own boxes are not used.
        protocol: The one that the shards were matched under.
        subsets: Those that they were matched in.
        parts: The shards' rows.
        places: For each shard, where each of its images stands in `data`, or -1 to leave it out.
    """
    first_detection = offsets(np.array([len(part.detections) for part in parts]))
    first_annotation = offsets(np.array([len(part.annotations) for part in parts]))
    placed = [
        TableRows(
            replace(part.detections, image=place[part.detections.image]),
            replace(part.annotations, image=place[part.annotations.image]),
            shifted(part.matches, first_detection[index], first_annotation[index]),
        )
        for index, (part, place) in enumerate(zip(parts, places, strict=True))
    ]
    detections = DetectionColumns.joined([part.detections for part in placed])
    annotations = AnnotationColumns.joined([part.annotations for part in placed])
    matches = Matches.joined([part.matches for part in placed])

    detection_rows, new_detection = _in_image_order(detections.image)
    annotation_rows, new_annotation = _in_image_order(annotations.image)
    matches = replace(
        matches,
        detection=new_detection[matches.detection],
        annotation=new_annotation[matches.annotation],
    )
    return MatchTable(
        data,
        protocol,
        subsets,
        detections[detection_rows],
        replace(annotations[annotation_rows], row=np.arange(len(annotation_rows))),
        matches[np.flatnonzero(matches.detection >= 0)],
    )


def shifted(matches: Matches, first_detection: int, first_annotation: int) -> Matches:
    """A shard's matches, given where its rows start among all."""
    return replace(
        matches,
        detection=matches.detection + first_detection,
        annotation=matches.annotation + first_annotation,
    )


def _in_image_order(image: Ints) -> tuple[Ints, Ints]:
    """The rows whose image is not -1, in order of image; and each old row's new place, or -1."""
    ordered, rows = sort_stably(image + 1)
    rows = rows[ordered > 0]
    new_place = np.full(len(image), -1)
    new_place[rows] = np.arange(len(rows))
    return rows, new_place
