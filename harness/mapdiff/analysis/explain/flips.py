"""The detections whose verdict differs between two protocols with the same thresholds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.metric import Metric
from mapdiff.protocols.protocol import Protocol

VERDICTS = ("not counted", "true positive", "false positive")


@dataclass(frozen=True, eq=False)
class Flips:
    """The detections that two protocols judge differently, the most confident first."""

    data: Dataset
    thresholds: tuple[float, ...]
    row: Ints  # in `data.detections`
    lanes: Ints  # the thresholds at which the verdict differs, one bit each
    before: Ints  # an index into VERDICTS, at the lowest of those thresholds
    after: Ints

    def __len__(self) -> int:
        return len(self.row)

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """A dict for each of the first few, or all. `index` is its place in its file, from 0."""
        detections = self.data.detections[self.row[:most]]
        return [
            {
                "index": int(detections.position[flip]),
                "image": self.data.images.names[detections.image[flip]],
                "class": self.data.classes[detections.label[flip]],
                "score": float(detections.score[flip]),
                "box": box,
                "from": VERDICTS[self.before[flip]],
                "to": VERDICTS[self.after[flip]],
                "iou": [t for bit, t in enumerate(self.thresholds) if self.lanes[flip] >> bit & 1],
            }
            for flip, box in enumerate(self.data.in_user_units(detections.boxes).xywh().tolist())
        ]


class _Verdicts(NamedTuple):
    """For each detection, a bit for each threshold at which it is a TP, and at which an FP."""

    tp: Ints
    fp: Ints

    def at(self, rows: Ints, lane: Ints) -> Ints:
        return (self.tp[rows] & lane != 0) + 2 * (self.fp[rows] & lane != 0)


def flips_between(
    evaluation: Evaluation,
    before: Protocol,
    after: Protocol,
    metrics: tuple[Metric, Metric] | None = None,
) -> Flips:
    """Compare the verdicts that each side's metric, by default its headline, is measured on."""
    first, second = metrics or (headline_of(before), headline_of(after))
    old, new = _verdicts(evaluation, before, first), _verdicts(evaluation, after, second)
    differing = (old.tp ^ new.tp) | (old.fp ^ new.fp)
    row = np.flatnonzero(differing)
    row = row[np.argsort(-evaluation.data.detections.score[row], kind="stable")]
    lowest = differing[row] & -differing[row]
    return Flips(
        evaluation.data, before.iou, row, differing[row], old.at(row, lowest), new.at(row, lowest)
    )


def _verdicts(evaluation: Evaluation, protocol: Protocol, metric: Metric) -> _Verdicts:
    table = evaluation.matches(protocol, metric)
    subset, thresholds = table.subsets.index(metric.subset.matched_as), len(protocol.iou)
    wanted = sum(1 << protocol.iou.index(threshold) for threshold in metric.thresholds)
    row = table.detections.row
    if row is None:
        row = np.arange(len(table.detections))

    tp, ignored, fp = np.zeros((3, len(evaluation.data.detections)), np.int64)
    for bits, lanes in ((tp, table.matches.tp), (ignored, table.matches.ignored)):
        own = lanes.astype(np.int64) >> (subset * thresholds) & wanted
        np.bitwise_or.at(bits, row[table.matches.detection], own)
    fp[row[table.detections.fp_unless_matched & (1 << subset) != 0]] = wanted
    return _Verdicts(tp, fp & ~tp & ~ignored)
