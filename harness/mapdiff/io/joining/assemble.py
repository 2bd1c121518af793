"""Two sheets into one Dataset, once it is known which images and classes are the same."""

from collections import Counter
from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections, Federation, Images, Objects
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.data.shapes import Shapes
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.names import title


def assemble(truth: Annotations, found: Annotations, image_of: Ints) -> Dataset:
    """`image_of` takes the detections' images to the labels'. Their classes are still their own."""
    images = images_of(truth.images)
    return Dataset(
        images,
        class_titles(truth.classes),
        whole_ids(truth.classes),
        objects_of(truth, images),
        detections_of(found, image_of, images),
        federation_of(truth),
        geometry=truth.geometry,
    )


def detections_of(found: Annotations, image_of: Ints, images: Images) -> Detections:
    assert found.score is not None
    image = np.append(image_of, -1)[found.image]
    shapes, boxes = placed(found, image, images)
    detections = Detections(
        image, found.label, boxes, np.arange(len(image)), found.score, shapes=shapes
    )
    return detections.where((image >= 0) & (found.label >= 0)).by_image()


def with_classes(data: Dataset, truth: Annotations, class_of: Ints) -> Dataset:
    """The data with the detections' classes taken to the labels', which may have gained some."""
    detections = replace(data.detections, label=class_of[data.detections.label])
    return replace(
        data,
        classes=class_titles(truth.classes),
        class_ids=whole_ids(truth.classes),
        detections=detections.where(detections.label >= 0),
        federation=federation_of(truth),
    )


def images_of(images: list[Image]) -> Images:
    size = np.array([[i.width for i in images], [i.height for i in images]], np.float64)
    id_rank = np.arange(len(images))
    if all(isinstance(image.id, str) for image in images):
        id_rank[sorted(range(len(images)), key=lambda i: str(images[i].id))] = np.arange(
            len(images)
        )
    return Images(tuple(map(title, images)), size, whole_ids(images), id_rank)


def whole_ids(items: list[Image] | list[Category]) -> tuple[int, ...]:
    ids = [item.id for item in items if type(item.id) is int]
    return tuple(ids if len(set(ids)) == len(items) else range(1, len(items) + 1))


def class_titles(classes: list[Category]) -> tuple[str, ...]:
    """A distinct name for each class."""
    ids = [index if category.id is None else category.id for index, category in enumerate(classes)]
    names = [category.name or str(key) for category, key in zip(classes, ids, strict=True)]
    uses = Counter(names)
    return tuple(f"{n} (id {key})" if uses[n] > 1 else n for n, key in zip(names, ids, strict=True))


def placed(sheet: Annotations, image: Ints, images: Images) -> tuple[Shapes | None, Boxes]:
    boxes = in_pixels(sheet, image, images)
    if sheet.geometry == "box":
        return None, boxes
    from mapdiff.io.shapes import shapes_of

    # Rows on unknown images are dropped later. Their size is NaN.
    return shapes_of(sheet, np.append(images.size, [[np.nan], [np.nan]], axis=1)[:, image], boxes)


def in_pixels(sheet: Annotations, image: Ints, images: Images) -> Boxes:
    if sheet.box_format.units == "pixels":
        return sheet.box_format.boxes(sheet.numbers)
    size: Floats = np.append(images.size, [[1], [1]], axis=1)[:, image]
    if len(unsized := np.unique(image[np.isinf(size).any(axis=0)])):
        which = (
            f"{counted(len(unsized), 'image')} ({examples(images.names[i] for i in unsized[:4])})"
        )
        raise InputError(
            "image-size-missing",
            f"{sheet.source} gives boxes in {sheet.box_format.units}, but no size is known for {which}."
            " Put the images beside the labels, or give --image-sizes: a CSV file of"
            " image, width and height, or WIDTHxHEIGHT if all the original images have one size.",
        )
    return sheet.box_format.boxes(sheet.numbers, size)


def objects_of(sheet: Annotations, images: Images) -> Objects:
    (shapes, boxes), position = placed(sheet, sheet.image, images), np.arange(len(sheet.image))
    area = shapes.area if shapes and sheet.geometry != "keypoints" else boxes.area
    unset = np.zeros(len(position), bool)
    columns = {
        "area": area,
        "crowd": unset,
        "difficult": unset,
        "ignore": unset,
        "id": position + 1,
        "last_with_id": position,
        "outline": np.zeros_like(position),
    }
    columns |= sheet.columns
    columns["area"] = np.where(np.isnan(columns["area"]), area, columns["area"])
    objects = Objects(sheet.image, sheet.label, boxes, position, shapes=shapes, **columns)
    return objects.where((sheet.image >= 0) & (sheet.label >= 0)).by_image()


def federation_of(sheet: Annotations) -> Federation:
    def groups(labels: dict[int, list[int]]) -> Ints:
        count = len(sheet.classes)
        return np.array([image * count + label for image in labels for label in labels[image]], int)

    listed = np.zeros(len(sheet.images), bool)
    listed[[*sheet.absent, *sheet.present]] = True
    verified = np.concatenate([groups(sheet.absent), groups(sheet.present)])
    frequency = tuple(sheet.frequency.get(index, "") for index in range(len(sheet.classes)))
    return Federation(listed, verified, groups(sheet.partial), frequency)
