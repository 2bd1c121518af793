"""Detections whose classes mean other classes than they are being taken for."""

from collections.abc import Sequence

import numpy as np

from mapdiff.data.arrays import Ints, is_among
from mapdiff.data.messages import counted, examples
from mapdiff.doctor.objection import Case, Objection, Words
from mapdiff.doctor.weighing import beats_chance, fits_well, is_confident
from mapdiff.io.annotations import Category, Key
from mapdiff.io.evidence import TIGHT, Sample, Votes, confident_sample
from mapdiff.io.joining.numberings import MEANINGS, has_ids, key_of, numbered

THOROUGH_PAIRS = 200_000
_NEED_IDS = ("ids", "ids+1", "ids-1", "coco80")


def misread_classes(case: Case) -> Objection | None:
    """The meaning of the detections' classes under which they agree decisively better."""
    if not len(case.sample):
        return None
    labels = case.unclassed.detections.label
    # The sample settles most cases without a pass over all the detections.
    has_one_class = np.ptp(case.sample.data.detections.label) == 0 and np.ptp(labels) == 0
    # A benchmark's classes overlap, as KITTI's cars and vans do. There a class's name settles it.
    is_named = bool(case.data.benchmark) and case.class_numbers is None
    may_be_blind = has_one_class and not is_named and np.ptp(case.data.objects.label) > 0
    if not (may_be_blind or _deserves_a_closer_look(case)):
        return None
    sample = confident_sample(case.unclassed, pairs=THOROUGH_PAIRS, most=100)
    if not boxes_fit(sample):
        return None
    votes = _one_for_each_object(sample, sample.votes(case.class_of))
    if may_be_blind and (objection := _one_class_model(case, sample, votes)):
        return objection
    if objection := _one_class_labels(case, sample, votes):
        return objection
    if len(votes.said) < 30 and not sample.is_tight:
        return None
    return _other_numbering(case, votes)


def learnt_numbering(case: Case, numberings: Sequence[str]) -> Words:
    """`--classes` with pairs read from the boxes, if they explain more than any of the numberings.

    This is a further choice where the facts leave the numbering open, as when the model has a
    class that the labels lack.
    """
    if case.class_numbers is None:
        return ()
    if not boxes_fit(case.sample):
        return ()
    # A rare class has low scores, so the sample goes further down each image's list.
    sample = confident_sample(case.unclassed, depth=3, pairs=THOROUGH_PAIRS)
    classes, unknown = case.labels.classes, np.full(len(case.class_of), -1)
    votes = best_on_each_object(sample, len(unknown))
    learnt = best_assignment(votes, unknown, len(classes))
    order = np.arange(len(classes))
    usual = [numbered(name, case.class_numbers, classes, order) for name in numberings]
    best_usual = max((_agreeing(votes, class_of) for class_of in usual), default=0)
    if _agreeing(votes, learnt) < max(best_usual + 1, 0.6 * len(votes.said)):
        return ()
    return "--classes", numbers_as_pairs(case, learnt)


def best_on_each_object(sample: Sample, numbers: int) -> Votes:
    """The vote of each object's highest-scoring detection, whichever of the numbers it has."""
    votes = sample.votes(np.full(numbers, -1))
    first = np.unique(sample.object[votes.pair], return_index=True)[1]
    return Votes(*(column[first] for column in votes))


def boxes_fit(sample: Sample) -> bool:
    """Whether the detections land well enough for their objects' classes to be evidence."""
    return fits_well(sample) or beats_chance(sample) or sample.share(TIGHT) >= 0.15


def _agreeing(votes: Votes, class_of: Ints) -> int:
    return int((class_of[votes.said] == votes.meant).sum())


def numbers_as_pairs(case: Case, class_of: Ints) -> str:
    assert case.class_numbers is not None
    pairs = zip(case.class_numbers, class_of.tolist(), strict=True)
    classes = case.labels.classes
    return ",".join(f"{number}={key_of(classes, label)}" for number, label in pairs if label >= 0)


def _one_for_each_object(sample: Sample, votes: Votes) -> Votes:
    """Near-copies of a detection vote alike, and are no further evidence."""
    first = np.unique(np.stack([sample.object[votes.pair], votes.said]), axis=1, return_index=True)
    return Votes(*(column[first[1]] for column in votes))


