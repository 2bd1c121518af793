"""Which of the labels' classes each of the detections' classes is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Category, Key, plain
from mapdiff.io.joining.class_numbers import Numbers, is_yolo, numberings_of
from mapdiff.io.joining.label_classes import model_names, spelled_alike, stated_join
from mapdiff.io.joining.numberings import (
    MEANINGS,
    canonical,
    has_ids,
    indices,
    names_of,
    numbered,
    pairs_in,
)
from mapdiff.io.names import AMBIGUOUS, CLASS_SPELLINGS, UNKNOWN, find_ids, find_names
from mapdiff.io.options import Options, cannot_apply

_ALONG_A_LIST = ("from0", "from1", "coco91")
_PLACEHOLDER = r"(?i)(class|label|category|cls|item)?[\s_-]*\d+"


class ClassJoin(NamedTuple):
    labels: Annotations  # with any classes that only the detections have, if its list is open
    class_of: Ints  # for each of the detections' classes; -1 if its detections are left out
    how: str  # the value of --classes
    class_map: str  # the same in canonical form
    numbers: list[Key] | None = None  # of the detections' classes, unless they were joined by name
    saved_by_yolo: bool = False  # COCO results were taken as a YOLO tool writes them
    stop: InputError | None = None


def join_classes(
    labels: Annotations,
    detections: Annotations,
    data: Dataset,
    options: Options,
    labels_as_read: Annotations,
) -> ClassJoin:
    """`data` is the two sides joined by image, with the detections' classes still their own."""
    how, names = stated_join(options), model_names(options)
    if how == "any":
        return ClassJoin(labels, np.zeros(len(detections.classes), int), how, how)
    counts = np.bincount(data.detections.label, minlength=len(detections.classes))
    own_names = [_own_name(category) for category in detections.classes]
    newcomers = detections.classes
    if how in ("names", "anycase") or (
        not how and _goes_by_name(labels, detections, own_names, names)
    ):
        join = _by_name(labels, detections, own_names, how, names)
    else:
        # Names that were given for labels that have only ids say nothing of the model's order.
        is_order = any(names_of(labels.classes)) and (
            any(names_of(labels_as_read.classes)) or not has_ids(labels_as_read.classes)
        )
        join = _by_number(labels, detections, data, counts, how, names if is_order else None)
        if join.how in _ALONG_A_LIST and join.numbers:
            listed = dict(enumerate(names or []))
            newcomers = [Category(i, listed.get(i)) for i in indices(join.how, join.numbers)]
    if not (join.stop or options.as_is):
        join = join._replace(stop=_if_none_is_known(join, detections, counts))
    return _with_unknown_settled(join, detections, counts, newcomers)


def _own_name(category: Category) -> str | None:
    """A class's name. An id that is no number is one too."""
    if category.name or category.id is None or isinstance(plain(category.id), int):
        return category.name
    return str(category.id)


def _goes_by_name(
    labels: Annotations, detections: Annotations, own: list[str | None], stated: list[str] | None
) -> bool:
    """Names decide where both sides have them, unless one side's only stand in for numbers."""
    if not detections.classes:
        return not has_ids(labels.classes)
    if not any(own):
        return False
    if (find_names(own, names_of(labels.classes), CLASS_SPELLINGS) != UNKNOWN).any():
        return True
    has_numbers = any(isinstance(_number(category), int) for category in detections.classes)
    if has_numbers and stated:
        return False
    if _are_real_names(names_of(labels.classes)) and _are_real_names(own):
        return bool((find_ids(own, [category.id for category in labels.classes]) < 0).all())
    if has_numbers or any(isinstance(plain(c.id or 0), str) for c in labels.classes):
        return False
    if labels.classes and not any(names_of(labels.classes)):
        raise InputError(
            "class-names",
            f"{detections.source} names its classes ({examples(own)}), but {labels.source} only"
            " numbers them. Give the names in order with --class-names.",
        )
    return True


def _are_real_names(names: Iterable[str | None]) -> bool:
    return any(name and not re.fullmatch(_PLACEHOLDER, name) for name in names)


