"""The stages in order, each remembered under the conventions that it depends on.

A stage is shown only those conventions. So protocols that agree on them share its work, and a stage
cannot come to depend on another convention unnoticed.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.matching.inert import Facts
from mapdiff.matching.lanes import lanes_of
from mapdiff.matching.pairs import Pairs, find_pairs
from mapdiff.matching.prepare import prepare_detections, prepare_objects
from mapdiff.matching.ranking import RankedVerdicts, Ranking, in_ranked_order, rank_detections
from mapdiff.matching.select import Queue, cap_of, line_up, select
from mapdiff.matching.shard import Shard, split_images
from mapdiff.matching.verdicts import Verdicts, concatenate, judge
from mapdiff.metrics.curves import Curves, build_curves
from mapdiff.parallel import available_workers, run_all
from mapdiff.protocols.protocol import MEASURES, Protocol

DETECTIONS = ("rounding",)
RANKING = (*DETECTIONS, "score_tie", "ids")
OBJECTS = ("crowd", "difficult", "ids", "degenerate", "duplicates")
SELECTION = (*DETECTIONS, *OBJECTS, "judged", "cap", "cap_per")
PAIRS = (*SELECTION, *MEASURES)
VERDICTS = (*PAIRS, "iou", "class_iou", "grid", "passes", "match", "iou_tie", "ignore")
RANKED = (*VERDICTS, *RANKING)
CURVES = (*RANKED, "min_score")

Rest = ParamSpec("Rest")
Value = TypeVar("Value")
Stage = Callable[Concatenate["Evaluation", Protocol, Rest], Value]
Sizes = tuple[str, ...]
ANY_SIZE = ("",)


def stage(conventions: tuple[str, ...]) -> Callable[[Stage[Rest, Value]], Stage[Rest, Value]]:
    def decorate(compute: Any) -> Any:
        @wraps(compute)
        def remembered(evaluation: "Evaluation", protocol: Protocol, *rest: Hashable) -> Any:
            values = {name: getattr(protocol, name) for name in conventions}
            key = (compute.__name__, *values.values(), *rest)
            if key not in evaluation.memory:
                evaluation.memory[key] = compute(evaluation, Protocol(**values), *rest)
            return evaluation.memory[key]

        return remembered

    return decorate


class Evaluation:
    """Takes one data set to its curves, under any number of protocols."""

    def __init__(self, data: Dataset, workers: int | None = None) -> None:
        workers = workers or available_workers()
        self.data = data
        self.image_ranges = split_images(data, workers)
        self.workers = workers if len(data.detections) >= 1 << 15 else 1
        self.memory: dict[tuple[Hashable, ...], Any] = {}

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.data)

    def forget_curves(self) -> None:
        """For a walk through many protocols: curves are large, and quick to build again."""
        for key in [key for key in self.memory if key[0] in ("verdicts", "curves")]:
            del self.memory[key]

    @stage(OBJECTS)
    def objects(self, protocol: Protocol) -> tuple[Objects, Ints]:
        return prepare_objects(self.data, protocol)

    @stage(DETECTIONS)
    def detections(self, protocol: Protocol) -> Detections:
        return prepare_detections(self.data, protocol)

    def shard(self, protocol: Protocol, images: range) -> Shard:
        objects, detections = self.objects(protocol)[0], self.detections(protocol)
        return Shard(self.data, objects[objects.span(images)], detections[detections.span(images)])

    @stage(DETECTIONS)
    def queue(self, protocol: Protocol, images: range) -> Queue:
        detections = self.detections(protocol)
        return line_up(self.data, detections[detections.span(images)])

    @stage(SELECTION)
    def selection(self, protocol: Protocol, images: range) -> Queue:
        objects, dropped_images = self.objects(protocol)
        shard, queue = self.shard(protocol, images), self.queue(protocol, images)
        return select(shard, queue, protocol, cap_of(protocol, objects), dropped_images)

    @stage(PAIRS)
    def pairs(self, protocol: Protocol, images: range, least: float) -> Pairs:
        shard, queue = self.shard(protocol, images), self.selection(protocol, images)
        return find_pairs(shard, queue, protocol, least)

    def shard_verdicts(self, protocol: Protocol, images: range, sizes: Sizes) -> Verdicts:
        shard, queue = self.shard(protocol, images), self.selection(protocol, images)
        lanes = lanes_of(self.data, protocol, sizes)
        pairs = self.pairs(protocol, images, lanes.least)
        return judge(shard, queue, pairs, protocol, lanes)

    @stage(RANKING)
    def ranking(self, protocol: Protocol) -> Ranking:
        return rank_detections(self.data, self.detections(protocol), protocol)

    @stage(RANKED)
    def ranked(self, protocol: Protocol, sizes: Sizes) -> tuple[RankedVerdicts, Ints]:
        self.shard(protocol, range(0))  # prepares the data once, before the threads need it
        tasks: list[Callable[[], Any]] = [partial(self.ranking, protocol)]
        tasks += [partial(self.shard_verdicts, protocol, span, sizes) for span in self.image_ranges]
        ranking, *parts = run_all(tasks, self.workers)
        verdicts = concatenate(parts)
        return in_ranked_order(verdicts, ranking), verdicts.counted

    @stage(CURVES)
    def verdicts(self, protocol: Protocol, sizes: Sizes) -> tuple[RankedVerdicts, Ints]:
        """Each detection's verdicts, and the size ranges in which each object counts."""
        verdicts, counted = self.ranked(protocol, sizes)
        return verdicts if protocol.min_score is None else verdicts.above(
            protocol.min_score
        ), counted

    @stage(CURVES)
    def curves(self, protocol: Protocol, sizes: Sizes, size: int) -> Curves:
        """The curves of `sizes[size]`. The size ranges in `sizes` are matched together."""
        verdicts, counted = self.verdicts(protocol, sizes)
        label = self.objects(protocol)[0].label[(counted & (1 << size)) != 0]
        objects = np.bincount(label, minlength=len(self.data.classes))
        return build_curves(verdicts, objects, size, len(protocol.iou))
