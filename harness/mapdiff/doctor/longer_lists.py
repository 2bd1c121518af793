"""A model of many classes, such as COCO's, on labels that number a few of them afresh.

Its best detections are mostly of classes that nobody labelled, so here each object is asked which
numbers find it.
"""

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.doctor.classes import (
    THOROUGH_PAIRS,
    agreement,
    best_assignment,
    best_on_each_object,
    boxes_fit,
    numbers_as_pairs,
    permuted,
)
from mapdiff.doctor.objection import Case, Objection
from mapdiff.io.evidence import Sample, confident_sample
from mapdiff.io.joining.numberings import VOC_NAMES, indices, names_of, numbered
from mapdiff.io.names import CLASS_SPELLINGS, find_names

_COCO_NAMES = (
    "person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant"
    " stop_sign parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe"
    " backpack umbrella handbag tie suitcase frisbee skis snowboard sports_ball kite baseball_bat"
    " baseball_glove skateboard surfboard tennis_racket bottle wine_glass cup fork knife spoon bowl"
    " banana apple sandwich orange broccoli carrot hot_dog pizza donut cake chair couch"
    " potted_plant bed dining_table toilet tv laptop mouse remote keyboard cell_phone microwave"
    " oven toaster sink refrigerator book clock vase scissors teddy_bear hair_drier toothbrush"
).split()
_LEAST_SPARE_NUMBERS = 3


def numbers_of_coco(case: Case) -> Objection | None:
    """Numbers that find the objects which have their names in COCO's list.

    Nothing is learnt from the boxes here, so an object or two are enough, and rare classes come right too.
    """
    classes = case.labels.classes
    order = find_names(_COCO_NAMES, names_of(classes), CLASS_SPELLINGS)
    if len(classes) >= len(_COCO_NAMES) or order.max() < 0 or not _has_spare_numbers(case):
        return None
    assert case.class_numbers is not None
    ways = [
        numbered(name, case.class_numbers, classes, order)
        for name in ("from0", "coco91", "from1")
        if all(0 <= place < len(order) for place in indices(name, case.class_numbers))
    ]
    if not ways or any((way == case.class_of).all() for way in ways):
        return None
    sample = _deep_sample(case)
    best = max(ways, key=lambda way: len(_found(sample, way)))
    before, after = _found(sample, case.class_of), _found(sample, best)
    # Numbers that go beyond VOC's twenty classes are themselves a sign of COCO's list.
    least = 1 if max(indices("from0", case.class_numbers)) > len(VOC_NAMES) else 2
    if len(after - before) < max(least, 4 * len(before - after)) or not boxes_fit(sample):
        return None
    message = (
        f"The class numbers of {case.detections.source} are those of a model trained on COCO, not"
        f" those of {case.labels.source}: {len(before):,} of the objects examined are found as"
        f" given, and {len(after):,} that way."
    )
    repair = ("--classes", numbers_as_pairs(case, best))
    return Objection("category-permuted", message, repair, may_be_the_model=True)


def numbers_of_a_longer_list(case: Case) -> Objection | None:
    """A number that finds most objects of some class, while that class's own number finds few."""
    if not _has_spare_numbers(case):
        return None
    given, classes, sample = case.class_of, case.labels.classes, _deep_sample(case)
    votes, objects = best_on_each_object(sample, len(given)), sample.data.objects
    learnt = best_assignment(votes, given, len(classes))
    found_as_given = np.bincount(objects.label[list(_found(sample, given))], minlength=len(classes))
    for number in np.flatnonzero((learnt >= 0) & (learnt != given)):
        is_of_class = votes.meant == learnt[number]
        found = sample.object[votes.pair[is_of_class & (votes.said == number)]]
        enough = max(4, 5 * found_as_given[learnt[number]], 0.6 * is_of_class.sum())
        if len(found) >= enough and np.ptp(objects.image[found]) > 0 and boxes_fit(sample):
            return permuted(case, learnt, agreement(votes, given, learnt))
    return None


def _has_spare_numbers(case: Case) -> bool:
    """Whether the labels count their classes plainly, and the detections use several numbers more."""
    is_spare = case.class_of < 0
    if case.class_numbers is None or is_spare.sum() < _LEAST_SPARE_NUMBERS:
        return False
    if case.joined and case.joined.options.class_names is not None:
        return False
    ids = [category.id for category in case.labels.classes if isinstance(category.id, int)]
    if ids and max(ids) > len(ids):  # ids with gaps are already those of a longer list
        return False
    is_used = np.bincount(case.unclassed.detections.label, minlength=len(is_spare)) > 0
    return bool((is_used & is_spare).sum() >= _LEAST_SPARE_NUMBERS)


def _deep_sample(case: Case) -> Sample:
    return confident_sample(case.unclassed, depth=100, pairs=THOROUGH_PAIRS, most=100)


def _found(sample: Sample, class_of: Ints) -> set[int]:
    """The objects that a detection of their class is on."""
    votes = sample.votes(class_of)
    return set(sample.object[votes.pair[class_of[votes.said] == votes.meant]].tolist())


def counted_without_heading(case: Case) -> Objection | None:
    """YOLO's numbers on Roboflow's COCO labels, whose list of classes begins with a heading."""
    joined, numbers = case.joined, case.class_numbers
    if not joined or numbers is None or not joined.labels.first_class_is_heading:
        return None
    used = np.flatnonzero(np.bincount(case.unclassed.detections.label))
    class_of, last = case.class_of[used], len(case.labels.classes) - 1
    if joined.detections.class_numbers != "positions" or 0 not in class_of or last in class_of:
        return None
    if case.sample.agreeing(case.class_of) > case.sample.agreeing(case.class_of + 1):
        return None  # the model does count the heading
    return Objection(
        "category-offset",
        f"The first category of {case.labels.source}, {case.data.classes[0]}, is only a heading"
        f" for the others, but {case.detections.source} has detections of it and none of the last.",
        ("--classes", "ids+1"),
    )