def _number(category: Category) -> Key:
    return plain(category.name or "") if category.id is None else plain(category.id)


def _by_name(
    labels: Annotations,
    detections: Annotations,
    own_names: list[str | None],
    how: str | None,
    stated_names: list[str] | None,
) -> ClassJoin:
    known = names_of(labels.classes)
    if stated_names and any(own_names) and not set(filter(None, known)) <= set(stated_names):
        raise cannot_apply("class_names", "both sides name their classes themselves")
    wanted = [name or str(c.id) for name, c in zip(own_names, detections.classes, strict=True)]
    class_of = find_names(wanted, known, CLASS_SPELLINGS)
    stop = None if how else _if_spelled_two_ways(labels, wanted)
    for index in np.flatnonzero(class_of == AMBIGUOUS).tolist():
        class_of[index] = UNKNOWN if stop else _namesake(labels, detections, index, wanted[index])
    numbers = None if any(own_names) else list(map(_number, detections.classes)) or None
    return ClassJoin(labels, class_of, how or "names", how or "names", numbers, stop=stop)


def _namesake(labels: Annotations, detections: Annotations, index: int, name: str) -> int:
    """Of several classes with one name: the only one that has objects, or the one with the same id."""
    namesakes = [label for label, category in enumerate(labels.classes) if category.name == name]
    with_objects = [label for label in namesakes if (labels.label == label).any()]
    same_id = [label for label in namesakes if labels.classes[label] == detections.classes[index]]
    if len(with_objects) != 1 and not same_id:
        message = f"{labels.source} has several classes called {name!r}"
        raise InputError(
            "class-ambiguous", f"{message}, and {detections.source} does not say which."
        )
    return with_objects[0] if len(with_objects) == 1 else same_id[0]


def _if_spelled_two_ways(labels: Annotations, names: Sequence[str]) -> InputError | None:
    """`Car` beside `car` is a slip of the keyboard, unless the labels or the model declare both."""
    if labels.lists_classes or not names:
        return None
    groups = [
        [str(labels.classes[label].name) for label in group]
        for group in spelled_alike(labels.classes).values()
    ]
    if not groups or any(set(group) <= set(names) for group in groups):
        return None
    return InputError(
        "class-ambiguous",
        f"{labels.source} has the classes {examples(' and '.join(group) for group in groups)}."
        " Say whether they are one class (--classes anycase) or several (--classes names).",
        choices=[["--classes", "anycase"], ["--classes", "names"]],
    )


def _by_number(
    labels: Annotations,
    detections: Annotations,
    data: Dataset,
    counts: Ints,
    how: str | None,
    names: list[str] | None,
) -> ClassJoin:
    numbers, classes = list(map(_number, detections.classes)), labels.classes
    order = (
        find_names(names, names_of(classes), CLASS_SPELLINGS) if names else np.arange(len(classes))
    )
    if how and how not in MEANINGS:
        class_of = _by_pairs(labels, detections, how)
        labels = _with_idle_pairs_noted(labels, detections, how)
        return ClassJoin(labels, class_of, how, canonical(how, classes, order), numbers)
    if names and _are_real_names(names_of(classes)) and (order == UNKNOWN).all():
        raise InputError(
            "class-names",
            f"No name of --class-names ({examples(map(repr, names))}) is a class of {labels.source}"
            f" ({examples(map(repr, names_of(classes)))}). A text file has one name a line, and"
            " nothing else.",
        )
    stop = _if_spelled_two_ways(labels, names) if names and not how else None
    if not how and numbers:
        used = counts > 0 if counts.any() else np.ones(len(numbers), bool)
        facts = Numbers(labels, detections, numbers, used, order, bool(names))
        candidates, is_settled = numberings_of(facts, data)
        how = candidates[0]
        stop = stop or (None if is_settled else _which_numbering(facts, candidates))
    how = how or "ids"
    if names and how not in _ALONG_A_LIST and names != names_of(classes):
        raise cannot_apply("class_names", f"with --classes {how} the model's list plays no part")
    by_yolo = detections.class_numbers == "coco" and is_yolo(labels)
    class_of = numbered(how, numbers, classes, order)
    return ClassJoin(labels, class_of, how, canonical(how, classes, order), numbers, by_yolo, stop)


