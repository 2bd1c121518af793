"""The detections whose verdict differs between two protocols with the same thresholds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import Evaluation
from mapdiff.protocols.protocol import Protocol
from mapdiff.transitional import by_detection

VERDICTS = ("not counted", "hit", "false positive")


@dataclass(frozen=True, eq=False)
class Flips:
    data: Dataset
    thresholds: tuple[float, ...]
    row: Ints  # best score first
    lanes: Ints  # by flip: the thresholds at which the verdict differs, one bit each
    before: Ints  # by flip: into VERDICTS, at the lowest of those
    after: Ints

    def __len__(self) -> int:
        return len(self.row)

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """`index` is the detection's place in its source, from 0."""
        found = self.data.detections[self.row[:most]]
        return [
            {
                "index": int(found.position[flip]),
                "image": self.data.images.names[found.image[flip]],
                "class": self.data.classes[found.label[flip]],
                "score": float(found.score[flip]),
                "box": box,
                "from": VERDICTS[self.before[flip]],
                "to": VERDICTS[self.after[flip]],
                "iou": [t for bit, t in enumerate(self.thresholds) if self.lanes[flip] >> bit & 1],
            }
            for flip, box in enumerate(found.boxes.xywh().tolist())
        ]


def flips_between(evaluation: Evaluation, before: Protocol, after: Protocol) -> Flips:
    (hit, false), (new_hit, new_false) = (
        by_detection(evaluation, evaluation.facts.simplest(protocol))
        for protocol in (before, after)
    )
    differing = (hit ^ new_hit) | (false ^ new_false)
    row = np.flatnonzero(differing)
    row = row[np.argsort(-evaluation.data.detections.score[row], kind="stable")]
    lowest = differing[row] & -differing[row]

    def verdict(hits: Ints, falses: Ints) -> Ints:
        return (hits[row] & lowest != 0) + 2 * (falses[row] & lowest != 0)

    return Flips(
        evaluation.data,
        before.iou,
        row,
        differing[row],
        verdict(hit, false),
        verdict(new_hit, new_false),
    )
