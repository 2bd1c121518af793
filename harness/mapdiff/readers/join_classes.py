"""Which of the labels' classes each of the detections' classes is."""

import numpy as np

from mapdiff.core.arrays import Ints
from mapdiff.core.dataset import Dataset
from mapdiff.core.evidence import MOST_PER_IMAGE, confident_sample
from mapdiff.core.messages import InputError, counted, examples
from mapdiff.readers.class_names import MOST_CLASSES, stated_names
from mapdiff.readers.names import AMBIGUOUS, CLASS_SPELLINGS, UNKNOWN, find_ids, find_names
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Category, Sheet, plain

COCO_IDS = [i for i in range(1, 91) if i not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


def join_classes(truth: Sheet, found: Sheet, data: Dataset, options: Options) -> Ints:
    """-1 for a class whose detections are dropped. An open list of classes in `truth` may grow."""
    rows = np.bincount(data.detections.label, minlength=len(found.classes))
    classes = found.classes
    class_of = by_name(truth, found)
    if (class_of[rows > 0] == UNKNOWN).all() and rows.any():
        keys = [plain(c.name or "") if c.id is None else plain(c.id) for c in classes]
        if not any(isinstance(key, int) for key in keys) and not has_ids(truth):
            refuse_names(truth, found, options)
        elif has_ids(truth):
            class_of = find_ids(keys, [category.id for category in truth.classes])
        else:
            numbers = np.array([k if isinstance(k, int) and k < MOST_CLASSES else -1 for k in keys])
            class_of, classes = by_numbering(truth, found, numbers, data, options)

    unknown = np.flatnonzero((class_of < 0) & (rows > 0))
    if truth.lists_classes and len(unknown):
        what = f"{counted(rows[unknown].sum(), 'detection')} whose class the labels do not declare"
        names = examples(found.classes[i].name or found.classes[i].id for i in unknown)
        truth.note("category-unknown", f"Left out: {what} ({names}).")
    elif len(unknown):
        class_of[unknown] = len(truth.classes) + np.arange(len(unknown))
        truth.classes += [classes[index] for index in unknown]
    return np.maximum(class_of, -1)


def has_ids(sheet: Sheet) -> bool:
    return any(category.id is not None for category in sheet.classes)


def by_name(truth: Sheet, found: Sheet) -> Ints:
    """A text id is a name too. Classes that share a name are told apart by id."""
    names = [c.name or (c.id if isinstance(plain(c.id or 0), str) else None) for c in found.classes]
    wanted = [None if name is None else str(name) for name in names]
    class_of = find_names(wanted, [category.name for category in truth.classes], CLASS_SPELLINGS)
    for index in np.flatnonzero(class_of == AMBIGUOUS):
        if found.classes[index] not in truth.classes:
            message = f"{truth.source} has several classes called {wanted[index]!r}"
            raise InputError(
                "class-ambiguous", f"{message}, and {found.source} does not say which."
            )
        class_of[index] = truth.classes.index(found.classes[index])
    return class_of


def refuse_names(truth: Sheet, found: Sheet, options: Options) -> None:
    theirs = examples(category.name or category.id for category in found.classes)
    if not any(category.name for category in truth.classes) and truth.classes:
        message = (
            f"{found.source} names its classes ({theirs}), but {truth.source} only numbers them."
        )
        raise InputError("class-names", f"{message} Give the names in order with --class-names.")
    if truth.classes and not options.as_is:
        ours = examples(category.name for category in truth.classes)
        message = f"No class of {found.source} ({theirs}) is a class of {truth.source} ({ours})."
        raise InputError("category-unknown", message)


def by_numbering(
    truth: Sheet, found: Sheet, numbers: Ints, data: Dataset, options: Options
) -> tuple[Ints, list[Category]]:
    """Labels without category ids leave the numbering open, so the boxes decide it."""
    names = stated_names(options)
    if names:
        order = find_names(names, [category.name for category in truth.classes], CLASS_SPELLINGS)
    else:
        order = np.arange(len(truth.classes))
    readings = {"from 1": numbers - 1, "from 0": numbers}
    if len(order) == 80 or (len(order) < 80 and not truth.lists_classes):
        readings["by COCO's 91 ids"] = find_ids(numbers.tolist(), COCO_IDS)

    for depth in (1, MOST_PER_IMAGE):  # a weak model's evidence lies further down its list
        sample = confident_sample(data, depth)
        if (located := sample.located) >= 10:
            break
    used = np.bincount(data.detections.label, minlength=len(numbers)) > 0

    def classes_under(index: Ints) -> Ints:
        return np.append(order, UNKNOWN)[np.where((index >= 0) & (index < len(order)), index, -1)]

    def merit(reading: str) -> tuple[bool, int, int]:
        index = readings[reading]
        beyond = (index >= len(order)) & bool(truth.lists_classes or names)
        agreeing = sample.agreeing(classes_under(index))
        possible = not ((index < 0) | beyond)[used].any()
        return 2 * agreeing > located >= 10, possible, agreeing

    reading = max(readings, key=merit)
    _, _, agreeing = merit(reading)
    evidence = f"{agreeing:,} of {counted(located, 'confident detection')} on an object"
    evidence = f"{evidence} then have its class" if located else "no box gives evidence either way"
    if located and not agreeing * 2 > located and not options.as_is:
        refuse_order(truth, found, *sample.votes, located, agreeing)
    truth.note(
        "class-numbering", f"Read {found.source} as numbering classes {reading}: {evidence}."
    )
    listed = dict(enumerate(names or []))
    index = readings[reading].tolist()
    return classes_under(readings[reading]), [Category(i, listed.get(i)) for i in index]


def refuse_order(
    truth: Sheet, found: Sheet, said: Ints, meant: Ints, located: int, agreeing: int
) -> None:
    """Stop if each number keeps landing on one class, but no usual numbering says so."""
    pairs, count = np.unique(np.stack([said, meant]), axis=1, return_counts=True)
    best = np.zeros(said.max() + 1, int)
    np.maximum.at(best, pairs[0], count)
    consistent = int(np.maximum(best - 1, 0).sum())  # a number's first meeting proves nothing
    if consistent >= max(10, 0.7 * located, 2 * agreeing):
        raise InputError(
            "category-permuted",
            f"{found.source} numbers its classes in another order than {truth.source}: only"
            f" {agreeing} of {located} confident detections on an object have its class. Give the"
            " model's class names, in its order, with --class-names.",
        )
