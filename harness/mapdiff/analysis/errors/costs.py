"""Errors by kind, with the AP that each kind costs, as TIDE defines them (Bolya et al., 2020)."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.errors.kinds import TIDE_KINDS, WORDS, Kind, Words
from mapdiff.analysis.errors.mistakes import Mistakes, mistakes_of
from mapdiff.analysis.errors.scored import Scored, scored_under
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Floats, Ints, offsets, sort_best_first
from mapdiff.data.dataset import Dataset
from mapdiff.matching.status import Status
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.curves import Curve, Curves
from mapdiff.protocols import Spec

if TYPE_CHECKING:
    import pandas as pd

# The false negatives that are found once a kind of false positive is fixed.
_FOUND_BY_FIXING = {Kind.WRONG_CLASS: Kind.MISCLASSIFIED, Kind.LOOSE_BOX: Kind.MISLOCATED}


@dataclass(frozen=True, eq=False, repr=False)
class Errors(Shown):
    """The six kinds of error. Each dict has the kinds' names as its keys.

    Attributes:
        protocol: The protocol's name.
        metric: The name of its AP at its lowest IoU threshold.
        value: That AP.
        counts: The number of errors of each kind.
        costs: What the AP would gain if that kind alone were fixed.
        class_costs: The same for each class, or NaN.
        curves: The classes' curves with that kind fixed.
        words: What the geometry's shapes are called.
    """

    protocol: str
    metric: str
    value: float | None
    counts: dict[str, int]
    costs: dict[str, float]
    class_costs: dict[str, Floats]
    curves: dict[str, Curves]
    words: Words

    views = Views(
        document="error_tables.errors_document",
        table="error_tables.errors_table",
        plot="error_plots.plot_errors",
    )

    def to_dict(self) -> dict[str, Any]:
        """The protocol, its AP, and each kind's count and cost."""
        kinds = [
            {"kind": name, "count": count, "cost": self.costs[name]}
            for name, count in self.counts.items()
        ]
        return {
            "protocol": self.protocol,
            "metric": self.metric,
            "value": self.value,
            "errors": kinds,
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each kind."""
        return self.table().to_pandas()


def errors(data: Dataset, protocol: Spec = "coco") -> Errors:
    """Sort the false positives and misses into TIDE's six kinds, and say what each kind costs.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: Whose matches to use, at its lowest IoU threshold.

    Returns:
        Each kind's count, and the AP that fixing it alone would gain.

    Raises:
        InputError: The protocol is unknown, or has no meaning for this data.

    Example:
        >>> list(errors(load(*demo_files())).costs)
        ['wrong class', 'loose box', 'both', 'duplicate', 'background', 'missed']
    """
    return errors_of(mistakes_of(scored_under(data, protocol)))


def errors_of(mistakes: Mistakes) -> Errors:
    scored = mistakes.scored
    metric = headline_of(replace(scored.rules, headline="ap"))
    ranked = _in_rank_order(scored)
    # KITTI's cuts belong to its own matches. So gains are taken from curves that lack them too.
    before = metric.measure(_curves_with_fixed(mistakes, ranked, None), scored.rules)
    curves = {kind.word: _curves_with_fixed(mistakes, ranked, kind) for kind in TIDE_KINDS}
    after = {name: metric.measure(fixed, scored.rules) for name, fixed in curves.items()}
    kinds = np.concatenate([mistakes.kind, mistakes.miss_kind[scored.outcomes.misses]])
    return Errors(
        protocol=scored.named.name,
        metric=metric.name,
        value=metric.measure(scored.curves, scored.rules).value,
        counts={kind.word: int(np.count_nonzero(kinds == kind)) for kind in TIDE_KINDS},
        costs={k: max((own.value or 0) - (before.value or 0), 0.0) for k, own in after.items()},
        class_costs={k: np.maximum(own.by_class - before.by_class, 0) for k, own in after.items()},
        curves=curves,
        words=WORDS[scored.data.geometry],
    )


def _in_rank_order(scored: Scored) -> Ints:
    """Every detection, class by class, in the order that the protocol gives it on the curve."""
    table = scored.table
    rows = table.detections.row
    return table.ranking.row if rows is None else rows[table.ranking.row]


def _curves_with_fixed(mistakes: Mistakes, ranked: Ints, kind: Kind | None) -> Curves:
    """Each class's curve once the errors of one kind are gone, or have become true positives."""
    scored = mistakes.scored
    label, score = scored.detections.label, scored.detections.score
    is_tp = scored.outcomes.status == Status.TP
    is_point = scored.is_ranked.copy()
    if kind is not None:
        is_point[mistakes.kind == kind] = False
    if kind in _FOUND_BY_FIXING:
        objects = np.flatnonzero(mistakes.miss_kind == _FOUND_BY_FIXING[kind])
        fixed = mistakes.near_miss.row[objects]
        is_tp[fixed] = is_point[fixed] = True
        label = label.copy()
        label[fixed] = scored.objects.label[objects]
    rows = ranked[is_point[ranked]]
    if kind is Kind.WRONG_CLASS:
        rows = rows[sort_best_first(label[rows], score[rows])[1]]

    classes, counts = len(scored.classes), scored.curves.objects
    if kind is Kind.MISSED:
        misses = scored.outcomes.misses
        gone = scored.objects.label[misses[mistakes.miss_kind[misses] == Kind.MISSED]]
        counts = np.maximum(counts - np.bincount(gone, minlength=classes), scored.curves.tp)
    spans = pairwise(offsets(np.bincount(label[rows], minlength=classes)).tolist())
    score, is_tp = score[rows], is_tp[rows]
    each = [
        Curve(score[start:stop], is_tp[start:stop], count)
        for (start, stop), count in zip(spans, counts.tolist(), strict=True)
    ]
    return Curves.of(each, scored.curves.sample)