def _deserves_a_closer_look(case: Case) -> bool:
    """The thorough sample takes time on large data, so there it needs a reason."""
    if case.data.geometry == "box" and len(case.data.objects) <= 2_000:
        return True
    return _is_suspect(case.class_of, case.sample.votes(case.class_of)) or _has_stray_class(case)


def _has_stray_class(case: Case) -> bool:
    """Whether some class's confident detections are mostly on images without an object of it.

    This needs no overlaps, so it can take in all images, and with them the rare classes.
    """
    data = case.data
    if not len(data.objects):
        return False
    rows = np.flatnonzero(is_confident(data.detections.score))
    label = data.detections.label[rows]
    group = data.detections.image[rows] * len(data.classes) + label
    is_present = is_among(group, np.sort(data.group(data.objects)))
    count = np.bincount(label)
    return bool(((count >= 8) & (5 * np.bincount(label, is_present) < count)).any())


def _is_suspect(class_of: Ints, votes: Votes) -> bool:
    """Whether some class, or all together, lands on other classes' objects more than on its own."""
    count = np.bincount(votes.said)
    right = np.bincount(votes.said, class_of[votes.said] == votes.meant)
    return bool(((count >= 3) & (3 * right < count)).any() or 2 * right.sum() < count.sum())


def _one_class_model(case: Case, sample: Sample, votes: Votes) -> Objection | None:
    """A model of one class that finds the other classes' objects about as often as its own."""
    classes = len(case.data.classes)
    present = np.bincount(sample.data.objects.label, minlength=classes)
    hits = np.bincount(votes.meant, minlength=classes)
    main = int(hits.argmax())
    other_hits, others = hits.sum() - hits[main], present.sum() - present[main]
    if other_hits < 5 or other_hits / others < 0.6 * hits[main] / present[main]:
        return None
    return Objection(
        "one-class-model",
        f"Every detection in {case.detections.source} has the same class, but they are on objects"
        f" of {counted(np.count_nonzero(hits), 'class')}, as those of a model trained with a single"
        " class are.",
        ("--classes", "any"),
        may_be_the_model=True,
    )


def _one_class_labels(case: Case, sample: Sample, votes: Votes) -> Objection | None:
    """Labels of one class, such as "object", which the model mostly finds under several others."""
    if np.ptp(case.data.objects.label) > 0:
        return None
    is_sure = is_confident(sample.data.detections.score)[sample.detection[votes.pair]]
    said = votes.said[is_sure]
    by_class = np.bincount(said)
    right = int((case.class_of[said] == votes.meant[is_sure]).sum())
    if len(said) < 15 or right > 0.4 * len(said) or by_class.max() > 0.7 * len(said):
        return None
    return Objection(
        "one-class-labels",
        f"Every object in {case.labels.source} has the same class, but the confident detections on"
        f" them have {counted(np.count_nonzero(by_class), 'class')}, and only {right:,} of"
        f" {len(said):,} have that one.",
        ("--classes", "any"),
        may_be_the_model=True,
    )


def _other_numbering(case: Case, votes: Votes) -> Objection | None:
    given, classes = case.class_of, case.labels.classes
    used = np.bincount(case.unclassed.detections.label, minlength=len(given))

    def agreeing(class_of: Ints) -> int:
        return _agreeing(votes, class_of)

    def stranded(class_of: Ints) -> int:
        return int(used[class_of < 0].sum())

    def strands_wrongly(class_of: Ints) -> bool:
        """It is right to strand a number whose class the labels lack. Its votes then scatter."""
        own = Votes(*(column[class_of[votes.said] < 0] for column in votes))
        return stranded(class_of) > stranded(given) and 2 * _agreeing(own, learnt) > len(own.said)

    learnt = best_assignment(votes, given, len(classes))
    usual = _usual_numberings(case.class_numbers, classes)
    name = max(usual, key=lambda name: (agreeing(usual[name]), -stranded(usual[name])), default="")
    is_usual = bool(usual) and _is_decisive(usual[name], given, votes, is_learnt=False)
    if _is_decisive(learnt, given, votes, is_learnt=True):
        # A usual numbering is preferred, unless it explains less or strands numbers that have a class.
        lead = agreeing(learnt) - agreeing(usual[name]) if is_usual else np.inf
        if lead >= 2 + len(votes.said) / 100 or (lead and strands_wrongly(usual[name])):
            return permuted(case, learnt, agreement(votes, given, learnt))
    if not is_usual:
        return None

    ids = [key for label in range(len(classes)) if isinstance(key := key_of(classes, label), int)]
    code = "category-offset" if ids and max(ids) - min(ids) < len(ids) else "category-contiguous"
    if name.startswith(("alphabetical", "voc", "names")):
        code = "category-permuted"
    why = agreement(votes, given, usual[name])
    message = f"The class numbers of {case.detections.source} are {MEANINGS[name]}: {why}."
    return Objection(code, message, ("--classes", name), may_be_the_model=True)


