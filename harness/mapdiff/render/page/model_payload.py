"""One model's part of the page's data: its detections, and what became of each annotation."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mapdiff.analysis.errors import Kind
from mapdiff.analysis.errors.confusion_matrix import pair_across_classes
from mapdiff.analysis.errors.scored import NONE, Scored
from mapdiff.analysis.errors.suspects import DUPLICATE, MISSING, Suspect
from mapdiff.analysis.report.change import same_false_positives
from mapdiff.analysis.report.estimates import Estimates
from mapdiff.analysis.report.examples import relations_to_nearest
from mapdiff.data.arrays import Floats, Ints, rank_in_run, sort_stably
from mapdiff.data.dataset import Detections
from mapdiff.matching.status import Status
from mapdiff.protocols.protocol import Protocol
from mapdiff.render.colours import colour_of
from mapdiff.render.document import printable
from mapdiff.render.page.class_curves import ClassCurves
from mapdiff.render.page.encoding import Json, corners, floats, integers, shapes

if TYPE_CHECKING:
    from mapdiff.analysis.report import ModelReport

MOST_SUSPECTS = 500


@dataclass(frozen=True, eq=False)
class ModelRows:
    """How a model's rows, images and classes are numbered in the page."""

    model: "ModelReport"
    kept: Ints  # the detections in the page, in its order
    images: Ints  # by image of the model's data set: its place in the page
    labels: Ints  # by class, likewise
    classes: int  # in the page

    @cached_property
    def place(self) -> Ints:
        """By detection: its row in the page, or NONE. An extra last entry maps NONE to NONE."""
        place = np.full(len(self.model.data.detections) + 1, NONE)
        place[self.kept] = np.arange(len(self.kept))
        return place

    @cached_property
    def detections(self) -> Detections:
        """The kept detections' boxes, with the page's images and classes."""
        own, rows = self.model.scored.detections, self.kept
        image, label = self.images[own.image[rows]], self.labels[own.label[rows]]
        return Detections(image, label, own.boxes[rows], own.position[rows], own.score[rows])

    @property
    def used_classes(self) -> Ints:
        """The classes that have something to count."""
        curves = self.model.scored.curves
        return self.labels[(curves.objects > 0) | (curves.ranked > 0)]

    def by_class(self, values: Floats) -> Floats:
        """Rows by class of the model as rows by class of the page, with NaN for the others."""
        spread = np.full((self.classes, *values.shape[1:]), np.nan)
        spread[self.labels] = values
        return spread


def size_of(area: Floats, protocol: Protocol) -> Ints:
    """Each area's place in SIZES."""
    return np.searchsorted(np.square(protocol.sizes), area)


def estimates(values: Estimates, rows: ModelRows | None = None) -> Json:
    """With `rows`, the values are by class."""
    return {
        name: floats(rows.by_class(column) if rows else column, exact=True)
        for name, column in values._asdict().items()
    }


def model_payload(
    rows: ModelRows,
    other: ModelRows,
    curves: ClassCurves,
    image_rank: Ints,
    threshold: float,
    shape_bytes: int,
) -> Json:
    """`other` is the model that this one is compared with, or else itself."""
    model = rows.model
    labels = rows.labels.tolist()
    detections = _detections(rows)
    detections["twin"] = integers(_twins(rows, other))
    by_need = _by_need(rows, image_rank, threshold)
    detections["shapes"] = shapes(model.scored.detections, rows.kept[by_need], by_need, shape_bytes)
    best = {
        label: str(point.threshold)
        for label, name in zip(labels, model.classes, strict=True)
        if (point := model.operating.per_class.get(name)) and point.threshold is not None
    }
    errors = model.errors
    return {
        "name": printable(model.name),
        "detections": detections,
        "annotations": _annotations(rows),
        "disputes": list(map(printable, model.disputes.sentences)),
        "suspects": _suspects(rows),
        "byClass": estimates(model.by_class, rows),
        "bySlice": estimates(model.by_slice),
        "bestThresholds": best,
        "costs": [
            floats(np.append(errors.costs[kind], rows.by_class(by_class)))
            for kind, by_class in errors.class_costs.items()
        ],
        "byIou": [
            {
                "name": printable(name),
                "colour": colour_of(name),
                "values": floats(np.vstack([sweep.overall, rows.by_class(sweep.by_class)])),
            }
            for name, sweep in model.by_iou.items()
        ],
        "largestClass": labels[int(model.scored.curves.objects.argmax())] if labels else None,
        "panels": {labels[label]: paths._asdict() for label, paths in curves.by_label.items()},
    }


