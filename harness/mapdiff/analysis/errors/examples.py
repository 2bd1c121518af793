"""Single boxes worth looking at: the worst mistakes, and those that evaluators judge differently."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.errors.errors import KINDS, Errors
from mapdiff.analysis.explain.flips import VERDICTS, flips_between
from mapdiff.data.arrays import Floats, Ints, sort_best_first
from mapdiff.data.dataset import BoxRows, Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Named
from mapdiff.transitional import at_lowest_threshold

MOST = 10


class Example(NamedTuple):
    image: int
    label: int
    box: tuple[float, ...]  # corners
    score: float | None  # None for an object
    remark: str


def example(rows: BoxRows, row: int, score: Floats | None, remark: str) -> Example:
    box = tuple(rows.boxes[row : row + 1].xyxy()[0].tolist())
    return Example(
        int(rows.image[row]),
        int(rows.label[row]),
        box,
        None if score is None else float(score[row]),
        remark,
    )


def highest(rows: Ints, value: Floats) -> list[int]:
    return rows[sort_best_first(0 * rows, value[rows])[1][:MOST]].tolist()


def worst_false_positives(data: Dataset, errors: Errors) -> list[Example]:
    """The most confident."""
    found, names = data.detections, list(KINDS)
    rows = highest(np.flatnonzero(errors.kind >= 0), found.score)
    return [example(found, row, found.score, names[errors.kind[row]]) for row in rows]


def worst_misses(errors: Errors) -> list[Example]:
    """The largest."""
    objects = errors.matches.objects
    rows = highest(np.flatnonzero(~errors.matches.found), objects.area)
    remarks = {True: "nothing points to it", False: "only a loose or mislabelled box points to it"}
    return [example(objects, row, None, remarks[bool(errors.missed[row])]) for row in rows]


def disputed(evaluation: Evaluation, rows: list[Named]) -> tuple[list[Example], int]:
    """The most confident detections that the first protocol and another judge differently, and their number."""
    first, found = at_lowest_threshold(rows[0].protocol), evaluation.data.detections
    remarks: dict[int, str] = {}
    everything: list[Ints] = [np.arange(0)]
    for named in rows[1:]:
        flips = flips_between(evaluation, first, replace(named.protocol, iou=first.iou))
        everything.append(flips.row)
        for row, before, after in zip(
            flips.row[:MOST].tolist(), flips.before, flips.after, strict=False
        ):
            remarks.setdefault(
                row,
                f"{VERDICTS[before]} under {rows[0].name}, {VERDICTS[after]} under {named.name}",
            )
    shown = highest(np.array(list(remarks), int), found.score)
    return [example(found, row, found.score, remarks[row]) for row in shown], len(
        np.unique(np.concatenate(everything))
    )
