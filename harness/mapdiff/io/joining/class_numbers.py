"""Deciding what the detections' class numbers mean, where no option says."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.io.annotations import Annotations, Key, plain
from mapdiff.io.evidence import MOST_PER_IMAGE, confident_sample
from mapdiff.io.joining.numberings import VOC_NAMES, has_ids, indices, key_of, names_of, numbered
from mapdiff.io.names import CLASS_SPELLINGS, find_names


class Numbers(NamedTuple):
    """The detections' class numbers, and all that is known of the classes that they may mean."""

    labels: Annotations
    detections: Annotations
    numbers: list[Key]  # for each of the detections' classes
    used: Flags  # whether it has detections
    order: Ints  # the labels' classes as the model counts them
    order_is_stated: bool  # by --class-names

    @property
    def present(self) -> list[Key]:
        return [number for number, used in zip(self.numbers, self.used, strict=True) if used]

    def class_of(self, numbering: str) -> Ints:
        return numbered(numbering, self.numbers, self.labels.classes, self.order)

    def valid(self, *numberings: str) -> list[str]:
        """Those that give every number a class. Of several that give the same classes, the first."""
        distinct: dict[bytes, str] = {}
        for numbering in numberings:
            class_of = self.class_of(numbering)[self.used]
            if (class_of >= 0).all():
                distinct.setdefault(class_of.tobytes(), numbering)
        return list(distinct.values())


def numberings_of(numbers: Numbers, data: Dataset) -> tuple[list[str], bool]:
    """The numberings that the facts leave, the likeliest first, and whether that one is settled."""
    labels, detections = numbers.labels, numbers.detections
    if numbers.order_is_stated or is_yolo(labels):
        if detections.class_numbers == "coco":
            candidates = _as_yolo_tools_write(numbers, data)
        elif numbers.order_is_stated or _defines_positions(detections):
            candidates = ["from0"]
        else:
            candidates = _among_yolo_classes(numbers)
    elif _defines_positions(detections) and labels.lists_classes and any(names_of(labels.classes)):
        candidates = ["from0"]
    elif has_ids(labels.classes) or not labels.classes:
        candidates = _among_ids(numbers)
    else:
        return _among_names(numbers)
    return candidates, len(candidates) == 1


def is_yolo(labels: Annotations) -> bool:
    """Whether the labels' own numbers are places in their list of classes."""
    is_list = labels.lists_classes or not any(names_of(labels.classes))
    return labels.class_numbers == "positions" and is_list and not has_ids(labels.classes)


def _defines_positions(detections: Annotations) -> bool:
    return detections.class_numbers == "positions" and not _is_plain_text(detections)


def _is_plain_text(detections: Annotations) -> bool:
    """Rows of a class, a score and a box, which no specification explains."""
    return detections.score_column is not None and not detections.saved_by_yolo


def _as_yolo_tools_write(numbers: Numbers, data: Dataset) -> list[str]:
    """COCO results count from 1, from 0 or by COCO's ids, by release. Decisive evidence may pick."""
    count, is_closed = len(numbers.order), numbers.order_is_stated or numbers.labels.lists_classes
    ways = ["from1", "from0"]
    if count == 80 or (count < 80 and not is_closed):
        ways.append("coco91")

    def is_in_range(way: str) -> bool:
        return all(i >= 0 and (i < count or not is_closed) for i in indices(way, numbers.present))

    in_range = [way for way in ways if is_in_range(way)]
    if not in_range and numbers.valid("names"):
        return ["names"]
    # Below COCO's first gap its ids are the same as counting from 1.
    if indices("coco91", numbers.present) == indices("from1", numbers.present):
        in_range = [way for way in in_range if way != "coco91"]
    if len(in_range) == 1:
        return in_range

    for depth in (1, MOST_PER_IMAGE):  # a weak model's evidence lies further down its list
        sample = confident_sample(data, depth)
        votes = {way: sample.agreeing(numbers.class_of(way)) for way in in_range or ways}
        ranked = sorted(votes, key=lambda way: -votes[way])
        best, second = votes[ranked[0]], votes[ranked[1]]
        is_unanimous = best == sample.located and 0 < best >= 2 * second
        if is_unanimous or best - second >= max(2 * math.sqrt(best + second), 1):
            return ranked[:1]
    # Without a list of names the range is open, but the labels still show how many classes they use.
    if len(within_labels := numbers.valid(*in_range)) == 1:
        return within_labels
    # If next to no detection has its object's class under any numbering, all give a number near 0.
    return ranked if in_range and best > len(sample) / 20 else (in_range or ways)[:1]