def _detections(rows: ModelRows) -> Json:
    model, kept = rows.model, rows.kept
    scored, mistakes = model.scored, model.mistakes
    status, target = scored.outcomes.status[kept], mistakes.target.row[kept]
    confused = pair_across_classes(scored, scored.is_ranked & (rows.place[:-1] != NONE))
    # A true positive has its object's size, so that each size's counts add up.
    area = scored.areas_of(kept)
    area[status == Status.TP] = scored.objects.area[target[status == Status.TP]]
    return {
        "image": integers(rows.detections.image),
        "label": integers(rows.detections.label),
        "score": floats(rows.detections.score, exact=True),
        "box": corners(rows.detections),
        "size": integers(size_of(area, scored.rules)),
        "status": integers(status),
        "kind": integers(mistakes.kind[kept]),
        "annotation": integers(target),
        "iou": _percentages(mistakes.target.iou[kept]),
        "confusedWith": integers(confused.row[kept]),
        "confusedIou": _percentages(confused.iou[kept]),
        "dispute": integers(model.disputes.sentence[kept]),
    }


def annotation_rows(scored: Scored) -> Ints:
    """The annotation in each of the page's rows: each once, then the copies that count again."""
    rows = np.arange(len(scored.objects))
    return np.append(rows, np.repeat(rows, np.maximum(scored.copies - 1, 0)))


def _finders(scored: Scored) -> Ints:
    """For each of `annotation_rows`: the true positive that found it, or NONE."""
    outcomes, count = scored.outcomes, len(scored.objects)
    copies = annotation_rows(scored)[count:]
    finders = np.append(outcomes.detection, np.full(len(copies), NONE))
    others = np.setdiff1d(np.flatnonzero(outcomes.status == Status.TP), outcomes.detection)
    annotation, order = sort_stably(outcomes.annotation[others])
    finders[count + np.searchsorted(copies, annotation) + rank_in_run(annotation)] = others[order]
    return finders


def _annotations(rows: ModelRows) -> Json:
    """`kind` is what an object is when no kept detection finds it, or NONE if it does not count."""
    mistakes = rows.model.mistakes
    own, finders = annotation_rows(mistakes.scored), _finders(mistakes.scored)
    return {
        "kind": integers(np.where(finders == NONE, mistakes.miss_kind[own], Kind.LOW_SCORE)),
        "detection": integers(rows.place[finders]),
        "nearest": integers(rows.place[mistakes.nearest.row[own]]),
        "relation": integers(relations_to_nearest(mistakes)[own]),
        "iou": _percentages(mistakes.nearest.iou[own]),
    }


def _percentages(iou: Floats) -> Json:
    """Rounded down, so that an IoU just under the threshold never looks as if it passed."""
    return integers(np.floor(100 * np.nan_to_num(iou).clip(0, 1) + 1e-9).astype(int))


def _twins(rows: ModelRows, other: ModelRows) -> Ints:
    """By detection in the page: the other model's most confident false positive in its place."""
    if other is rows:
        return np.arange(0)
    own_fp, other_fp = (
        np.flatnonzero(side.model.scored.outcomes.status[side.kept] == Status.FP)
        for side in (rows, other)
    )
    twin = np.full(len(rows.kept), NONE)
    same = same_false_positives(rows.detections[own_fp], other.detections[other_fp], rows.classes)
    twin[own_fp] = np.append(other_fp, NONE)[same]
    return twin


def _by_need(rows: ModelRows, image_rank: Ints, threshold: float) -> Ints:
    """The page's rows, first those that the first pictures show, and then the most confident."""
    is_shown = rows.detections.score >= threshold
    nearest = rows.place[rows.model.mistakes.nearest.row]
    is_shown[nearest[nearest != NONE]] = True
    rank = np.where(is_shown, image_rank[rows.detections.image], len(image_rank) + 1)
    return np.argsort(rank, kind="stable")


def _suspects(rows: ModelRows) -> list[Json]:
    listed = []
    for suspect in rows.model.suspects.ranked[:MOST_SUSPECTS]:
        detection = int(rows.place[suspect.detection])
        if detection != NONE or suspect.annotation != NONE:
            listed.append(
                {
                    "kind": suspect.kind,
                    "detection": detection,
                    "annotation": suspect.annotation,
                    "original": suspect.original,
                    "iou": int(100 * suspect.iou + 1e-9),
                    "remark": printable(_remark(rows.model, suspect)),
                }
            )
    return listed


def _remark(model: "ModelReport", suspect: Suspect) -> str:
    if suspect.kind == MISSING:
        return "The model is sure of an object here, and no label fits it."
    if suspect.kind == DUPLICATE:
        original = model.classes[model.scored.objects.label[suspect.original]]
        return f"Another label, of {original}, is in the same place."
    predicted = model.classes[model.scored.detections.label[suspect.detection]]
    return f"The model is sure that this is {predicted}."
