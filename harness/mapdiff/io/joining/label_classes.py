"""Changes to the labels' classes that come before the join: naming, merging, ignore regions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.messages import counted
from mapdiff.data.reading import CLASS_JOINS
from mapdiff.io.annotations import EVERY_CLASS, LEFT_OUT, Annotations, Category, Codes, plain
from mapdiff.io.joining.numberings import has_ids, indices, names_of
from mapdiff.io.names import CLASS_SPELLINGS, find_names, loose_name
from mapdiff.io.options import Options, cannot_apply

_ANY_CLASS = Category(1, "object")


def with_label_classes(labels: Annotations, options: Options) -> Annotations:
    """The labels with their classes named or merged as the options say, and ignore regions as crowds."""
    names = model_names(options)
    if names and has_ids(labels.classes) and not any(names_of(labels.classes)):
        labels = _named_by_id(labels, names)
    how = stated_join(options)
    if how == "any":
        labels = replace(_merged(labels, [_ANY_CLASS] * len(labels.classes)), classes=[_ANY_CLASS])
        labels = replace(
            labels, absent={}, present={}, partial={}, frequency={}, lists_classes=True
        )
    elif how == "anycase":
        uses = np.bincount(labels.label[labels.label >= 0], minlength=len(labels.classes))
        groups = spelled_alike(labels.classes).values()
        commonest = {label: max(group, key=uses.__getitem__) for group in groups for label in group}
        labels = _merged(labels, [labels.classes[commonest.get(i, i)] for i in range(len(uses))])
    return _with_regions_as_crowds(labels)


def with_sole_class(
    labels: Annotations, detections: Annotations, options: Options
) -> tuple[Annotations, Annotations]:
    """A side without a class column has the other side's class, if that has only one."""
    is_stated = options.classes == "any" or "=" in (options.classes or "")
    if (labels.has_classes and detections.has_classes) or is_stated:
        return labels, detections
    if (
        find_names(names_of(detections.classes), names_of(labels.classes), CLASS_SPELLINGS) >= 0
    ).any():
        return labels, detections
    other = labels if not detections.has_classes else detections
    in_use = np.unique(other.label[other.label >= 0]) if len(other.classes) > 1 else [0]
    if len(in_use) != 1 or not (labels.classes and detections.classes):
        return labels, detections
    sole = other.classes[in_use[0]]
    if other is labels and sole.name:
        return labels, replace(detections, classes=[Category(name=sole.name)])
    if other is labels:
        return labels, replace(
            detections, classes=[Category(sole.id or int(in_use[0]))], class_numbers="ids"
        )
    name = sole.name or labels.classes[0].name
    classes = [c._replace(name=name) if c == sole else c for c in detections.classes]
    return replace(labels, classes=[labels.classes[0]._replace(name=name)]), replace(
        detections, classes=classes
    )


def stated_join(options: Options) -> str | None:
    how = options.classes and options.classes.strip()
    return how.lower() if how and how.lower() in CLASS_JOINS else how


def model_names(options: Options) -> list[str] | None:
    if options.class_names is None:
        return None
    from mapdiff.io.metadata.class_names import stated_names

    return stated_names(options)


def spelled_alike(classes: Sequence[Category]) -> dict[str, list[int]]:
    """The groups of classes whose names differ only in letter case, spaces or underscores."""
    groups = defaultdict(list)
    for label, category in enumerate(classes):
        if category.name:
            groups[loose_name(category.name)].append(label)
    return {name: group for name, group in groups.items() if len(group) > 1}


def _named_by_id(labels: Annotations, names: list[str]) -> Annotations:
    """Names go to ids from 0, or from 1 where the highest id would otherwise have none."""
    ids = [plain(category.id or 0) for category in labels.classes]
    for numbering in ("from0", "from1", "coco91"):
        places = indices(numbering, ids)
        if min(places) >= 0 and max(places) < len(names):
            classes = [
                c._replace(name=names[i]) for c, i in zip(labels.classes, places, strict=True)
            ]
            return replace(labels, classes=classes)
    reason = f"its {counted(len(names), 'name')} do not cover the ids of {labels.source}"
    raise cannot_apply("class_names", reason)


def _merged(labels: Annotations, becomes: Sequence[Category]) -> Annotations:
    """The labels with each class replaced by the given one."""
    classes = Codes[Category]()
    new = classes.of(becomes)

    def moved(by_image: dict[int, list[int]]) -> dict[int, list[int]]:
        return {image: new[own].tolist() for image, own in by_image.items()}

    return replace(
        labels,
        classes=list(classes),
        label=np.append(new, [EVERY_CLASS, LEFT_OUT])[labels.label],
        absent=moved(dict(labels.absent)),
        present=moved(dict(labels.present)),
        partial=moved(dict(labels.partial)),
        frequency={int(new[label]): value for label, value in labels.frequency.items()},
    )


def _with_regions_as_crowds(labels: Annotations) -> Annotations:
    """Each ignore region becomes one crowd of each class, where it stood among the rows."""
    is_region = labels.label == EVERY_CLASS
    if not is_region.any():
        return labels
    count = len(labels.classes)
    rows = np.repeat(np.arange(len(is_region)), np.where(is_region, count, 1))
    labels, is_crowd = labels.take(rows), is_region[rows]
    label = labels.label.copy()
    label[is_crowd] = np.tile(np.arange(count), np.count_nonzero(is_region))
    crowd = is_crowd | labels.columns.get("crowd", False)
    return replace(labels, label=label).with_columns(crowd=crowd)
