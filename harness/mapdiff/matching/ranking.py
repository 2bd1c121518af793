"""The order of detections along the curves: by class, then by falling score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import Floats, Ints, sort_best_first, sort_stably
from mapdiff.data.dataset import Dataset, Detections
from mapdiff.matching.verdicts import Verdicts
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Ranking:
    row: Ints  # the detection at each place
    class_start: Ints  # each class's first place, and the end of the last class
    score_by_row: Floats

    @cached_property
    def score(self) -> Floats:
        return self.score_by_row[self.row]


@dataclass(frozen=True, eq=False)
class RankedVerdicts:
    """Verdicts in the order of a ranking."""

    ranking: Ranking
    liable: Ints  # by place
    place: Ints  # of the matched detections, which the next three columns describe
    hit: Ints
    excused: Ints
    rank: Ints

    def above(self, min_score: float) -> "RankedVerdicts":
        """Detections choose in order of score, so dropping the worst changes no other's verdict."""
        ranking = self.ranking
        keep = ranking.score >= min_score
        kept, matched = np.flatnonzero(keep), np.flatnonzero(keep[self.place])
        class_start = np.searchsorted(kept, ranking.class_start)
        return RankedVerdicts(
            Ranking(ranking.row[kept], class_start, ranking.score_by_row),
            self.liable[kept],
            np.searchsorted(kept, self.place[matched]),
            self.hit[matched],
            self.excused[matched],
            self.rank[matched],
        )

    def by_detection(self, thresholds: int) -> tuple[Ints, Ints]:
        """For every row, the thresholds at which it is a hit and a false positive, one bit each."""
        every, row = (1 << thresholds) - 1, self.ranking.row
        hit, false = np.zeros((2, len(self.ranking.score_by_row)), np.int64)
        false[row] = (self.liable & 1).astype(np.int64) * every
        hit[row[self.place]] = self.hit & every
        false[row[self.place]] &= ~(self.hit | self.excused)
        return hit, false


def rank_detections(data: Dataset, detections: Detections, protocol: Protocol) -> Ranking:
    label, score = detections.label, detections.score
    if protocol.score_tie == "stable" and protocol.ids != "used":
        label, row = sort_best_first(label, score)
    else:
        listed = protocol.score_tie == "listed"
        _, ties = sort_stably(
            detections.position if listed else data.images.id_rank[detections.image]
        )
        label, order = sort_best_first(label[ties], score[ties])
        row = ties[order]
    return Ranking(row, np.searchsorted(label, np.arange(len(data.classes) + 1)), score)


def in_ranked_order(verdicts: Verdicts, ranking: Ranking) -> RankedVerdicts:
    place = np.flatnonzero(verdicts.matched[ranking.row])
    order = np.empty(len(place), np.int64)
    order[sort_stably(ranking.row[place])[1]] = np.arange(len(place))
    return RankedVerdicts(
        ranking,
        verdicts.liable[ranking.row],
        place,
        verdicts.hit[order],
        verdicts.excused[order],
        verdicts.rank[order],
    )
