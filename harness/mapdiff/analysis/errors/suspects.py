"""Labels that are probably missing, duplicated or of the wrong class, going by a model's detections.

A detection's evidence is not its score, whose scale differs from model to model, but its
*reliability*: the share of true positives among the detections with about that score.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.analysis.errors.same_place import same_place
from mapdiff.analysis.errors.scored import NONE, Scored, best_partners, scored_under
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.matching.status import Status
from mapdiff.protocols import Spec

if TYPE_CHECKING:
    import pandas as pd

MISSING, DUPLICATE, WRONG = "missing label", "duplicate label", "wrong label"

_LEAST_STRENGTH = 0.5
_SAME_OBJECT_IOU = 0.5  # of a detection with a label or with another detection
_DUPLICATE_IOU = 0.7
_DUPLICATE_IOU_ACROSS_CLASSES = 0.9
_REDRAWN_IOU = 0.85  # what two careful boxes around one object reach
_RELIABILITY_BINS = 10


class Suspect(NamedTuple):
    """One suspicion. Rows are those of the data set, or -1.

    Attributes:
        kind: "missing label", "duplicate label" or "wrong label".
        strength: Up to 1. It orders the list, and is not a probability.
        annotation: The label in question. A missing label has none.
        detection: The detection that speaks against the labels.
        original: The label that a duplicate repeats.
        iou: Of the label in question with the original, or else with the detection.
    """

    kind: str
    strength: float
    annotation: int
    detection: int
    original: int
    iou: float


@dataclass(frozen=True, eq=False, repr=False)
class Suspects(Shown):
    """The labels that look wrong. `to_pandas()` gives them with their images, classes and boxes.

    Attributes:
        data: The data set.
        ranked: The suspects, likeliest first.
    """

    data: Dataset
    ranked: list[Suspect]

    views = Views(document="error_tables.suspects_document", table="error_tables.suspects_table")

    def __len__(self) -> int:
        return len(self.ranked)

    def image_of(self, suspect: Suspect) -> int:
        """The image's place in the data set."""
        if suspect.annotation == NONE:
            return int(self.data.detections.image[suspect.detection])
        return int(self.data.objects.image[suspect.annotation])

    def to_dict(self) -> dict[str, Any]:
        """The rows of the table."""
        table = self.table()
        return {"suspects": [dict(zip(table.columns, row, strict=True)) for row in table.rows]}

    def _logged_values(self) -> object:
        return {"suspect_labels": len(self.table().rows)}

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each suspect."""
        return self.table().to_pandas().reset_index()


def suspect_labels(data: Dataset, protocol: Spec = "coco") -> Suspects:
    """List the labels that are probably missing, duplicated or of the wrong class.

    The model is the witness, so the list is only as good as the model.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: Whose matches to use, at its lowest IoU threshold.

    Returns:
        The suspects, likeliest first.

    Raises:
        InputError: The protocol is unknown, or has no meaning for this data.

    Example:
        >>> suspect_labels(load(*demo_files())).to_pandas().columns[:3].tolist()
        ['suspect', 'strength', 'image']
    """
    return suspects_of(scored_under(data, protocol))


def suspects_of(scored: Scored) -> Suspects:
    reliability = _reliability(scored)
    # By annotation: how firmly the model confirms it as it stands.
    support = np.append(reliability, 0)[scored.outcomes.detection]
    candidates = [
        *_duplicate_labels(scored, support),
        *_wrong_labels(scored, reliability, support),
        *_missing_labels(scored, reliability),
    ]
    ranked, listed = [], set()
    for suspect in sorted(candidates, key=lambda suspect: -suspect.strength):
        if suspect.annotation == NONE or suspect.annotation not in listed:
            ranked.append(suspect)
            listed.add(suspect.annotation)
    return Suspects(scored.data, ranked)


def _reliability(scored: Scored) -> Floats:
    """By detection. It is measured in bins of equally many true positives, and rises with the score."""
    curve, score = scored.pooled, scored.detections.score
    tp_places = np.flatnonzero(curve.hit)
    if not len(tp_places):
        return np.zeros(len(score))
    bins = np.array_split(tp_places, min(_RELIABILITY_BINS, len(tp_places)))
    last_scores = np.unique([curve.score[places[-1]] for places in bins])[::-1]
    ends = np.searchsorted(-curve.score, -last_scores, "right")
    starts = np.append(0, ends[:-1])
    precision = np.diff(np.searchsorted(tp_places, ends), prepend=0) / (ends - starts)
    middles = curve.score[(starts + ends - 1) // 2]
    rising = np.maximum.accumulate(precision[::-1])
    # Each bin is set a little under the next, so that a higher score always counts for more.
    rising *= np.linspace(0.95, 1, len(rising) + 1)[1:]
    reliability = np.interp(score, middles[::-1], rising)
    return np.where(score < last_scores[-1], 0.0, reliability)


def _missing_labels(scored: Scored, reliability: Floats) -> Iterator[Suspect]:
    """Reliable false positives that fit no label. The more one overlaps its class's, the weaker."""
    detections, pairs = scored.detections, scored.pairs
    same_class = detections.label[pairs.detection] == scored.objects.label[pairs.object]
    fits = pairs.overlap >= _SAME_OBJECT_IOU
    may_be_loose = same_class * (pairs.overlap / _SAME_OBJECT_IOU) ** 2
    doubt = np.zeros(len(detections))
    np.maximum.at(doubt, pairs.detection, np.where(fits, 1, may_be_loose))
    strength = reliability * (1 - doubt)
    rows = np.flatnonzero((scored.outcomes.status == Status.FP) & (strength >= _LEAST_STRENGTH))

    for removed in scored.data.removed_objects:  # a label of a class that is left out is a label
        labels, found = removed.where(~removed.crowd), detections[rows]
        fitting = same_place(found.boxes, found.image, labels.boxes, labels.image, _SAME_OBJECT_IOU)
        rows = np.delete(rows, fitting.detection)

    # Of several detections on one unlabelled object, only the most confident is listed.
    rows = rows[np.argsort(-detections.score[rows], kind="stable")]
    boxes, image = detections.boxes[rows], detections.image[rows]
    repeats = same_place(boxes, image, boxes, image, _SAME_OBJECT_IOU)
    rows = np.delete(rows, repeats.detection[repeats.detection > repeats.object])

    # The more of a class's reliable detections lack a label, the likelier the model is at fault.
    label, classes = detections.label, len(scored.classes)
    reliable = np.bincount(label[reliability >= _LEAST_STRENGTH], minlength=classes)
    habit = (np.bincount(label[rows], minlength=classes) - 1) / np.maximum(reliable, 1)
    for row in rows.tolist():
        yield Suspect(MISSING, float(strength[row] * (1 - habit[label[row]])), NONE, row, NONE, 0.0)


