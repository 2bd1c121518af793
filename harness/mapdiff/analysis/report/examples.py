"""Single mistakes worth looking at, and what to say about each."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.errors.kinds import WORDS, Kind
from mapdiff.analysis.errors.mistakes import Mistakes
from mapdiff.analysis.errors.scored import NONE, highest_first
from mapdiff.analysis.report.model import ModelReport
from mapdiff.data.arrays import Ints
from mapdiff.matching.status import Status

_MOST_OF_EACH = 10


class Relation(IntEnum):
    """What the detection nearest to an object has to do with it."""

    FINDS = 0
    OTHER_CLASS = 1
    LOOSE = 2
    LOOSE_AND_OTHER_CLASS = 3
    TOOK_ANOTHER = 4
    NOT_COUNTED = 5
    UNMATCHED = 6


# Each follows "A 0.96 person detection".
RELATIONS = {
    Relation.FINDS: "finds it",
    Relation.OTHER_CLASS: "fits it, but has another class",
    Relation.LOOSE: "overlaps it too little",
    Relation.LOOSE_AND_OTHER_CLASS: "overlaps it too little, and has another class",
    Relation.TOOK_ANOTHER: "fits it, but went to another label in the same place",
    Relation.NOT_COUNTED: "fits it, but is one that this evaluator does not count",
    Relation.UNMATCHED: "fits it, but this evaluator's matching rule does not pair them",
}


class Example(NamedTuple):
    """A detection with the annotation that it concerns, or the other way round."""

    is_detection: bool
    row: int
    partner: int  # or NONE
    remark: str


def relations_to_nearest(mistakes: Mistakes) -> Ints:
    """By annotation: the Relation of `mistakes.nearest` to it, or NONE."""
    scored, nearest = mistakes.scored, mistakes.nearest
    rows = np.flatnonzero(nearest.row != NONE)
    detection, label = nearest.row[rows], scored.objects.label[rows]
    fits = nearest.iou[rows] >= scored.least_iou[scored.detections.label[detection]]
    same_class = scored.detections.label[detection] == label
    status = scored.outcomes.status[detection]
    tests_in_order = {
        Relation.FINDS: scored.outcomes.detection[rows] == detection,
        Relation.LOOSE: ~fits & same_class,
        Relation.LOOSE_AND_OTHER_CLASS: ~fits,
        Relation.OTHER_CLASS: ~same_class,
        Relation.TOOK_ANOTHER: status == Status.TP,
        Relation.UNMATCHED: status == Status.FP,
    }
    relation = np.full(len(nearest.row), NONE)
    relation[rows] = np.select(
        list(tests_in_order.values()), list(tests_in_order), Relation.NOT_COUNTED
    )
    return relation


def worst_examples(model: ModelReport) -> dict[str, list[Example]]:
    """The most confident false positives, the largest misses and the most confident disputes."""
    scored, mistakes, disputes = model.scored, model.mistakes, model.disputes
    score, target, words = scored.detections.score, mistakes.target.row, WORDS[model.data.geometry]
    fps = highest_first(np.flatnonzero(mistakes.kind != NONE), score)
    misses = highest_first(np.flatnonzero(mistakes.miss_kind != NONE), scored.objects.area)
    disputed = highest_first(np.flatnonzero(disputes.sentence != NONE), score)
    relations = relations_to_nearest(mistakes)
    return {
        "false_positives": [
            Example(True, row, int(target[row]), words.name_of(Kind(mistakes.kind[row])))
            for row in fps[:_MOST_OF_EACH].tolist()
        ],
        "misses": [_miss(mistakes, row, relations) for row in misses[:_MOST_OF_EACH].tolist()],
        "disputed": [
            Example(True, row, int(target[row]), disputes.sentences[disputes.sentence[row]])
            for row in disputed[:_MOST_OF_EACH].tolist()
        ],
    }


def _miss(mistakes: Mistakes, row: int, relations: Ints) -> Example:
    scored, nearest = mistakes.scored, int(mistakes.nearest.row[row])
    if nearest == NONE:
        return Example(False, row, NONE, "No detection is on it.")
    score, label = scored.detections.score[nearest], scored.detections.label[nearest]
    relation = RELATIONS[Relation(relations[row])]
    remark = f"A {score:.3g} {scored.classes[label]} detection {relation}."
    return Example(False, row, nearest, remark)
