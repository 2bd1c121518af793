"""Some of a data set's images or classes, as a data set of their own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.dataset import Dataset, Images, Rows
from mapdiff.data.lookup import UNKNOWN, locate_classes, locate_images, refuse_unknown
from mapdiff.data.messages import Finding, InputError, counted, examples

Selection = str | int | Iterable[str | int] | Flags


def subset(
    data: Dataset, images: Selection | None = None, classes: Selection | None = None
) -> Dataset:
    """Keep some images or classes, as pycocotools' `imgIds` and `catIds` do.

    Args:
        data: Ground truth and detections.
        images: File names, stems or integer ids, or one boolean for each image. None keeps all.
        classes: Class names, or one boolean for each class. None keeps all.

    Returns:
        The smaller data set, in the original's order, with a finding that says what was left out.

    Raises:
        InputError: A name is unknown or ambiguous, or no object is left.

    Example:
        >>> subset(load(*demo_files()), classes=["car", "bus"]).classes
        ('car', 'bus')
    """
    keep_images = image_mask(data, images)
    keep_classes = _mask(data, "class", classes)
    if keep_images.all() and keep_classes[data.scored_classes].all():
        return data
    kept = restricted(data, keep_images, keep_classes)
    smaller = without_unscored(kept)
    if len(data.objects) and not len(smaller.objects):
        raise InputError(
            "empty-subset",
            f"The subset has no objects to score, in {counted(len(smaller.images), 'image')} and"
            f" {counted(len(smaller.classes), 'class')} ({examples(smaller.classes)}).",
        )
    reading = data.reading
    if not keep_images.all():
        reading = replace(reading, only_images=len(smaller.images))
    if not keep_classes[data.scored_classes].all():
        reading = replace(reading, only_classes=smaller.classes)
    findings = (*data.findings, _left_out(without_unscored(data), smaller))
    return replace(kept, reading=reading, findings=findings)


def image_mask(data: Dataset, images: Selection | None) -> Flags:
    """For each image, whether it is among those that `images` names."""
    return _mask(data, "image", images)


def restricted(data: Dataset, keep_images: Flags, keep_classes: Flags) -> Dataset:
    """The data with only these images and classes to score, numbered afresh. Nothing is checked.

    KITTI's classes depend on each other: a car that is detected on a van is ignored, and a short
    detection of any class can take an object. There the other classes stay, marked as unscored.
    """
    scored = keep_classes & data.scored_classes
    if scored.all() or not _is_kitti(data):
        return _without_rest(data, keep_images, scored)
    smaller = _without_rest(data, keep_images, np.ones_like(scored))
    return replace(smaller, unscored_classes=tuple(compress(data.classes, ~scored)))


def without_unscored(data: Dataset) -> Dataset:
    """The data without the classes that are marked as unscored, for a tool that would score them."""
    if not data.unscored_classes:
        return data
    return _without_rest(data, np.ones(len(data.images), bool), data.scored_classes)


def _is_kitti(data: Dataset) -> bool:
    """In another format, KITTI's labels are known by their classes and attributes."""
    if data.benchmark == "kitti":
        return True
    names = {name.casefold() for name in data.classes}
    return {"car", "cyclist"} <= names and "truncation" in data.objects.attributes