def _usual_numberings(
    numbers: Sequence[Key] | None, classes: Sequence[Category]
) -> dict[str, Ints]:
    if numbers is None:
        return {}
    names = [name for name in MEANINGS if has_ids(classes) or name not in _NEED_IDS]
    order = np.arange(len(classes))
    return {name: numbered(name, numbers, classes, order) for name in names}


def permuted(case: Case, class_of: Ints, why: str) -> Objection:
    source, classes = case.detections.source, case.labels.classes
    if case.class_numbers is not None:
        pairs = numbers_as_pairs(case, class_of)
        if case.joined and case.joined.options.class_names is not None:
            order, advice = "--class-names gives", "Does that list have a line too many or too few?"
        else:
            order, advice = "the labels'", "--class-names with the model's names is surer."
        message = (
            f"The class numbers of {source} are in another order than {order}: {why}."
            f" The pairs are read from the boxes. {advice}"
        )
    else:
        changed = np.flatnonzero((class_of != case.class_of) & (class_of >= 0)).tolist()
        names = {row: case.detections.classes[row].name for row in changed}
        pairs = ",".join(f"{names[row]}={key_of(classes, class_of[row])}" for row in changed)
        which = examples(f"{names[row]} on {case.data.classes[class_of[row]]}" for row in changed)
        message = f"The detections of {source} are on objects of other names ({which}): {why}."
    return Objection("category-permuted", message, ("--classes", pairs), may_be_the_model=True)


def agreement(votes: Votes, given: Ints, other: Ints) -> str:
    before, after = (np.mean(class_of[votes.said] == votes.meant) for class_of in (given, other))
    return (
        f"{before:.0%} of the best detections on an object have its class as given,"
        f" and {after:.0%} that way"
    )


def _is_decisive(other: Ints, given: Ints, votes: Votes, is_learnt: bool) -> bool:
    """Judges the detections whose class would change. A map learnt from them must do better still."""
    changed = other[votes.said] != given[votes.said]
    said, meant = votes.said[changed], votes.meant[changed]
    if not len(said):
        return False
    is_right = other[said] == meant
    gains = int(is_right.sum()) - (len(np.unique(said)) if is_learnt else 0)
    rescued = np.count_nonzero(is_right & (given[said] < 0))
    needed = 10 if is_right.mean() < 0.75 else 3 if rescued else 4
    # A weak model that calls everything one class makes that one number look misplaced.
    convinced = (2 * np.bincount(said, is_right) > np.maximum(np.bincount(said), 3)).sum()
    # Where two classes share their objects, an exchange leaves some votes right as given.
    odds = 2 if convinced >= 2 and gains >= 30 else 4
    if gains < max(needed, odds * int((given[said] == meant).sum())) or is_right.mean() < 0.6:
        return False
    if convinced >= 2 or 2 * rescued > gains:
        return True
    return bool(is_right.mean() >= 0.9 and gains >= (15 if is_learnt else 10))


def best_assignment(votes: Votes, given: Ints, classes: int) -> Ints:
    """One class for each number, by falling evidence. One without any keeps its class if it is free."""
    pairs, count = np.unique(np.stack([votes.said, votes.meant]), axis=1, return_counts=True)
    class_of, free = np.full(len(given), -1), set(range(classes))
    by_evidence = pairs.T[np.argsort(-count, kind="stable")].tolist()
    for number, label in [*by_evidence, *enumerate(given.tolist())]:
        if class_of[number] < 0 and label in free:
            class_of[number] = label
            free.remove(label)
    displaced = np.flatnonzero((class_of < 0) & (given >= 0))
    for number, label in zip(displaced, sorted(free), strict=False):
        class_of[number] = label
    return class_of