def _wrong_labels(scored: Scored, reliability: Floats, support: Floats) -> Iterator[Suspect]:
    """Labels that a false positive of another class fits, far more reliably than their own class."""
    detections, objects, pairs = scored.detections, scored.objects, scored.pairs
    same_class = detections.label[pairs.detection] == objects.label[pairs.object]
    fits = pairs.overlap >= _SAME_OBJECT_IOU
    is_candidate = scored.outcomes.status == Status.FP
    is_candidate[pairs.detection[fits & same_class]] = False  # it has a label of its own class
    pairs = pairs[np.flatnonzero(fits & is_candidate[pairs.detection])]
    # Each detection speaks against one label: the one that it fits best.
    fitted = best_partners(
        pairs.detection, pairs.object, pairs.overlap, pairs.overlap, len(detections)
    )
    rows = np.flatnonzero(fitted.row != NONE)
    strength = reliability[rows] * (1 - support[fitted.row[rows]])
    is_listed = (strength >= _LEAST_STRENGTH) & scored.is_counted[fitted.row[rows]]
    rows = rows[is_listed]
    strength = strength[is_listed] * (1 - _habit(scored, fitted.row[rows], rows) / 2)
    for row, value in zip(rows.tolist(), strength.tolist(), strict=True):
        yield Suspect(WRONG, value, int(fitted.row[row]), row, NONE, float(fitted.iou[row]))


def _habit(scored: Scored, annotations: Ints, detections: Ints) -> Floats:
    """For each pair, the share of its class's other labels that also draw the detection's class.

    Where that is high the model mixes the two classes up, and is the likelier one to be wrong.
    """
    true, predicted = scored.objects.label, scored.detections.label
    classes = len(scored.classes)
    pairs = scored.pairs[np.flatnonzero(scored.pairs.overlap >= _SAME_OBJECT_IOU)]
    label, drawn = np.divmod(
        np.unique(pairs.object * classes + predicted[pairs.detection]), classes
    )
    mix_ups, counts = np.unique(true[label] * classes + drawn, return_counts=True)
    own = counts[np.searchsorted(mix_ups, true[annotations] * classes + predicted[detections])]
    return (own - 1) / np.bincount(true, minlength=classes)[true[annotations]]


def _duplicate_labels(scored: Scored, support: Floats) -> Iterator[Suspect]:
    """Two labels in one place, where the model sees one object. The less confirmed is the duplicate."""
    objects, rows = scored.objects, np.flatnonzero(scored.is_counted)
    boxes, image = objects.boxes[rows], objects.image[rows]
    pairs = same_place(boxes, image, boxes, image, _DUPLICATE_IOU)
    copy, original, iou = rows[pairs.detection], rows[pairs.object], pairs.overlap
    found_at = scored.found_at
    is_tied = found_at[copy] == found_at[original]
    is_weaker = np.where(is_tied, copy > original, found_at[copy] < found_at[original])
    same_class = objects.label[copy] == objects.label[original]
    strength = (1 - support[copy]) * np.minimum(iou / _REDRAWN_IOU, 1)
    # Where the model sees no object at all, only boxes that all but coincide are suspect.
    strength *= np.where(np.isfinite(found_at[original]), 1, iou**2)
    is_listed = is_weaker & (same_class | (iou >= _DUPLICATE_IOU_ACROSS_CLASSES))
    for pair in np.flatnonzero(is_listed & (strength >= _LEAST_STRENGTH)).tolist():
        yield Suspect(
            DUPLICATE,
            float(strength[pair]),
            annotation=int(copy[pair]),
            detection=int(scored.outcomes.detection[original[pair]]),
            original=int(original[pair]),
            iou=float(iou[pair]),
        )