def _by_pairs(labels: Annotations, detections: Annotations, text: str) -> Ints:
    """A class that no pair lists goes by its name if it has one."""
    pairs = pairs_in(text, labels.classes)
    own_names = [_own_name(category) for category in detections.classes]
    class_of = find_names(own_names, names_of(labels.classes), CLASS_SPELLINGS)
    for index, (name, category) in enumerate(zip(own_names, detections.classes, strict=True)):
        class_of[index] = pairs.get(name or "", pairs.get(_number(category), class_of[index]))
    return np.maximum(class_of, UNKNOWN)


def _with_idle_pairs_noted(labels: Annotations, detections: Annotations, text: str) -> Annotations:
    """A name in `--classes` that no detection has may be a typo, or a class that was never found."""
    own = {key for c in detections.classes for key in (_own_name(c), _number(c))}
    idle = [
        key for key in pairs_in(text, labels.classes) if isinstance(key, str) and key not in own
    ]
    if not idle:
        return labels
    message = f"--classes renames {examples(idle)}, but {detections.source} has no such class."
    return labels.with_finding("classes-unused", message, len(idle))


def _which_numbering(facts: Numbers, candidates: list[str]) -> InputError:
    labels, present = facts.labels, sorted(facts.present, key=lambda n: (isinstance(n, str), n))
    theirs = examples(c.name or c.id for c in labels.classes)
    return InputError(
        "class-numbering",
        f"{facts.detections.source} numbers its classes ({examples(present, 8)}), and nothing says"
        f" which of the {counted(len(labels.classes), 'class')} of {labels.source} ({theirs}) each is."
        " Give the model's names in order with --class-names, or the numbering with --classes.",
        choices=[["--classes", name] for name in candidates],
    )


def _if_none_is_known(join: ClassJoin, detections: Annotations, counts: Ints) -> InputError | None:
    labels = join.labels
    if not labels.classes or not counts.any() or (join.class_of[counts > 0] >= 0).any():
        return None
    ours = examples(c.name or c.id for c, n in zip(detections.classes, counts, strict=True) if n)
    by_id = join.numbers and has_ids(labels.classes) and join.how not in ("names", "anycase")
    theirs = examples(c.id if by_id else c.name or c.id for c in labels.classes)
    choices = []
    if not join.numbers and has_ids(detections.classes):
        choices.append(["--classes", "ids" if has_ids(labels.classes) else "from0"])
    if not (labels.has_classes and detections.has_classes):
        choices.append(["--classes", "any"])
    return InputError(
        "category-unknown",
        f"No class of {detections.source} ({ours}) is a class of {labels.source} ({theirs})."
        " Say what they are with --class-names or --classes.",
        choices=choices,
    )


def _with_unknown_settled(
    join: ClassJoin, detections: Annotations, counts: Ints, newcomers: Sequence[Category]
) -> ClassJoin:
    """Classes that the labels lack are left out if the labels list theirs, and else are added."""
    labels, class_of = join.labels, np.maximum(join.class_of, UNKNOWN)
    unknown = np.flatnonzero((class_of < 0) & (counts > 0)).tolist()
    if not unknown or join.stop:
        return join._replace(class_of=class_of)
    if labels.lists_classes:
        names = examples(detections.classes[i].name or detections.classes[i].id for i in unknown)
        total = int(counts[unknown].sum())
        what = f"{counted(total, 'detection')} whose class the labels do not declare ({names})"
        labels = labels.with_finding("category-unknown", f"Left out: {what}.", total)
    else:
        class_of[unknown] = len(labels.classes) + np.arange(len(unknown))
        labels = replace(labels, classes=[*labels.classes, *(newcomers[i] for i in unknown)])
    return join._replace(labels=labels, class_of=class_of)
