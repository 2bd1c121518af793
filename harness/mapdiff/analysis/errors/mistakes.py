"""The kind of each false positive and false negative, by TIDE's rules (Bolya et al., 2020)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapdiff.analysis.errors.kinds import Kind
from mapdiff.analysis.errors.scored import BACKGROUND_IOU, NONE, Partners, Scored, best_partners
from mapdiff.data.arrays import Flags, Ints
from mapdiff.matching.status import Status


@dataclass(frozen=True, eq=False)
class Mistakes:
    """Columns by detection, then by annotation.

    Attributes:
        scored: The matches that they describe.
        kind: A false positive's Kind, or NONE.
        target: The annotation that a detection matched, or else the one that gave it its kind.
        miss_kind: A false negative's Kind, or NONE.
        near_miss: The most confident detection that has only the wrong class, or only too little
            overlap, to find a false negative. Fixing it would find the object.
    """

    scored: Scored
    kind: Ints
    target: Partners
    miss_kind: Ints
    near_miss: Partners

    @cached_property
    def nearest(self) -> Partners:
        """By annotation: the detection that best shows what became of it.

        That is the one that found it; else its near miss; else the most confident one that overlaps
        it enough; else the one that overlaps it most.
        """
        scored, count = self.scored, len(self.miss_kind)
        pairs = scored.pairs[np.flatnonzero(self.miss_kind[scored.pairs.object] == Kind.MISSED)]
        nearest = best_partners(pairs.object, pairs.detection, pairs.overlap, pairs.overlap, count)
        least = scored.least_iou[scored.objects.label[pairs.object]]
        pairs = pairs[np.flatnonzero(pairs.overlap >= least)]
        score = scored.detections.score[pairs.detection]
        fitting = best_partners(pairs.object, pairs.detection, pairs.overlap, score, count)
        finder = scored.outcomes.detection
        found = Partners(finder, np.append(scored.outcomes.iou, 0)[finder])
        for better in (fitting, self.near_miss, found):
            nearest = _overlaid(nearest, better, better.row != NONE)
        return nearest


def mistakes_of(scored: Scored) -> Mistakes:
    outcomes = scored.outcomes
    # As in TIDE, an ignored detection can be a near miss, though it is no error itself.
    kind, target = _classify(scored, np.isin(outcomes.status, (Status.FP, Status.IGNORED)))
    is_fn = outcomes.annotation_status == Status.FN
    rows = np.flatnonzero((kind == Kind.WRONG_CLASS) | (kind == Kind.LOOSE_BOX))
    rows = rows[is_fn[target.row[rows]]]
    score = scored.detections.score[rows]
    near_miss = best_partners(target.row[rows], rows, target.iou[rows], score, len(is_fn))

    miss_kind = np.full(len(is_fn), NONE)
    miss_kind[outcomes.misses] = Kind.MISSED
    near_kind = np.append(kind, NONE)[near_miss.row]
    miss_kind[near_kind == Kind.WRONG_CLASS] = Kind.MISCLASSIFIED
    miss_kind[near_kind == Kind.LOOSE_BOX] = Kind.MISLOCATED

    is_fp = outcomes.status == Status.FP
    matched = Partners(outcomes.annotation, np.nan_to_num(outcomes.iou))
    target = _overlaid(matched, target, is_fp)
    return Mistakes(scored, np.where(is_fp, kind, NONE), target, miss_kind, near_miss)


def _overlaid(under: Partners, over: Partners, where: Flags) -> Partners:
    return Partners(np.where(where, over.row, under.row), np.where(where, over.iou, under.iou))


def _classify(scored: Scored, unmatched: Flags) -> tuple[Ints, Partners]:
    """The kind of each unmatched detection, and the object that decided it."""
    label, pairs = scored.detections.label, scored.pairs
    takes_part = unmatched[pairs.detection] & scored.is_counted[pairs.object]
    same_class = label[pairs.detection] == scored.objects.label[pairs.object]

    def most_overlapped(among: Flags) -> Partners:
        own = pairs[np.flatnonzero(takes_part & among)]
        return best_partners(own.detection, own.object, own.overlap, own.overlap, len(label))

    own, other = most_overlapped(same_class), most_overlapped(~same_class)
    least = scored.least_iou[label]
    tests_in_order = {
        Kind.LOOSE_BOX: (own.iou >= BACKGROUND_IOU) & (own.iou < least),
        Kind.WRONG_CLASS: other.iou >= least,
        Kind.DUPLICATE: own.iou >= least,
        Kind.BOTH: other.iou > BACKGROUND_IOU,
        Kind.BACKGROUND: unmatched,
    }
    kind = np.select(list(tests_in_order.values()), list(tests_in_order), NONE)
    kind[~unmatched] = NONE
    target = _overlaid(own, other, (kind == Kind.WRONG_CLASS) | (kind == Kind.BOTH))
    target.row[kind == Kind.BACKGROUND] = NONE
    return kind, target
