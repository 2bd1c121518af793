"""Match results without boxes, which can be made apart and put together in any order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets, rank_in_run, sort_best_first, sort_stably
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.evaluation import Evaluation, Sizes
from mapdiff.matching.select import cap_of
from mapdiff.matching.verdicts import Verdicts, concatenate
from mapdiff.metrics.metrics import size_batches
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Tally:
    """Of some images under one protocol. Rows count images from the first of them."""

    image: Ints
    label: Ints
    score: Floats
    position: Ints
    cap_rank: Ints  # among the detections that share its cap, if that may yet grow
    object_image: Ints
    object_label: Ints
    verdicts: dict[Sizes, Verdicts]


def tally_of(evaluation: Evaluation, protocol: Protocol, images: range) -> Tally:
    """A cap that depends on the whole data set is left for later: it only ever cuts off the worst."""
    grows = bool(protocol.cap and protocol.cap.grows)
    matching = replace(protocol, cap=None) if grows else protocol
    shard = evaluation.shard(matching, images)
    found, objects = shard.detections, shard.objects
    cap_rank = np.zeros(len(found) * grows, np.int32)
    if grows:
        pool, row = sort_best_first(
            found.image if protocol.cap_per == "image" else shard.data.group(found), found.score
        )
        cap_rank[row] = rank_in_run(pool)
    return Tally(
        (found.image - images.start).astype(np.int32),
        found.label.astype(np.int32),
        found.score.copy(),
        found.position.copy() if protocol.score_tie == "listed" else np.arange(0),
        cap_rank,
        objects.image - images.start,
        objects.label.copy(),
        {
            sizes: evaluation.shard_verdicts(matching, images, sizes)
            for sizes in size_batches(protocol)
        },
    )


class Replay(Evaluation):
    """A evaluation whose matching is already done. It serves the one protocol that did it."""

    def __init__(
        self, frame: Dataset, protocol: Protocol, tallies: Sequence[Tally], places: Sequence[Ints]
    ) -> None:
        """`frame` has the images and classes. `places` puts each tally's images among them, or at -1."""

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tally, name) for tally in tallies])

        def in_image_order(name: str) -> tuple[Ints, Ints]:
            image = np.concatenate(
                [own[getattr(t, name)] for t, own in zip(tallies, places, strict=True)]
            )
            image, rows = sort_stably(image + 1)
            return image[image > 0] - 1, rows[image > 0]

        image, object_rows = in_image_order("object_image")
        unset: Any = np.zeros(len(image), bool)
        objects = Objects(image, joined("object_label")[object_rows], no_boxes(image), *[unset] * 8)
        image, rows = in_image_order("image")
        if protocol.cap and protocol.cap.grows:
            kept = joined("cap_rank")[rows] < cap_of(protocol, objects)
            image, rows = image[kept], rows[kept]
        position = joined("position")[rows] if protocol.score_tie == "listed" else rows
        found = Detections(
            image,
            joined("label")[rows].astype(int),
            no_boxes(image),
            position,
            joined("score")[rows],
        )
        super().__init__(replace(frame, objects=objects, detections=found))
        self.image_ranges = [range(len(frame.images))]
        self.stored = {
            sizes: reordered(
                concatenate([tally.verdicts[sizes] for tally in tallies]), rows, object_rows
            )
            for sizes in size_batches(protocol)
        }

    def objects(self, protocol: Protocol) -> tuple[Objects, Ints]:
        return self.data.objects, np.arange(0)

    def detections(self, protocol: Protocol) -> Detections:
        return self.data.detections

    def shard_verdicts(self, protocol: Protocol, images: range, sizes: Sizes) -> Verdicts:
        return self.stored[sizes]


def no_boxes(rows: Ints) -> Boxes:
    return Boxes(np.broadcast_to(0.0, (4, len(rows))))


def reordered(verdicts: Verdicts, rows: Ints, object_rows: Ints) -> Verdicts:
    matched = verdicts.matched[rows]
    own = offsets(verdicts.matched * 1)[rows[matched]]
    columns = verdicts.hit[own], verdicts.excused[own], verdicts.rank[own]
    return Verdicts(verdicts.liable[rows], matched, *columns, verdicts.counted[object_rows])
