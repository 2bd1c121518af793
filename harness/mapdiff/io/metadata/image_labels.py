"""Open Images' image-level labels, which say that a class is on an image or is not."""

from dataclasses import replace
from pathlib import Path

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.names import CLASS_SPELLINGS, UNKNOWN, find_images, find_names
from mapdiff.io.options import cannot_apply
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, read_csv

_IMAGE = IMAGE_HEADINGS
_CLASS = ("labelname", "classname", "class", "label", "category", "name", "categoryid", "classid")


def with_image_labels(labels: Annotations, path: Path) -> Annotations:
    """A confidence of 1 says that the class is there, and 0 that it is not."""
    if not (table := read_csv(path, (_IMAGE, _CLASS, ["confidence"]))):
        raise InputError("format", f"{path} needs the columns ImageID, LabelName and Confidence.")
    names, words = (table.texts(table.find(*headings) or "") for headings in (_IMAGE, _CLASS))
    listed = [Image(name=name) for name in dict.fromkeys(names)]
    if not labels.lists_images:
        rows = zip(listed, find_images(listed, labels.images), strict=True)
        labels = labels.with_background([image for image, row in rows if row == UNKNOWN])
    classes = list(labels.classes)
    if not labels.lists_classes:
        known = {category.name for category in classes}
        classes += [Category(name=word) for word in sorted(set(words) - known)]
    image_of = dict(
        zip(dict.fromkeys(names), find_images(listed, labels.images).tolist(), strict=True)
    )
    class_of = find_names(words, [c.name or str(c.id) for c in classes], CLASS_SPELLINGS).tolist()

    if max(image_of.values(), default=-1) < 0:
        raise cannot_apply("image_labels", f"{path} has none of the images of {labels.source}")
    if max(class_of) < 0:
        raise cannot_apply("image_labels", f"{path} has none of the classes of {labels.source}")

    absent = {image: list(labels.absent.get(image, ())) for image in range(len(labels.images))}
    present = {image: list(own) for image, own in labels.present.items()}
    for name, label, confidence in zip(names, class_of, table.numbers("confidence"), strict=True):
        if image_of[name] >= 0 and label >= 0:
            (present if confidence > 0 else absent).setdefault(image_of[name], []).append(label)
    return replace(labels, classes=classes, absent=absent, present=present)
