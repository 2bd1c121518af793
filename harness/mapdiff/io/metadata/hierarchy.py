"""Open Images' class hierarchy: an object of a class is also an object of every class above it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import Struct, field

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category
from mapdiff.io.parsing import json_files


class _Node(Struct):
    name: str = field(name="LabelName")
    children: list["_Node"] = field(name="Subcategory", default_factory=list)


def _ancestors_in(root: _Node) -> dict[str, set[str]]:
    """The classes above each class. The root stands for "anything", and is no class."""
    above: dict[str, set[str]] = defaultdict(set)
    pending: list[tuple[_Node, frozenset[str]]] = [(node, frozenset()) for node in root.children]
    while pending:
        node, path = pending.pop()
        above[node.name] |= path - {node.name}
        pending += [(child, path | {node.name}) for child in node.children]
    return above


def with_hierarchy(labels: Annotations, path: Path) -> Annotations:
    """Boxes and positive labels spread upward, and negative labels downward."""
    above = _ancestors_in(json_files.decode(path, _Node))
    classes = list(labels.classes)
    label_of = {str(key): label for label, category in enumerate(classes) for key in category}
    if not above.keys() & label_of.keys():
        raise InputError("hierarchy", f"{path} has none of the classes of {labels.source}.")
    for name in sorted(above.keys() - label_of.keys()):
        label_of[name] = len(classes)
        classes.append(Category(name=name))
    up, down = defaultdict(list), defaultdict(list)
    for name, ancestors in above.items():
        for ancestor in sorted(ancestors):
            up[label_of[name]].append(label_of[ancestor])
            down[label_of[ancestor]].append(label_of[name])

    def spread(by_image: Mapping[int, list[int]], to: dict[int, list[int]]) -> dict[int, list[int]]:
        return {
            image: [x for label in own for x in (label, *to[label])]
            for image, own in by_image.items()
        }

    # A file that is expanded already has each copy, and must not get it twice.
    boxes = [tuple(box) for box in labels.numbers.T.tolist()]
    keys = list(zip(labels.image.tolist(), labels.label.tolist(), boxes, strict=True))
    present = set(keys)
    copies = [
        (row, copy)
        for row, (image, label, box) in enumerate(keys)
        for copy in (label, *up[label])
        if copy == label or (image, copy, box) not in present
    ]
    rows, label = np.array(copies, int).reshape(-1, 2).T
    return replace(
        labels.take(rows),
        classes=classes,
        label=label,
        absent=spread(labels.absent, down),
        present=spread(labels.present, up),
    )