def _without_rest(data: Dataset, keep_images: Flags, keep_classes: Flags) -> Dataset:
    new_image, new_label = np.cumsum(keep_images) - 1, np.cumsum(keep_classes) - 1

    def kept_rows(rows: Rows) -> Rows:
        kept = rows.where(keep_images[rows.image] & keep_classes[rows.label])
        return replace(kept, image=new_image[kept.image], label=new_label[kept.label])

    def kept_groups(groups: Ints) -> Ints:
        image, label = np.divmod(groups, max(len(keep_classes), 1))
        keep = keep_images[image] & keep_classes[label]
        renumbered: Ints = new_image[image[keep]] * keep_classes.sum() + new_label[label[keep]]
        return renumbered

    removed = (*data.removed_objects, data.objects.where(~keep_classes[data.objects.label]))
    removed = tuple(rows.where(keep_images[rows.image]) for rows in removed)
    federation = replace(
        data.federation,
        listed=data.federation.listed[keep_images],
        verified=kept_groups(data.federation.verified),
        partial=kept_groups(data.federation.partial),
        frequency=tuple(compress(data.federation.frequency, keep_classes)),
    )
    return replace(
        data,
        images=_kept_images(data.images, keep_images),
        classes=tuple(compress(data.classes, keep_classes)),
        class_ids=tuple(compress(data.class_ids, keep_classes)),
        objects=kept_rows(data.objects),
        detections=kept_rows(data.detections),
        federation=federation,
        unscored_classes=(),
        removed_objects=tuple(
            replace(rows, image=new_image[rows.image]) for rows in removed if len(rows)
        ),
        dropped_classes=(*data.dropped_classes, *compress(data.classes, ~keep_classes)),
    )


def _kept_images(images: Images, keep: Flags) -> Images:
    return replace(
        images,
        names=tuple(compress(images.names, keep)),
        size=images.size[:, keep],
        ids=tuple(compress(images.ids, keep)),
        id_rank=np.argsort(np.argsort(images.id_rank[keep], kind="stable")),
        attributes=images.attributes.take(np.flatnonzero(keep)),
        files=tuple(compress(images.files, keep)),
    )


def _mask(data: Dataset, kind: str, selection: Selection | None) -> Flags:
    known: Sequence[str] = data.images.names if kind == "image" else data.classes
    if selection is None:
        return np.ones(len(known), bool)
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        selection = [selection]
    wanted = [item.item() if hasattr(item, "item") else item for item in selection]
    keep = np.zeros(len(known), bool)
    if wanted and all(isinstance(item, bool) for item in wanted):
        if len(wanted) != len(known):
            message = f"{len(wanted):,} booleans were given for {counted(len(known), kind)}."
            raise InputError("usage", message)
        keep[:] = wanted
    else:
        names = [item if isinstance(item, int) else str(item) for item in wanted]
        rows = (
            locate_images(data.images, names) if kind == "image" else locate_classes(known, names)
        )
        if kind == "class":
            _refuse_class_ids(data, [str(name) for name in compress(names, rows == UNKNOWN)])
        refuse_unknown(kind, names, rows, known)
        keep[rows] = True
    if not keep.any():
        raise InputError("empty-subset", f"The subset is empty: no {kind} was picked.")
    return keep


def _refuse_class_ids(data: Dataset, unknown: Sequence[str]) -> None:
    """A number could be the labels' id or a model's index, and the two differ, as on COCO."""
    name_of = dict(zip(map(str, data.class_ids), data.classes, strict=True))
    if unknown and all(text.isdecimal() for text in unknown):
        meanings = [f"{text} is {name_of[text]}" for text in unknown if text in name_of]
        message = f"Classes go by name, not by number. The labels have {examples(data.classes)}."
        if meanings:
            message = f"Classes go by name. Among the labels' ids, {examples(meanings, most=8)}."
        raise InputError("unknown-class", message)


def _left_out(data: Dataset, smaller: Dataset) -> Finding:
    scored = []
    if len(smaller.images) < len(data.images):
        scored.append(f"{len(smaller.images):,} of {counted(len(data.images), 'image')}")
    if len(smaller.classes) < len(data.classes):
        scored.append(f"{len(smaller.classes):,} of {counted(len(data.classes), 'class')}")
    objects = int(data.objects_by_image().sum() - smaller.objects_by_image().sum())
    detections = len(data.detections) - len(smaller.detections)
    message = (
        f"Only {' and '.join(scored)} are scored. Left out: {counted(objects, 'object')} and"
        f" {counted(detections, 'detection')}"
    )
    scored_names = set(smaller.classes)
    if left_out := [name for name in data.classes if name not in scored_names]:
        message += f" (not scored: {examples(left_out)})"
    return Finding("subset", message + ".", objects)
