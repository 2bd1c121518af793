"""The one path from two sides that have been read to a Dataset with its Reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.data.reading import Reading
from mapdiff.io.annotations import Annotations, Key
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.geometries import made_comparable
from mapdiff.io.joining.assemble import assemble, with_classes
from mapdiff.io.joining.classes import ClassJoin, join_classes
from mapdiff.io.joining.images import ImageJoin, join_images
from mapdiff.io.joining.label_classes import with_label_classes, with_sole_class
from mapdiff.io.joining.stated import (
    with_background_sizes,
    with_measured_sizes,
    with_stated_boxes,
    with_stated_facts,
    without_pixels,
)
from mapdiff.io.options import Options


@dataclass(frozen=True, eq=False)
class Joined:
    """A Dataset, and how it came about. The doctor has not seen it yet."""

    data: Dataset
    unclassed: Dataset  # the same, but each detection's label is its index in `detections.classes`
    labels: Annotations  # with the settled box format, images and classes
    detections: Annotations
    options: Options
    image_of: Ints  # for each of the detections' images, the labels', or -1
    class_of: Ints  # for each of the detections' classes, the labels', or -1
    class_numbers: list[Key] | None  # of the detections' classes, unless they were joined by name
    # Why `data` must not be scored, though the doctor may know a repair. Its choices are untried.
    stop: InputError | None
    as_read: tuple[Annotations, Annotations]

    def retry(self, words: Sequence[str]) -> "Joined":
        """The same two sides with further options, such as `["--classes", "any"]`.

        Raises:
            InputError: They cannot be joined that way.
        """
        return join(*self.as_read, self.options.with_words(words))


def join(labels: Annotations, detections: Annotations, options: Options) -> Joined:
    """Settles how the two sides are to be understood, and makes one Dataset of them.

    Raises:
        InputError: An option cannot apply, or the facts leave several readings.
    """
    as_read = labels, detections
    labels = with_stated_facts(labels, options)
    labels, detections = made_comparable(labels, detections, options)
    labels, detections = with_stated_boxes(labels, detections, options)
    labels, detections = with_sole_class(labels, detections, options)
    labels = with_label_classes(labels, options)

    images = join_images(labels, detections, options)
    labels, detections = without_pixels(with_background_sizes(images.labels, options), detections)
    labels = with_measured_sizes(labels, detections)
    if labels.open_layouts or detections.open_layouts or detections.other_score_column:
        from mapdiff.io.joining.layouts import settle_layouts

        labels, detections = settle_layouts(labels, detections, images.image_of)
    unclassed = assemble(labels, detections, images.image_of)
    classes = join_classes(labels, detections, unclassed, options, as_read[0])
    labels = classes.labels

    data = replace(
        with_classes(unclassed, labels, classes.class_of),
        findings=(*labels.findings, *detections.findings),
        reading=_reading(labels, detections, images, classes, options),
    )
    return Joined(
        data,
        unclassed,
        labels,
        detections,
        options,
        images.image_of,
        classes.class_of,
        classes.numbers,
        images.stop or classes.stop,
        as_read,
    )


def _reading(
    labels: Annotations,
    detections: Annotations,
    images: ImageJoin,
    classes: ClassJoin,
    options: Options,
) -> Reading:
    are_boxes = labels.geometry == "box"
    plain_coco = (
        detections.class_numbers == "coco"
        and "last_with_id" in labels.columns  # only COCO's data sets have that
        and (images.how, classes.how) == ("ids", "ids")
        and labels.box_format == detections.box_format == BoxFormat()
        and not (
            options.split
            or options.hierarchy
            or options.image_labels
            or labels.geometry == "rotated"
        )
        and bool((images.image_of >= 0).all())
        and not options.background_images
    )
    return Reading(
        geometry=labels.geometry,
        split=labels.split or "",
        join_images=images.how,
        classes=classes.how,
        boxes=detections.box_format.layout if are_boxes else "",
        units=_units(detections),
        gt_boxes=labels.box_format.layout if are_boxes else "",
        gt_units=_units(labels),
        score_column=detections.score_column or "",
        angles="" if detections.rotated_boxes is None else detections.angle_unit,
        gt_angles="" if labels.rotated_boxes is None else labels.angle_unit,
        class_map=classes.class_map,
        background_images=images.adds_background,
        saved_by_yolo=detections.saved_by_yolo or classes.saved_by_yolo,
        lists_images=not images.adds_background,
        lists_classes=labels.lists_classes,
        has_pixels=labels.box_format.units != "unsized",
        boxes_by_request=are_boxes and bool(detections.outlines),
        plain_coco=plain_coco,
    )


def _units(side: Annotations) -> str:
    return "fractions" if side.box_format.units == "unsized" else side.box_format.units
