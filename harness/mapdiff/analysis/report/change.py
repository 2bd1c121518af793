"""What a second model fixed and broke."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mapdiff.analysis.bootstrap import Draws
from mapdiff.analysis.errors.same_place import same_place
from mapdiff.analysis.errors.scored import Scored, best_partners
from mapdiff.analysis.rank.changes import changed_objects
from mapdiff.analysis.report.estimates import Estimates, ModelDraws, estimates_of
from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Detections

_SAME_FALSE_POSITIVE_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Change:
    """Differences in the headline metric, second model less first, with paired intervals.

    Attributes:
        overall: Of one value.
        by_class: In the order of the second model's classes.
        by_slice: In the order of the report's slices.
        gained: The objects that only the second model finds at the report's score threshold.
        lost: Those that only the first finds.
    """

    overall: Estimates
    by_class: Estimates
    by_slice: Estimates
    gained: Ints
    lost: Ints

    def to_dict(self) -> dict[str, Any]:
        value, low, high = (float(column[0]) for column in self.overall)
        is_defined = not np.isnan(value)
        return {
            "difference": value if is_defined else None,
            "interval": None if np.isnan(low) else [low, high],
            "objects_gained": len(self.gained),
            "objects_lost": len(self.lost),
        }


def change_between(
    before: Scored, after: Scored, draws: list[ModelDraws], threshold: float
) -> Change:
    first, second = draws
    objects = changed_objects(before.evaluation, after.evaluation, after.named.protocol, threshold)
    by_class = [(first.by_class.get(name), second.by_class[name]) for name in after.classes]
    by_slice = [(first.by_slice[name], own) for name, own in second.by_slice.items()]
    return Change(
        overall=_differences([(first.overall, second.overall)]),
        by_class=_differences(by_class),
        by_slice=_differences(by_slice),
        gained=objects.gained,
        lost=objects.lost,
    )


def _differences(pairs: list[tuple[Draws | None, Draws | None]]) -> Estimates:
    differences = [after - before if before and after else None for before, after in pairs]
    return estimates_of(differences, least=-1)


def same_false_positives(own: Detections, others: Detections, classes: int) -> Ints:
    """For each of `own`, the most confident of `others` with its image, class and place, or NONE."""
    own_group, other_group = (rows.image * classes + rows.label for rows in (own, others))
    pairs = same_place(own.boxes, own_group, others.boxes, other_group, _SAME_FALSE_POSITIVE_IOU)
    score = others.score[pairs.object]
    return best_partners(pairs.detection, pairs.object, pairs.overlap, score, len(own)).row
