"""What the detections' class numbers may mean. Each numbering has a name that `--classes` takes."""

import re
from collections.abc import Sequence

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.data.reading import CLASS_JOINS
from mapdiff.io.annotations import Category, Key, plain
from mapdiff.io.names import CLASS_SPELLINGS, UNKNOWN, find_ids, find_names

COCO_IDS = [i for i in range(1, 91) if i not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
VOC_NAMES = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike"
    " person pottedplant sheep sofa train tvmonitor"
).split()
# For a sentence that starts "The class numbers are".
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
    "voc0": "counting VOC's 20 classes from 0",
    "voc1": "counting VOC's 20 classes from 1",
    "names": "the names of the labels' classes",
}


def has_ids(classes: Sequence[Category]) -> bool:
    return any(category.id is not None for category in classes)


def names_of(classes: Sequence[Category]) -> list[str | None]:
    return [category.name for category in classes]


def key_of(classes: Sequence[Category], label: int) -> Key:
    """What `--classes` calls one of the labels' classes: its id, or else its name or its index."""
    category = classes[label]
    if category.id is not None:
        return category.id
    name = category.name
    return name if name and name == name.strip() and not re.search("[,=]", name) else label


def indices(numbering: str, numbers: Sequence[Key]) -> list[int]:
    """For a numbering that counts along a list, each number's place in it, or -1."""
    if numbering == "coco91":
        return find_ids(numbers, COCO_IDS).tolist()
    first = int(numbering[-1])
    return [n - first if isinstance(n, int) and first <= n < 1 << 31 else -1 for n in numbers]


def numbered(
    numbering: str, numbers: Sequence[Key], classes: Sequence[Category], order: Ints
) -> Ints:
    """Each number's class, or UNKNOWN. `order` lists the classes as the model counts them."""
    ids = [category.id for category in classes]
    if numbering not in MEANINGS:
        pairs = pairs_in(numbering, classes)
        return np.array([pairs.get(number, UNKNOWN) for number in numbers], int)
    if numbering == "names":
        return find_names(list(map(str, numbers)), names_of(classes), CLASS_SPELLINGS)
    if numbering.startswith("ids"):
        step = int(numbering[3:] or 0)
        return find_ids([n + step if isinstance(n, int) else n for n in numbers], ids)
    if numbering == "coco80":
        places = indices("from0", numbers)
        return find_ids([COCO_IDS[i] if 0 <= i < len(COCO_IDS) else None for i in places], ids)
    if numbering.startswith("alphabetical"):
        order = np.array(sorted(range(len(classes)), key=lambda i: classes[i].name or ""), int)
    elif numbering.startswith("voc"):
        order = find_names(VOC_NAMES, names_of(classes), CLASS_SPELLINGS)
    places = indices(numbering, numbers)
    return np.array(
        [max(order[i], UNKNOWN) if 0 <= i < len(order) else UNKNOWN for i in places], int
    )


def pairs_in(text: str, classes: Sequence[Category]) -> dict[Key, int]:
    """From `0=3,1=person,lorry=truck`: the labels' class for each of the detections' that is listed."""
    pairs = [item.partition("=") for item in re.split(r"\s*,\s*", text.strip(" ,"))]
    if not all(equals for _, equals, _ in pairs):
        takes = f"{', '.join(CLASS_JOINS)}, or pairs as in 0=3,1=person"
        raise InputError("usage", f"--classes takes {takes}, not {text[:60]}.")
    targets = [target.strip() for *_, target in pairs]
    by_id = find_ids(targets, [category.id for category in classes])
    by_name = find_names(targets, names_of(classes), CLASS_SPELLINGS)
    by_index = find_ids(targets, [] if has_ids(classes) else range(len(classes)))
    table: dict[Key, int] = {}
    for (source, _, _), target, *rows in zip(pairs, targets, by_id, by_name, by_index, strict=True):
        if max(rows) < 0:
            raise InputError("usage", f"--classes names {target}, which is no class of the labels.")
        label = next(int(row) for row in rows if row >= 0)
        if table.setdefault(plain(source.strip()), label) != label:
            raise InputError("usage", f"--classes gives {source.strip()} two classes.")
    return table


def canonical(numbering: str, classes: Sequence[Category], order: Ints) -> str:
    """One text for each map from numbers to classes, however it was arrived at."""
    if numbering in ("ids", "names"):
        return numbering
    if numbering in MEANINGS:
        ids = (plain(category.id) for category in classes if category.id is not None)
        near_ids = {key + step for key in ids if isinstance(key, int) for step in (-1, 0, 1)}
        numbers: list[Key] = [*sorted({*range(max(len(order), len(classes), 90) + 1), *near_ids})]
    else:
        numbers = sorted(pairs_in(numbering, classes), key=lambda key: (isinstance(key, str), key))
    class_of = numbered(numbering, numbers, classes, order)
    if numbering in MEANINGS:
        for name in ("ids", "from0", "from1", numbering):
            if (numbered(name, numbers, classes, np.arange(len(classes))) == class_of).all():
                return name
    pairs = zip(numbers, class_of.tolist(), strict=True)
    return ",".join(f"{number}={key_of(classes, label)}" for number, label in pairs if label >= 0)
