"""Errors by kind, with the AP that each kind costs, as TIDE defines them (Bolya et al., 2020)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Flags, Floats, Ints, run_starts, sort_best_first
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.matching.lanes import thresholds_by_class
from mapdiff.metrics.backends import find_backend
from mapdiff.metrics.curves import Curve, Curves
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.protocol import Protocol
from mapdiff.transitional import (
    Matches,
    all_pairs,
    at_lowest_threshold,
    blind_to_class,
    by_threshold,
    headline,
    matches_of,
    mean_over_classes,
)

if TYPE_CHECKING:
    import pandas as pd


BACKGROUND_IOU = 0.1
KINDS = {
    "wrong class": "fits an object of another class",
    "loose box": "has an object's class, but too little overlap",
    "both": "has too little overlap, with an object of another class",
    "duplicate": "fits an object that a better detection took",
    "background": "is on no object",
    "missed": "an object that no detection, even a wrong one, points to",
}
WRONG_CLASS, LOOSE, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(KINDS))


@dataclass(frozen=True, eq=False, repr=False)
class Errors(Shown):
    protocol: str
    metric: str
    value: float | None
    counts: dict[str, int]
    costs: dict[str, float]  # what the metric would gain if that kind alone were mended
    curves: dict[str, Curves]  # with that kind mended
    matches: Matches
    kind: Ints  # by detection: its place in KINDS, or -1
    missed: Flags  # by object

    views = Views(
        document="error_tables.errors_document",
        table="error_tables.errors_table",
        plot="error_plots.plot_errors",
    )

    def to_dict(self) -> dict[str, Any]:
        kinds = [
            {"kind": name, "count": self.counts[name], "cost": self.costs[name]} for name in KINDS
        ]
        return {
            "protocol": self.protocol,
            "metric": self.metric,
            "value": self.value,
            "errors": kinds,
        }

    def to_pandas(self) -> "pd.DataFrame":
        return self.table().to_pandas()


def errors(data: Dataset, protocol: Spec = "coco") -> Errors:
    """Sort the false positives and misses at the protocol's lowest threshold into six kinds."""
    return errors_with(Evaluation(data), resolve(protocol, data.geometry))


def errors_with(evaluation: Evaluation, named: Named) -> Errors:
    protocol, data = at_lowest_threshold(named.protocol), evaluation.data
    matches = matches_of(evaluation, protocol)
    kind, meant = classify(evaluation, protocol, matches)
    # An object that was not found goes to the best detection that only just failed to find it.
    rows = np.flatnonzero(meant >= 0)
    rows = rows[~matches.found[meant[rows]]]
    obj, order = sort_best_first(meant[rows], matches.score[rows])
    heirs = rows[order[run_starts(obj)]]
    missed = ~matches.found
    missed[obj] = False

    def mended(which: int) -> Curves:
        hit, label = matches.taken >= 0, data.detections.label.copy()
        promoted = heirs[kind[heirs] == which]
        hit[promoted], label[promoted] = True, matches.objects.label[meant[promoted]]
        objects = matches.objects.label[~missed if which == MISSED else slice(None)]
        return curves_from(
            evaluation, protocol, label, hit, matches.false & (kind != which), objects
        )

    def value_of(curves: Curves) -> float | None:
        values = find_backend(protocol.backend)(curves, protocol.tail)
        return mean_over_classes(by_threshold(values, curves, protocol)[0])

    value, curves = value_of(mended(-2)), {name: mended(index) for index, name in enumerate(KINDS)}
    costs = {name: max((value_of(curves[name]) or 0) - (value or 0), 0.0) for name in KINDS}
    kind[~matches.false] = -1
    counts = dict(
        zip(
            KINDS,
            [*np.bincount(kind + 1, minlength=6)[1:6].tolist(), int(missed.sum())],
            strict=True,
        )
    )
    return Errors(
        named.name, headline(protocol), value, counts, costs, curves, matches, kind, missed
    )


def classify(evaluation: Evaluation, protocol: Protocol, matches: Matches) -> tuple[Ints, Ints]:
    """Each detection's kind, and for a wrong class or a loose box the object that it was meant for."""
    rows, labels = (
        np.flatnonzero(matches.kept & (matches.taken < 0)),
        evaluation.data.detections.label,
    )
    least = thresholds_by_class(evaluation.data, protocol)[labels[rows], 0]
    floor = min(BACKGROUND_IOU, least.min(initial=1))
    pairs = all_pairs(*blind_to_class(evaluation, protocol, matches.objects, rows), floor)
    same_class = labels[rows[pairs.detection]] == matches.objects.label[pairs.object]

    def best(among: Flags) -> tuple[Floats, Ints]:
        own = pairs[np.flatnonzero(among)]
        detection, order = sort_best_first(own.detection, own.overlap)
        first, iou, obj = run_starts(detection), np.zeros(len(rows)), np.full(len(rows), -1)
        iou[detection[first]], obj[detection[first]] = (
            own.overlap[order[first]],
            own.object[order[first]],
        )
        return iou, obj

    (own_iou, own), (other_iou, other) = best(same_class), best(~same_class)
    tests = {
        LOOSE: (own_iou >= BACKGROUND_IOU) & (own_iou < least),
        WRONG_CLASS: other_iou >= least,
        DUPLICATE: own_iou >= least,
        BOTH: other_iou > BACKGROUND_IOU,
    }
    kind, meant = np.full((2, len(labels)), -1)
    kind[rows] = np.select(list(tests.values()), list(tests), BACKGROUND)
    meant[rows] = np.select([tests[LOOSE], tests[WRONG_CLASS]], [own, other], -1)
    return kind, meant


def curves_from(
    evaluation: Evaluation, protocol: Protocol, label: Ints, hit: Flags, false: Flags, objects: Ints
) -> Curves:
    """From verdicts that did not come from matching. `objects` has the class of each."""
    score, curves = evaluation.matches(protocol).detections.score, []
    counts = np.bincount(objects, minlength=len(evaluation.data.classes))
    rows = np.flatnonzero(hit | false)
    label, order = sort_best_first(label[rows], score[rows])
    ends = np.searchsorted(label, np.arange(len(counts) + 1))
    for index, count in enumerate(counts.tolist()):
        own = rows[order[ends[index] : ends[index + 1]]]
        curves.append(Curve(score[own], hit[own], count))
    return Curves.of(curves)
