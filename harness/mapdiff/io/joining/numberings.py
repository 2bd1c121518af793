"""What the detections' class numbers may mean. Each numbering has a name that `--classes` takes."""

import re

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Category, Key, plain
from mapdiff.io.names import CLASS_SPELLINGS, UNKNOWN, find_ids, find_names

COCO_IDS = [i for i in range(1, 91) if i not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
MEANINGS = {
    "ids": "the labels' ids",
    "from1": "counting from 1",
    "from0": "counting from 0",
    "ids+1": "one less than the labels' ids",
    "ids-1": "one more than the labels' ids",
    "coco91": "COCO's ids, with their gaps",
    "coco80": "counting COCO's 80 classes from 0",
    "alphabetical0": "counting from 0 in alphabetical order",
    "alphabetical1": "counting from 1 in alphabetical order",
}


def has_ids(classes: list[Category]) -> bool:
    return any(category.id is not None for category in classes)


def indices(name: str, numbers: list[Key]) -> list[int]:
    """Places in a list of classes, or -1."""
    if name == "coco91":
        return find_ids(numbers, COCO_IDS).tolist()
    return [
        max(n - int(name[-1]), -1) if isinstance(n, int) and n < 1 << 31 else -1 for n in numbers
    ]


def numbered(name: str, numbers: list[Key], classes: list[Category], order: Ints) -> Ints:
    """Each number's class. `order` lists the classes as the model counts them."""
    ids = [category.id for category in classes]
    if name.startswith("ids"):
        return find_ids([n + int(name[3:] or 0) if isinstance(n, int) else n for n in numbers], ids)
    if name == "coco80":
        return find_ids([dict(enumerate(COCO_IDS)).get(n) for n in numbers], ids)  # type: ignore[arg-type]
    if name.startswith("alphabetical"):
        order = np.array(sorted(range(len(classes)), key=lambda i: classes[i].name or ""), int)
    elif name not in MEANINGS:
        return mapped(name, numbers, classes)
    return np.array(
        [order[i] if 0 <= i < len(order) else UNKNOWN for i in indices(name, numbers)], int
    )


def key_of(classes: list[Category], label: int) -> Key:
    """What `--classes` calls a class."""
    return label if (key := classes[label].id) is None else key


def mapped(text: str, numbers: list[Key], classes: list[Category]) -> Ints:
    """From `0=3,1=person`. A number that is not listed is dropped."""
    pairs = [item.partition("=") for item in re.split(r"\s*,\s*", text.strip(" ,"))]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(
            "usage", f"--classes takes {', '.join(MEANINGS)}, or pairs as in 0=3,1=person."
        )
    targets = [target.strip() for *_, target in pairs]
    labels = find_ids(list(targets), [key_of(classes, label) for label in range(len(classes))])
    labels = np.where(
        labels < 0, find_names(targets, [c.name for c in classes], CLASS_SPELLINGS), labels
    )
    for index in np.flatnonzero(labels < 0)[:1]:
        raise InputError(
            "usage", f"--classes names {targets[index]}, which is no class of the labels."
        )
    table = {
        plain(number.strip()): label for (number, *_), label in zip(pairs, labels, strict=True)
    }
    return np.array([table.get(number, UNKNOWN) for number in numbers], int)
