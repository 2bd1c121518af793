"""The curves of a resampled data set, from one matching and a count for each image.

Images are matched apart, so a copy of an image has the verdicts of the original. The result is that of
scoring the copies from scratch, with each detection's copies ranked next to each other.
"""

from functools import partial

import numpy as np

from mapdiff.data.arrays import Ints, offsets
from mapdiff.evaluation import ANY_SIZE, Evaluation
from mapdiff.metrics.curves import Curve, Curves, full_curve
from mapdiff.protocols.protocol import Protocol


def running_total(values: Ints) -> Ints:
    """The sum of the first k values, for k from 0."""
    total: Ints = np.zeros(len(values) + 1, np.int32 if len(values) < 1 << 23 else np.int64)
    np.cumsum(values, out=total[1:])
    return total


class Resampler:
    def __init__(self, evaluation: Evaluation, protocol: Protocol) -> None:
        verdicts, counted = evaluation.verdicts(protocol, ANY_SIZE)
        self.verdicts, self.thresholds = verdicts, len(protocol.iou)
        self.objects = evaluation.objects(protocol)[0].where(counted != 0)
        self.classes = len(evaluation.data.classes)
        self.image = evaluation.data.detections.image[verdicts.ranking.row]  # by place
        liable, class_start = verdicts.liable != 0, verdicts.ranking.class_start
        self.liable_image = self.image[liable]
        liable_before = running_total(liable)

        # Each threshold's hits, and the liable detections that are no false positives there.
        lanes = 1 << np.arange(self.thresholds)[:, None]
        hit_lane, hit_row = np.nonzero(verdicts.hit & lanes)
        spared_lane, spared_row = np.nonzero(
            (verdicts.hit | verdicts.excused) * liable[verdicts.place] & lanes
        )
        self.group_rank = verdicts.rank[hit_row]
        hit, spared, stride = verdicts.place[hit_row], verdicts.place[spared_row], len(liable) + 1
        self.hit_image, self.spared_image = self.image[hit], self.image[spared]

        # Where each hit, and each curve's two ends, fall in those lists.
        spared_key, hit_key = spared_lane * stride + spared, hit_lane * stride + hit
        ends = np.arange(self.thresholds)[:, None] * stride + class_start
        self.at_hits = liable_before[hit].astype(int), np.searchsorted(spared_key, hit_key)
        self.at_ends = liable_before[ends % stride], np.searchsorted(spared_key, ends)
        self.first_hit = np.searchsorted(hit_key, ends)

    def curves(self, copies: Ints) -> Curves:
        """`copies` says how often each image was drawn."""
        copies = copies.astype(np.int32)
        liable = running_total(copies.take(self.liable_image))
        spared = running_total(copies.take(self.spared_image))
        false_at_ends = liable[self.at_ends[0]] - spared[self.at_ends[1]]
        hit_copies = copies.take(self.hit_image)
        hits = np.diff(running_total(hit_copies)[self.first_hit]).ravel().astype(int)

        source = np.repeat(np.arange(len(hit_copies)), hit_copies)
        rank = np.arange(1, len(source) + 1)
        rank += (liable.take(self.at_hits[0]) - spared.take(self.at_hits[1])).take(source)
        rank -= np.repeat(false_at_ends[:, :-1].ravel() + offsets(hits)[:-1], hits)
        objects = np.bincount(self.objects.label, copies[self.objects.image], self.classes).astype(
            int
        )
        return Curves(
            np.tile(objects, self.thresholds),
            hits + np.diff(false_at_ends).ravel(),
            hits,
            rank,
            self.group_rank.take(source),
            partial(self.in_full, objects, copies),
        )

    def in_full(self, objects: Ints, copies: Ints, index: int) -> Curve:
        curve = full_curve(self.verdicts, objects, 0, self.thresholds, index)
        count = copies[self.image[curve.place]]
        rows = np.repeat(np.arange(len(count)), count)
        return Curve(curve.score[rows], curve.hit[rows], curve.objects, curve.place[rows])
