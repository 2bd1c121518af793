"""One Dataset matched under pycocotools' `params`, which may hold any thresholds and area ranges."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.evaluation import Evaluation
from mapdiff.matching.classes import with_classes_of
from mapdiff.matching.lanes import ANY_PAIR
from mapdiff.matching.pairs import find_pairs
from mapdiff.matching.select import Queue, line_up
from mapdiff.matching.table import MatchTable
from mapdiff.protocols.presets import PYCOCOTOOLS
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import by_area
from mapdiff.protocols.values import Cap

GEOMETRIES: dict[str, Geometry] = {"bbox": "box", "segm": "mask", "keypoints": "keypoints"}

# Thresholds are taken to the last bit, impossible areas are those outside the given ranges, and
# shared ids have been looked up while reading.
_RULES = replace(PYCOCOTOOLS, grid="dec", degenerate="count", ids="zero", extras=())
_THRESHOLDS_PER_PASS, _RANGES_PER_PASS = 15, 4  # their product fits the matcher's lanes


class Thresholds(NamedTuple):
    """`params.iouThrs`, which may be in any order and repeat, as the protocols of some passes."""

    protocols: list[Protocol]
    place: Ints  # of each of `iouThrs`, among the protocols' thresholds end to end


class RangeTable(NamedTuple):
    """Where one area range was matched, at the thresholds of one pass."""

    table: MatchTable
    subset: int


def thresholds_of(values: Any, rules: Protocol = _RULES) -> Thresholds:
    given = np.ravel(np.asarray(values, np.float64))
    if not len(given) or np.isnan(given).any():
        raise InputError("usage", f"The IoU thresholds must be one or more numbers, not {values}.")
    # pycocotools lets an IoU a hair under 1 pass a threshold of 1.
    distinct, place = np.unique(np.clip(given, ANY_PAIR, 1 - 1e-10), return_inverse=True)
    starts = range(0, len(distinct), _THRESHOLDS_PER_PASS)
    passes = [distinct[start : start + _THRESHOLDS_PER_PASS].tolist() for start in starts]
    return Thresholds([replace(rules, iou=tuple(own)) for own in passes], place)


class Run:
    """The matches of `data` under a copy of `params` that nobody changes. They are made on demand.

    Attributes:
        data: The Dataset, with a single class if `params.useCats` is 0.
        cap: The most detections of each image and class that take part.
    """

    def __init__(self, data: Dataset, params: Any, detection_ids: Ints | None = None) -> None:
        if not params.useCats:
            merged = with_classes_of(data, Protocol(any_class="yes")).data
            data = replace(merged, classes=("all",), class_ids=(-1,))
        self.data, self.params, self.detection_ids = data, params, detection_ids
        self.cap = int(max(params.maxDets))
        ignore = "used" if data.geometry == "keypoints" else "unused"
        self._rules = replace(_RULES, cap=Cap(max(self.cap, 1)), ignore=ignore)
        self.thresholds = thresholds_of(params.iouThrs, self._rules)

    @property
    def finds_no_pairs(self) -> bool:
        """pycocotools measures OKS within each class, even when told to disregard classes."""
        return self.data.geometry == "keypoints" and not self.params.useCats

    @property
    def keys(self) -> tuple[list[Any], list[Any]]:
        """The ids of the Dataset's images, and those of its classes."""
        return self.params.imgIds, self.params.catIds if self.params.useCats else [-1]

    @cached_property
    def tables(self) -> list[list[RangeTable]]:
        """For each area range, a table for each pass over the thresholds."""
        evaluation = Evaluation(self.data)
        subsets = [by_area("", float(low), float(high)) for low, high in self.params.areaRng]
        tables: list[list[RangeTable]] = [[] for _ in subsets]
        for first in range(0, len(subsets), _RANGES_PER_PASS):
            together = tuple(subsets[first : first + _RANGES_PER_PASS])
            for protocol in self.thresholds.protocols:
                table = evaluation.matches_in(protocol, together)
                if self.finds_no_pairs:
                    table = replace(table, matches=table.matches[:0])
                for index in range(len(together)):
                    tables[first + index].append(RangeTable(table, index))
        return tables

    @cached_property
    def queue(self) -> Queue:
        """The detections within the cap, by image and class, best first."""
        queue = line_up(self.data, self.data.detections)
        kept = queue.rank < self.cap
        return Queue(queue.row[kept], queue.group[kept], queue.rank[kept])

    def ious(self) -> dict[tuple[Any, Any], Floats | list[float]]:
        """For each image and class id, detections by objects; or [] where either side has none."""
        image_ids, class_ids = self.keys
        keys = [(image, label) for image in image_ids for label in class_ids]  # in order of group
        ious: dict[tuple[Any, Any], Floats | list[float]] = {key: [] for key in keys}
        if self.finds_no_pairs:
            return ious
        objects = self.data.objects[np.argsort(self.data.group(self.data.objects), kind="stable")]
        pairs = find_pairs(self.data, objects, self.data.detections, self.queue, self._rules, 0)
        groups, first = np.unique(self.queue.group[pairs.detection], return_index=True)
        widths = np.bincount(self.data.group(objects))[groups]
        for group, width, values in zip(
            groups.tolist(), widths.tolist(), np.split(pairs.overlap, first[1:]), strict=False
        ):
            ious[keys[group]] = values.reshape(width, -1).T
        return ious
