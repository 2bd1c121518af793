"""A MatchTable at its lowest IoU threshold, with what the analyses of errors ask of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, run_starts, sort_best_first
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.evaluation import Evaluation, evaluation_of
from mapdiff.matching.detections import area_of, prepare_detections
from mapdiff.matching.lanes import thresholds_by_class
from mapdiff.matching.outcomes import Outcomes
from mapdiff.matching.overlaps import overlaps
from mapdiff.matching.pairs import Pairs
from mapdiff.matching.status import Status
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.curves import Curve, Curves, pool
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.protocol import Protocol

NONE = -1  # in a column of rows or kinds
BACKGROUND_IOU = 0.1  # TIDE's: a detection that overlaps less is not on the object
ANY_CLASS = "(any class)"


class Partners(NamedTuple):
    """For each detection an annotation, or for each annotation a detection; or NONE and IoU 0."""

    row: Ints
    iou: Floats


def best_partners(own: Ints, other: Ints, iou: Floats, merit: Floats, count: int) -> Partners:
    """For each of `count` rows, the pair with the highest merit, and of equals the first."""
    ordered, order = sort_best_first(own, merit)
    best = order[run_starts(ordered)]
    partners = Partners(np.full(count, NONE), np.zeros(count))
    partners.row[own[best]], partners.iou[own[best]] = other[best], iou[best]
    return partners


def highest_first(rows: Ints, value: Floats) -> Ints:
    """The rows by falling `value[row]`. Equals keep their order."""
    return rows[sort_best_first(np.zeros_like(rows), value[rows])[1]]


@dataclass(frozen=True, eq=False)
class Scored:
    """One data set under one protocol. Rows are those of `data.detections` and `data.objects`."""

    evaluation: Evaluation
    named: Named

    @property
    def data(self) -> Dataset:
        return self.evaluation.data

    @cached_property
    def rules(self) -> Protocol:
        """The protocol, at its lowest threshold alone."""
        return replace(self.named.protocol, iou=self.named.protocol.iou[:1])

    @cached_property
    def table(self) -> MatchTable:
        return self.evaluation.matches(self.named.protocol)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.table.at()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Where classes are disregarded, every row has the first, which is renamed."""
        if self.rules.any_class == "yes" and self.data.classes:
            return (ANY_CLASS, *self.data.classes[1:])
        return self.data.classes

    @cached_property
    def detections(self) -> Detections:
        """With the scores and classes that the protocol sees."""
        detections = prepare_detections(self.data.detections, self.rules)
        return replace(detections, label=self._seen(detections.label))

    @cached_property
    def objects(self) -> Objects:
        """With the classes that the protocol sees."""
        return replace(self.data.objects, label=self._seen(self.data.objects.label))

    def _seen(self, label: Ints) -> Ints:
        return np.zeros_like(label) if self.rules.any_class == "yes" else label

    @property
    def images(self) -> Flags:
        """By image: whether it is scored."""
        everything = np.ones(len(self.data.images), bool)
        return everything if self.table.images is None else self.table.images

    @cached_property
    def is_ranked(self) -> Flags:
        """By detection: whether it is a true or a false positive."""
        return (self.outcomes.status == Status.TP) | (self.outcomes.status == Status.FP)

    @cached_property
    def is_counted(self) -> Flags:
        """By annotation: whether it is to be found."""
        return np.isin(self.outcomes.annotation_status, (Status.TP, Status.FN))

    @cached_property
    def copies(self) -> Ints:
        """By annotation: how often it counts. Under pycocotools, labels that share an id are copies."""
        found = self.outcomes.annotation[self.outcomes.status == Status.TP]
        return np.bincount(np.append(found, self.outcomes.misses), minlength=len(self.objects))

    @cached_property
    def found_at(self) -> Floats:
        """By annotation: the score of the detection that found it, or minus infinity."""
        return np.append(self.detections.score, -np.inf)[self.outcomes.detection]

    def misses_at(self, threshold: float) -> Ints:
        """The annotations that count, and that no detection with this score or more finds."""
        return np.flatnonzero(self.is_counted & (self.found_at < threshold))

    def fp_from(self, threshold: float) -> int:
        """The number of false positives with this score or more."""
        is_fp = self.outcomes.status == Status.FP
        return int(np.count_nonzero(is_fp & (self.detections.score >= threshold)))

    @cached_property
    def least_iou(self) -> Floats:
        """By class: the least IoU that passes."""
        return thresholds_by_class(self.data, self.rules)[:, 0]

    @cached_property
    def pairs(self) -> Pairs:
        """Every detection and annotation that touch, whatever their classes and statuses."""
        return self.pairs_from(min(BACKGROUND_IOU, self.least_iou.min(initial=1)))

    def pairs_from(self, least: float) -> Pairs:
        """The same, down to another IoU."""
        detections, annotations = np.arange(len(self.detections)), np.arange(len(self.objects))
        return overlaps(self.data, self.rules, detections, annotations, max(least, 1e-12))

    @cached_property
    def curves(self) -> Curves:
        """One curve for each class."""
        traced = self.evaluation.curves(self.named.protocol)
        each = [traced.in_full(label) for label in range(len(self.classes))]
        return Curves.of(each, traced.sample)

    @cached_property
    def pooled(self) -> Curve:
        """The detections of all classes on one curve."""
        return pool([self.curves.in_full(label) for label in range(len(self.classes))])

    def areas_of(self, rows: Ints) -> Floats:
        """The areas that decide these detections' sizes."""
        return area_of(self.detections[rows], self.rules)


def scored_under(data: Dataset, protocol: Spec) -> Scored:
    """From the arguments of a public function."""
    data = as_dataset(data)
    return Scored(evaluation_of(data), resolve(protocol, data))
