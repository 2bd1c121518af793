"""Class numbers that mean other classes than they are being taken for."""

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.doctor.mistake import Mistake
from mapdiff.io.annotations import Annotations
from mapdiff.io.evidence import Sample, confident_sample
from mapdiff.io.joining.classes import ClassJoin
from mapdiff.io.joining.numberings import MEANINGS, has_ids, key_of, numbered

THOROUGH_PAIRS = 600_000


def is_decisive(other: Ints, given: Ints, said: Ints, meant: Ints, learnt: bool) -> bool:
    """On the detections whose class would change. A mapping `learnt` from them must do better still."""
    changed = other[said] != given[said]
    said, meant = said[changed], meant[changed]
    right, was_right = other[said] == meant, np.count_nonzero(given[said] == meant)
    gains = np.count_nonzero(right) - learnt * len(set(said.tolist()))
    unknown = np.count_nonzero(right & (given[said] < 0))
    needed = 10 if not len(right) or right.mean() < 0.75 else 3 if unknown else 4
    if gains < needed or gains < 4 * was_right or right.mean() < 0.6:
        return False
    # A weak model that calls everything one class makes that one number look misplaced.
    convinced = 2 * np.bincount(said, right) > np.maximum(np.bincount(said), 3)
    return bool(
        convinced.sum() >= 2
        or 2 * unknown > gains
        or (right.mean() >= 0.95 and gains >= 10 and not learnt)
    )


def best_assignment(said: Ints, meant: Ints, given: Ints, classes: int) -> Ints:
    """One class for each number, by falling evidence. Those without any keep theirs if it is free."""
    pairs, count = np.unique(np.stack([said, meant]), axis=1, return_counts=True)
    other, free = np.full(len(given), -1), set(range(classes))
    by_evidence = pairs.T[np.argsort(-count, kind="stable")].tolist()
    for number, label in [*by_evidence, *enumerate(given.tolist())]:
        if other[number] < 0 and label in free:
            other[number] = label
            free.remove(label)
    for number, label in zip(
        np.flatnonzero((other < 0) & (given >= 0)), sorted(free), strict=False
    ):
        other[number] = label
    return other


def misread_classes(
    truth: Annotations, found: Annotations, join: ClassJoin, data: Dataset, sample: Sample
) -> Mistake | None:
    said, meant = sample.votes
    given, numbers, classes = join.class_of, join.numbers, truth.classes
    if numbers is None or not is_suspect(given, said, meant):
        return None
    sample = confident_sample(data, pairs=THOROUGH_PAIRS)
    said, meant = sample.votes
    if len(said) < 30 and not sample.is_tight:
        return None
    names = [
        name
        for name in MEANINGS
        if has_ids(classes) or name not in ("ids", "ids+1", "ids-1", "coco80")
    ]
    readings = {name: numbered(name, numbers, classes, np.arange(len(classes))) for name in names}

    def merit(class_of: Ints) -> tuple[int, int]:
        return int((class_of[said] == meant).sum()), -int(join.used[class_of < 0].sum())

    name = max(readings, key=lambda name: merit(readings[name]))
    other, learnt = readings[name], best_assignment(said, meant, given, len(classes))
    # A usual numbering is preferred, unless it explains less or strands numbers that were valid.
    lead = merit(learnt)[0] - merit(other)[0]
    is_rival = lead >= 2 + len(said) / 100 or (lead > 0 and merit(other)[1] < merit(given)[1])
    if is_decisive(learnt, given, said, meant, True) and (
        is_rival or not is_decisive(other, given, said, meant, False)
    ):
        other, cause = learnt, "are in another order than the labels'"
        name = ",".join(
            f"{n}={key_of(classes, c)}" for n, c in zip(numbers, other, strict=True) if c >= 0
        )
    elif is_decisive(other, given, said, meant, False):
        cause = f"are {MEANINGS[name]}"
    else:
        return None

    ids = [key for label in range(len(classes)) if isinstance(key := key_of(classes, label), int)]
    code = "category-offset" if ids and max(ids) - min(ids) < len(ids) else "category-contiguous"
    if name not in MEANINGS or name.startswith("alphabetical"):
        code = "category-permuted"
    shares = (f"{np.mean(class_of[said] == meant):.0%}" for class_of in (given, other))
    why = "{} of confident detections on an object have its class as given, and {} that way".format(
        *shares
    )
    message = f"The class numbers of {found.source} {cause}: {why}."
    if name not in MEANINGS:
        message += (
            " The repair is read from the boxes; --class-names with the model's names is surer."
        )
    return Mistake(code, message, ["--classes", name])


def is_suspect(given: Ints, said: Ints, meant: Ints) -> bool:
    """Some number lands on its own class less often than not."""
    votes, right = np.bincount(said), np.bincount(said, given[said] == meant)
    return bool(((votes >= 3) & (3 * right < votes)).any() or 2 * right.sum() < votes.sum())
