"""Which of the labels' classes each of the detections' classes is."""

from dataclasses import dataclass, replace

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Category, Key, plain
from mapdiff.io.evidence import MOST_PER_IMAGE, confident_sample
from mapdiff.io.joining.numberings import has_ids, indices, key_of, numbered
from mapdiff.io.metadata.class_names import stated_names
from mapdiff.io.names import AMBIGUOUS, CLASS_SPELLINGS, UNKNOWN, find_names
from mapdiff.io.options import Options

BY_PLACE = ("from0", "from1", "coco91")


@dataclass(frozen=True, eq=False)
class ClassJoin:
    class_of: Ints  # negative where the labels have no such class
    used: Ints  # detections of each class
    numbers: list[Key] | None = None  # if they were joined by number
    newcomers: list[Category] | None = None  # what each would be called if it were added


def join_classes(
    truth: Annotations, found: Annotations, data: Dataset, options: Options
) -> ClassJoin:
    used = np.bincount(data.detections.label, minlength=len(found.classes))
    class_of = by_name(truth, found)
    if not used.any() or ((class_of[used > 0] != UNKNOWN).any() and not options.classes):
        return ClassJoin(class_of, used)
    numbers = [plain(c.name or "") if c.id is None else plain(c.id) for c in found.classes]
    if not (options.classes or any(isinstance(n, int) for n in numbers) or has_ids(truth.classes)):
        refuse_names(truth, found)
        return ClassJoin(class_of, used)

    names = stated_names(options)
    order: Ints = np.arange(len(truth.classes))
    if names and any(category.name for category in truth.classes):
        order = find_names(names, [category.name for category in truth.classes], CLASS_SPELLINGS)
    else:
        names = None
    name = options.classes or ("ids" if not truth.classes and not names else None)
    if (
        not name
        and has_ids(truth.classes)
        and not names
        and (truth.class_numbers == "positions" or found.class_numbers != "positions")
    ):
        name = "ids"
    name = name or numbering_that_fits(truth, found, numbers, used, order, data, bool(names))
    newcomers = found.classes
    if name in BY_PLACE:
        listed = dict(enumerate(names or []))
        newcomers = [Category(i, listed.get(i)) for i in indices(name, numbers)]
    return ClassJoin(numbered(name, numbers, truth.classes, order), used, numbers, newcomers)


def by_name(truth: Annotations, found: Annotations) -> Ints:
    """A text id is a name too. Classes that share a name are told apart by id."""
    names = [c.name or (c.id if isinstance(plain(c.id or 0), str) else None) for c in found.classes]
    wanted = [None if name is None else str(name) for name in names]
    class_of = find_names(wanted, [category.name for category in truth.classes], CLASS_SPELLINGS)
    for index in np.flatnonzero(class_of == AMBIGUOUS):
        namesakes = [label for label, c in enumerate(truth.classes) if c.name == wanted[index]]
        with_objects = [label for label in namesakes if (truth.label == label).any()]
        same_id = [label for label in namesakes if truth.classes[label] == found.classes[index]]
        if len(with_objects) != 1 and not same_id:
            message = f"{truth.source} has several classes called {wanted[index]!r}"
            raise InputError(
                "class-ambiguous", f"{message}, and {found.source} does not say which."
            )
        class_of[index] = (with_objects if len(with_objects) == 1 else same_id)[0]
    return class_of


def refuse_names(truth: Annotations, found: Annotations) -> None:
    if truth.classes and not any(category.name for category in truth.classes):
        theirs = examples(category.name or category.id for category in found.classes)
        message = (
            f"{found.source} names its classes ({theirs}), but {truth.source} only numbers them."
        )
        raise InputError("class-names", f"{message} Give the names in order with --class-names.")


def numbering_that_fits(
    truth: Annotations,
    found: Annotations,
    numbers: list[Key],
    used: Ints,
    order: Ints,
    data: Dataset,
    closed: bool,
) -> str:
    """Where a format leaves the numbering open, the boxes decide among the usual ones."""
    names = ["from0", "from1"] if found.class_numbers == "positions" else ["from1", "from0"]
    names += ["ids", "ids+1"] * (has_ids(truth.classes) and not closed)
    names += ["coco91"] * (len(order) == 80 or (len(order) < 80 and not truth.lists_classes))
    if (
        found.class_numbers == "positions" and not closed
    ):  # a text file says nothing at all of its numbers
        names += ["alphabetical0"]
        names += [f"{numbers[0]}={key_of(truth.classes, 0)}"] * (
            len(numbers) == len(truth.classes) == 1
        )
    for depth in (1, MOST_PER_IMAGE):  # a weak model's evidence lies further down its list
        sample = confident_sample(data, depth)
        if (located := sample.located) >= 10:
            break

    def merit(name: str) -> tuple[bool, bool, int]:
        class_of = numbered(name, numbers, truth.classes, order)
        place = np.array(indices(name, numbers)) if name in BY_PLACE else class_of
        beyond = (place >= len(order)) & (truth.lists_classes or closed)
        agreeing = sample.agreeing(class_of)
        return 2 * agreeing > located >= 10, not ((place < 0) | beyond)[used > 0].any(), agreeing

    name = max(names, key=merit)
    return name


def settle_classes(
    truth: Annotations, found: Annotations, join: ClassJoin, as_is: bool
) -> tuple[Annotations, Ints]:
    """-1 for a class whose detections are dropped. An open list of classes in `truth` may grow."""
    class_of, unknown = join.class_of.copy(), np.flatnonzero((join.class_of < 0) & (join.used > 0))
    names = examples(found.classes[i].name or found.classes[i].id for i in unknown)
    if len(unknown) == np.count_nonzero(join.used) > 0 and truth.classes and not as_is:
        ours = examples(
            c.name or c.id if c.id is None or not join.numbers else c.id for c in truth.classes
        )
        message = f"No class of {found.source} ({names}) is a class of {truth.source} ({ours})."
        raise InputError(
            "category-unknown", f"{message} Say what they are with --class-names or --classes."
        )
    if truth.lists_classes and len(unknown):
        what = f"{counted(join.used[unknown].sum(), 'detection')} whose class the labels do not declare"
        truth = truth.with_finding(
            "category-unknown", f"Left out: {what} ({names}).", int(join.used[unknown].sum())
        )
    elif len(unknown):
        class_of[unknown] = len(truth.classes) + np.arange(len(unknown))
        truth = replace(
            truth,
            classes=[*truth.classes, *((join.newcomers or found.classes)[i] for i in unknown)],
        )
    return truth, np.maximum(class_of, -1)
