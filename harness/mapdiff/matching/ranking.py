"""The order of detections along the curves: by class, then by falling score."""

from dataclasses import dataclass

import numpy as np

from mapdiff.data.arrays import Floats, Ints, sort_best_first, sort_stably
from mapdiff.data.dataset import Dataset
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Ranking:
    row: Ints  # the detection at each place
    place: Ints  # of each detection
    class_start: Ints  # each class's first place, and the end of the last class


def rank_detections(
    data: Dataset,
    image: Ints,
    label: Ints,
    score: Floats,
    position: Ints | None,
    protocol: Protocol,
) -> Ranking:
    """The rows stand in order of image. `position` is needed only if ties go as listed."""
    ties = None
    if protocol.score_tie == "listed":
        ties = position
    elif protocol.ids == "used":
        ties = data.images.id_rank[image]
    if ties is None:
        label, row = sort_best_first(label, score)
    else:
        tie_order = sort_stably(ties)[1]
        label, order = sort_best_first(label[tie_order], score[tie_order])
        row = tie_order[order]
    place = np.empty(len(row), np.int32)
    place[row] = np.arange(len(row), dtype=np.int32)
    return Ranking(row, place, np.searchsorted(label, np.arange(len(data.classes) + 1)))
