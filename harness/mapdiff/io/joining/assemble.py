"""Two sides into one Dataset, once it is known which images and classes are the same."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections, Federation, Images, Objects
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.data.shapes import Shapes
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.names import title


def assemble(labels: Annotations, detections: Annotations, image_of: Ints) -> Dataset:
    """`image_of` takes the detections' images to the labels'. Their classes are still their own."""
    images = images_of(labels)
    return Dataset(
        images,
        _class_titles(labels.classes),
        whole_ids(labels.classes),
        _objects_of(labels, images),
        detections_of(detections, image_of, images),
        _federation_of(labels),
        geometry=labels.geometry,
        benchmark=labels.benchmark or detections.benchmark,
    )


def with_classes(data: Dataset, labels: Annotations, class_of: Ints) -> Dataset:
    """The data with the detections' classes taken to the labels', which may have gained some."""
    detections = replace(data.detections, label=class_of[data.detections.label])
    return replace(
        data,
        classes=_class_titles(labels.classes),
        class_ids=whole_ids(labels.classes),
        detections=detections.where(detections.label >= 0),
        federation=_federation_of(labels),
    )


def images_of(labels: Annotations) -> Images:
    images = labels.images
    size = np.array([[i.width for i in images], [i.height for i in images]], np.float64)
    id_rank = np.arange(len(images))
    if all(isinstance(image.id, str) for image in images):
        in_order = sorted(range(len(images)), key=lambda index: str(images[index].id))
        id_rank[in_order] = np.arange(len(images))
    files = tuple(image.file for image in images)
    names, ids = tuple(map(title, images)), whole_ids(images)
    return Images(names, size, ids, id_rank, labels.image_attributes, files if any(files) else ())


def detections_of(detections: Annotations, image_of: Ints, images: Images) -> Detections:
    assert detections.score is not None
    image = np.append(np.maximum(image_of, -1), -1)[detections.image]
    shapes, boxes = _placed(detections, image, images)
    position = np.arange(len(image))
    rows = Detections(image, detections.label, boxes, position, detections.score, shapes=shapes)
    return rows.where((image >= 0) & (detections.label >= 0)).by_image()


def whole_ids(items: Sequence[Image] | Sequence[Category]) -> tuple[int, ...]:
    """The items' own ids if they are distinct whole numbers, and otherwise numbers from 1."""
    ids = [item.id for item in items if type(item.id) is int]
    return tuple(ids if len(set(ids)) == len(items) else range(1, len(items) + 1))


def in_pixels(
    side: Annotations, image: Ints, images: Images, rows: Ints | slice = slice(None)
) -> Boxes:
    """The boxes of the given rows, each on its `image`."""
    numbers, units = side.numbers[:, rows], side.box_format.units
    if units in ("pixels", "unsized"):
        return side.box_format.boxes(numbers)
    size: Floats = np.append(images.size, [[1], [1]], axis=1)[:, image]
    if len(unsized := np.unique(image[np.isinf(size).any(axis=0)])):
        names = examples(images.names[index] for index in unsized[:4])
        raise InputError(
            "image-size-missing",
            f"{side.source} gives boxes in {units}, but no size is known for"
            f" {counted(len(unsized), 'image')} ({names}). Put the images beside the labels, or give"
            " --image-sizes: a CSV file of image, width and height, or WIDTHxHEIGHT if all the"
            " original images have one size.",
        )
    return side.box_format.boxes(numbers, size)


def _class_titles(classes: Sequence[Category]) -> tuple[str, ...]:
    """A distinct name for each class."""
    ids = [index if category.id is None else category.id for index, category in enumerate(classes)]
    names = [category.name or str(key) for category, key in zip(classes, ids, strict=True)]
    uses = Counter(names)
    return tuple(f"{n} (id {key})" if uses[n] > 1 else n for n, key in zip(names, ids, strict=True))


def _placed(side: Annotations, image: Ints, images: Images) -> tuple[Shapes | None, Boxes]:
    boxes = in_pixels(side, image, images)
    if side.geometry == "box":
        return None, boxes
    from mapdiff.io.shapes import shapes_of

    # Rows on unknown images are dropped later. Their size is NaN.
    return shapes_of(side, np.append(images.size, [[np.nan], [np.nan]], axis=1)[:, image], boxes)


def _objects_of(labels: Annotations, images: Images) -> Objects:
    shapes, boxes = _placed(labels, labels.image, images)
    position = np.arange(len(labels.image))
    area = shapes.area if shapes and labels.geometry != "keypoints" else boxes.area
    unset = np.zeros(len(position), bool)
    columns = {
        "area": area,
        "crowd": unset,
        "difficult": unset,
        "ignore": unset,
        "id": position + 1,
        "last_with_id": position,
        "outline": np.zeros_like(position),
        **labels.columns,
    }
    if "area" in labels.columns:
        stated = _area_in_pixels(labels, images)
        columns["area"] = np.where(np.isnan(stated), area, stated)
    objects = Objects(
        labels.image,
        labels.label,
        boxes,
        position,
        shapes=shapes,
        attributes=labels.attributes,
        **columns,
    )
    return objects.where((labels.image >= 0) & (labels.label >= 0)).by_image()


def _area_in_pixels(labels: Annotations, images: Images) -> Floats:
    """A stated area is in the boxes' units, but beside fractions a large one is in pixels."""
    area: Floats = labels.columns["area"]
    units = labels.box_format.units
    if units in ("pixels", "unsized") or (units == "fractions" and (area > 4).any()):
        return area
    scale, _ = labels.box_format.to_pixels(
        np.append(images.size, [[1], [1]], axis=1)[:, labels.image]
    )
    return area * scale[0] * scale[1]


def _federation_of(labels: Annotations) -> Federation:
    def groups(classes: Mapping[int, list[int]]) -> Ints:
        count = len(labels.classes)
        return np.array(
            [image * count + label for image in classes for label in classes[image]], int
        )

    listed = np.zeros(len(labels.images), bool)
    listed[[*labels.absent, *labels.present]] = True
    verified = np.concatenate([groups(labels.absent), groups(labels.present)])
    frequency = tuple(labels.frequency.get(index, "") for index in range(len(labels.classes)))
    return Federation(listed, verified, groups(labels.partial), frequency)
