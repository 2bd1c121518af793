"""The stages of matching in order. Protocols that agree on a stage's conventions share its work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mapdiff.data.dataset import Dataset, Detections
from mapdiff.matching.annotations import Annotations, Deletions, prepare_annotations
from mapdiff.matching.classes import Classed, with_classes_of
from mapdiff.matching.columns import AnnotationColumns, DetectionColumns, Matches
from mapdiff.matching.detections import prepare_detections
from mapdiff.matching.lanes import Lanes, lanes_of
from mapdiff.matching.match import MatchedShard, match_shard
from mapdiff.matching.memory import Remembering, remembered
from mapdiff.matching.pairs import Pairs, find_pairs
from mapdiff.matching.ranking import Ranking, rank_detections
from mapdiff.matching.select import Queue, Selection, line_up, select
from mapdiff.matching.shard import Shard, split_images
from mapdiff.matching.table import MatchTable, Source, shifted
from mapdiff.parallel import run_all
from mapdiff.protocols.protocol import Protocol, seen_by
from mapdiff.protocols.stages import Stage
from mapdiff.protocols.subsets import EVERYTHING, Subset

_TABLES_KEPT = 8


class Pipeline(Remembering):
    """Matches one data set, under any number of protocols."""

    def __init__(self, data: Dataset, workers: int) -> None:
        super().__init__()
        self.data = data
        self.image_ranges = split_images(data, workers)
        self.workers = workers if len(data.detections) >= 1 << 15 else 1

    def table(self, protocol: Protocol, subsets: tuple[Subset, ...]) -> MatchTable:
        """Before the cuts in `cuts.py`. The table starts with these subsets, and may have more."""
        tables = self.outputs("table", Stage.MATCHING, protocol, _TABLES_KEPT)
        for known, table in list(tables.items()):
            if known[: len(subsets)] == subsets:
                return table
        tables[subsets] = self._match(seen_by(Stage.MATCHING, protocol), subsets)
        return tables[subsets]

    @remembered(Stage.CLASSES)
    def _classed(self, protocol: Protocol) -> Classed:
        return with_classes_of(self.data, protocol)

    @remembered(Stage.ANNOTATIONS, keep=8)
    def _annotations(self, protocol: Protocol, alone: Subset) -> tuple[Annotations, Deletions]:
        return prepare_annotations(self._classed(protocol).data, protocol, alone)

    @remembered(Stage.DETECTIONS)
    def _detections(self, protocol: Protocol) -> Detections:
        return prepare_detections(self._classed(protocol).data.detections, protocol)

    def _shard(self, protocol: Protocol, alone: Subset, images: range) -> Shard:
        annotations, detections = self._annotations(protocol, alone)[0], self._detections(protocol)
        return Shard(
            self._classed(protocol).data,
            annotations[annotations.objects.span(images)],
            detections[detections.span(images)],
        )

    @remembered(Stage.DETECTIONS)
    def _queue(self, protocol: Protocol, images: range) -> Queue:
        detections = self._detections(protocol)
        return line_up(self.data, detections[detections.span(images)])

    @remembered(Stage.SELECTION)
    def _selection(self, protocol: Protocol, alone: Subset, images: range) -> Selection:
        shard, queue = self._shard(protocol, alone, images), self._queue(protocol, images)
        return select(shard, queue, protocol, alone, self._annotations(protocol, alone)[1].images)

    @remembered(Stage.OVERLAP, keep=8)
    def _pairs(self, protocol: Protocol, alone: Subset, images: range, least: float) -> Pairs:
        shard = self._shard(protocol, alone, images)
        queue = self._selection(protocol, alone, images).queue
        objects = shard.annotations.objects
        return find_pairs(shard.data, objects, shard.detections, queue, protocol, least)

    @remembered(Stage.RANKING)
    def _ranking(self, protocol: Protocol) -> Ranking:
        rows = self._detections(protocol)
        return rank_detections(
            self.data, rows.image, rows.label, rows.score, rows.position, protocol
        )

    def _match_shard(
        self, protocol: Protocol, alone: Subset, images: range, lanes: Lanes
    ) -> MatchedShard:
        shard = self._shard(protocol, alone, images)
        pairs = self._pairs(protocol, alone, images, lanes.least)
        matched = match_shard(
            shard, self._selection(protocol, alone, images), pairs, protocol, lanes
        )
        first_detection = self._detections(protocol).span(images).start
        first_annotation = self._annotations(protocol, alone)[0].objects.span(images).start
        return replace(matched, matches=shifted(matched.matches, first_detection, first_annotation))

    def _match(self, protocol: Protocol, subsets: tuple[Subset, ...]) -> MatchTable:
        alone = subsets[0] if subsets[0].is_matched_alone else EVERYTHING
        classed, detections = self._classed(protocol), self._detections(protocol)
        annotations, deletions = self._annotations(protocol, alone)
        lanes = lanes_of(self.data, protocol, subsets)

        tasks: list[Callable[[], Any]] = [partial(self._ranking, protocol)]
        tasks += [
            partial(self._match_shard, protocol, alone, images, lanes)
            for images in self.image_ranges
        ]
        ranking, *shards = run_all(tasks, self.workers)

        row, deleted = annotations.row, deletions.reason
        if classed.annotation_row is not None:
            row, deleted = classed.annotation_row[row], deleted[np.argsort(classed.annotation_row)]
        needs_positions = protocol.score_tie == "listed" or protocol.cap_per == "dataset"
        return MatchTable(
            classed.data,
            protocol,
            subsets,
            DetectionColumns(
                detections.image,
                detections.label,
                detections.score,
                reason=np.concatenate([shard.reason for shard in shards]),
                fp_unless_matched=np.concatenate([shard.fp_unless_matched for shard in shards]),
                position=detections.position if needs_positions else None,
                row=classed.detection_row,
            ),
            AnnotationColumns(
                annotations.objects.image,
                annotations.objects.label,
                annotations.reason,
                counted=np.concatenate([shard.counted for shard in shards]),
                row=row,
            ),
            Matches.joined([shard.matches for shard in shards]),
            Source(annotations, detections, deleted),
            known_ranking=ranking,
        )