def _among_yolo_classes(numbers: Numbers) -> list[str]:
    if _is_plain_text(numbers.detections) and _voc_classes(numbers) == len(VOC_NAMES):
        return numbers.valid("voc0") or ["from0"]
    return numbers.valid("from0", "names") or ["from0"]


def _among_ids(numbers: Numbers) -> list[str]:
    labels, detections = numbers.labels, numbers.detections
    if detections.class_numbers == "coco":
        return numbers.valid("ids") or numbers.valid("names") or ["ids"]
    if not _is_plain_text(detections) or not any(names_of(labels.classes)):
        return numbers.valid("ids", "names") or ["ids"]
    by_position = "voc0" if _voc_classes(numbers) == len(VOC_NAMES) else "from0"
    return (
        numbers.valid("ids", "names", by_position)
        or _in_voc_order(numbers, [0])
        or _sole_class(numbers)
        or ["ids"]
    )


def _among_names(numbers: Numbers) -> tuple[list[str], bool]:
    """For labels that only name their classes, as VOC's do."""
    labels, present = numbers.labels, numbers.present
    count, counting = len(labels.classes), "from" if labels.lists_classes else "alphabetical"
    whole = [number for number in present if isinstance(number, int)] or [0]
    starts = [0] if _defines_positions(numbers.detections) or min(whole) == 0 else [0, 1]
    spanning = [
        f"{counting}{first}"
        for first in starts
        if (min(whole), max(whole)) == (first, first + count - 1)
    ]

    own_numbers = {plain(name or "") for name in names_of(labels.classes)}
    if own_numbers.issuperset(present):
        may_be_places = starts == [0] and 0 not in own_numbers and max(whole) < count
        return (["names", f"{counting}0"], False) if may_be_places else (["names"], True)
    if all(isinstance(number, int) for number in own_numbers) and not own_numbers.isdisjoint(
        present
    ):
        return [*spanning, "names"], not spanning

    settled = _in_voc_order(numbers, starts) or spanning or _sole_class(numbers)
    if len(settled) == 1:
        return settled, True
    return settled or [f"{counting}{first}" for first in (0, 1) if first <= min(whole)], False


def _sole_class(numbers: Numbers) -> list[str]:
    """One number and one class."""
    classes, present = numbers.labels.classes, numbers.present
    return [f"{present[0]}={key_of(classes, 0)}"] if len(present) == len(classes) == 1 else []


def _voc_classes(numbers: Numbers) -> int:
    """How many classes the labels have, if all are VOC's, and otherwise 0."""
    rows = find_names(names_of(numbers.labels.classes), VOC_NAMES, CLASS_SPELLINGS)
    return len(rows) if (rows >= 0).all() else 0


def _in_voc_order(numbers: Numbers, starts: Sequence[int]) -> list[str]:
    """A model of VOC's twenty classes, on labels that have all of them or some."""
    count, candidates = _voc_classes(numbers), []
    for first in starts:
        places = indices(f"voc{first}", numbers.present)
        reached = np.count_nonzero(numbers.class_of(f"voc{first}")[numbers.used] >= 0)
        # On some of the classes, numbers that do not go past their count may be a model's of those.
        is_evident = count == len(VOC_NAMES) or (max(places) > count and 2 * reached >= count > 0)
        if is_evident and min(places) >= 0 and max(places) < len(VOC_NAMES):
            candidates.append(f"voc{first}")
    return candidates
