"""Which object each detection took, and which objects of any class it overlaps. For error analysis."""

from dataclasses import dataclass, replace

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.dataset import Objects
from mapdiff.evaluation import ANY_SIZE, Evaluation
from mapdiff.matching.claims import list_claims
from mapdiff.matching.lanes import lanes_of
from mapdiff.matching.matcher import grant
from mapdiff.matching.pairs import Pairs
from mapdiff.parallel import run_all
from mapdiff.protocols.protocol import MEASURES, Protocol


def at_lowest_threshold(protocol: Protocol) -> Protocol:
    return replace(protocol, iou=protocol.iou[:1], extras=())


@dataclass(frozen=True, eq=False)
class Matches:
    """At a protocol's lowest threshold. All but `objects` are by detection."""

    objects: Objects  # those that count
    taken: Ints  # row in `objects`, or -1
    false: Flags
    kept: Flags  # a hit, a false positive or excused: not cut by a cap or a floor
    score: Floats

    @property
    def found(self) -> Flags:
        """By object."""
        return np.bincount(self.taken + 1, minlength=len(self.objects) + 1)[1:] > 0


def matches_of(evaluation: Evaluation, protocol: Protocol) -> Matches:
    protocol = at_lowest_threshold(protocol)
    verdicts, counted = evaluation.verdicts(protocol, ANY_SIZE)
    hit, false = verdicts.by_detection(1)
    objects, found = evaluation.objects(protocol)[0], evaluation.detections(protocol)
    taken, kept = np.full(len(found), -1), np.zeros(len(found), bool)
    counted_row, lanes = np.cumsum(counted != 0) - 1, lanes_of(evaluation.data, protocol, ANY_SIZE)
    for images in evaluation.image_ranges:
        shard, queue = evaluation.shard(protocol, images), evaluation.selection(protocol, images)
        pairs, row = (
            evaluation.pairs(protocol, images, lanes.least),
            queue.row + found.span(images).start,
        )
        claims = list_claims(pairs, shard.objects, found.score[row] > 0, protocol, lanes)
        claims = claims.take(np.flatnonzero(grant(claims.detection, claims.target, claims.lanes)))
        taken[row[claims.detection]] = counted_row[claims.object + objects.span(images).start]
        kept[row] = True
    kept &= found.score >= (-np.inf if protocol.min_score is None else protocol.min_score)
    return Matches(
        objects.where(counted != 0), np.where(hit, taken, -1), false != 0, kept, found.score
    )


def blind_to_class(
    evaluation: Evaluation, protocol: Protocol, objects: Objects, rows: Ints
) -> tuple[Evaluation, Protocol]:
    """These objects and detections as one class, and the protocol's way of measuring overlap."""
    found = evaluation.detections(protocol)[rows]
    data = replace(
        evaluation.data,
        classes=("",),
        objects=replace(objects, label=np.zeros(len(objects), int)),
        detections=replace(found, label=np.zeros(len(found), int)),
    )
    measure = {name: getattr(protocol, name) for name in MEASURES}
    return Evaluation(data), Protocol(crowd="ordinary", **measure)


def all_pairs(evaluation: Evaluation, protocol: Protocol, least: float) -> Pairs:
    """As rows of the data set, for a protocol that removes nothing."""

    def of(images: range) -> tuple[Ints, Ints, Floats]:
        pairs, data = evaluation.pairs(protocol, images, least), evaluation.data
        row = (
            evaluation.selection(protocol, images).row[pairs.detection]
            + data.detections.span(images).start
        )
        return row, pairs.object + data.objects.span(images).start, pairs.overlap

    evaluation.shard(protocol, range(0))
    parts = run_all(
        [lambda images=images: of(images) for images in evaluation.image_ranges], evaluation.workers
    )  # type: ignore[misc]
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))
