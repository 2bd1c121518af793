"""What the options say of the two sides. An option that would change nothing here is refused."""

import math
import os
from dataclasses import replace
from pathlib import Path

from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.box_format import ANGLE_UNITS
from mapdiff.io.names import find_images
from mapdiff.io.options import Options, cannot_apply
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_in

Sides = tuple[Annotations, Annotations]


def with_stated_facts(labels: Annotations, options: Options) -> Annotations:
    """The labels with what further files say: image-level labels, sizes and a class hierarchy."""
    if options.image_labels is not None:
        from mapdiff.io.metadata.image_labels import with_image_labels

        labels = with_image_labels(labels, Path(options.image_labels))
    if options.image_sizes is not None:
        from mapdiff.io.metadata.image_sizes import with_stated_sizes

        labels = with_stated_sizes(labels, options)
    if options.hierarchy is not None:
        from mapdiff.io.metadata.hierarchy import with_hierarchy

        labels = with_hierarchy(labels, Path(options.hierarchy))
    return labels


def with_background_sizes(labels: Annotations, options: Options) -> Annotations:
    """Images that the join added get their size from `--image-sizes` too."""
    if options.image_sizes is None or all(math.isfinite(image.width) for image in labels.images):
        return labels
    from mapdiff.io.metadata.image_sizes import stated_sizes, with_sizes

    sized = with_sizes(replace(labels, lists_images=True), stated_sizes(options), "--image-sizes")
    return replace(labels, images=sized.images)


def with_stated_boxes(labels: Annotations, detections: Annotations, options: Options) -> Sides:
    """Both sides with the layout, units, score column and angles that the options give."""
    for keyword, side in (("boxes", detections), ("gt_boxes", labels)):
        if getattr(options, keyword) and not side.has_boxes:
            raise cannot_apply(keyword, f"{side.source} has shapes and no boxes")
    if options.sigmas is not None and labels.geometry != "keypoints":
        raise cannot_apply("sigmas", "only --geometry keypoints uses it")

    is_plain_text = "xyxy" in labels.open_layouts  # then --boxes speaks for both sides
    layout = options.gt_boxes or (options.boxes if is_plain_text else None)
    labels = _with_format(labels, layout, options.gt_units)
    if options.score_column:
        detections = _with_score_column(detections, options.score_column)
    detections = _with_format(detections, options.boxes, options.units)
    return _with_angles(labels, options, "gt_angles"), _with_angles(detections, options, "angles")


def without_pixels(labels: Annotations, detections: Annotations) -> Sides:
    """Tables in fractions on both sides need no image sizes, since stretching changes no IoU.

    YOLO's labels still ask for them: they come with their images, and are scored by size.
    """
    if (
        labels.geometry != "box"
        or labels.box_format.units != "fractions"
        or (detections.box_format.units != "fractions" and len(detections.image))
        or labels.class_numbers == "positions"
        or any(math.isfinite(image.width) for image in labels.images)
    ):
        return labels, detections
    labels = labels.with_finding(
        "no-image-sizes",
        "The boxes are in fractions and no image size is known, so there are no metrics by object"
        " size. For those, give --image-sizes.",
    )
    return (
        replace(labels, box_format=labels.box_format._replace(units="unsized")),
        replace(detections, box_format=detections.box_format._replace(units="unsized")),
    )


def with_measured_sizes(labels: Annotations, detections: Annotations) -> Annotations:
    """Where boxes are not in pixels, images without a size get that of the picture beside the labels."""
    units = {labels.box_format.units, detections.box_format.units}
    unsized = [image for image in labels.images if math.isinf(image.width)]
    if units <= {"pixels", "unsized"} or not unsized or not os.path.exists(labels.source):
        return labels
    from mapdiff.io.metadata.image_sizes import with_sizes
    from mapdiff.io.parsing.image_files import measure

    path = Path(labels.source)
    pictures = files_in(path if path.is_dir() else path.parent, *IMAGE_SUFFIXES)
    rows = find_images(unsized, [Image(name=picture.name) for picture in pictures])
    if not (needed := [pictures[row] for row in sorted(set(rows.tolist())) if row >= 0]):
        return labels
    sized = with_sizes(replace(labels, lists_images=True), measure(needed), str(needed[0].parent))
    return replace(labels, images=sized.images)


def _with_format(side: Annotations, layout: str | None, units: str | None) -> Annotations:
    if not layout and not units:
        return side
    other = side.other_score_column
    return replace(
        side,
        box_format=side.box_format.overridden(layout, units),
        open_layouts=() if layout else side.open_layouts,
        other_score_column=other and _with_format(other, layout, units),
    )


def _with_score_column(detections: Annotations, column: str) -> Annotations:
    for rows in filter(None, (detections, detections.other_score_column)):
        if rows.score_column == column:
            return replace(rows, other_score_column=None)
    if detections.score_column is None:
        raise cannot_apply("score_column", f"the format of {detections.source} fixes the score")
    reason = f"the {column} number in the rows of {detections.source} cannot be a score"
    raise cannot_apply("score_column", reason)


def _with_angles(side: Annotations, options: Options, keyword: str) -> Annotations:
    unit = getattr(options, keyword)
    if unit and side.rotated_boxes is None:
        raise cannot_apply(keyword, f"{side.source} gives no rotated box by a size and an angle")
    if unit in (None, side.angle_unit) or side.rotated_boxes is None:
        return side
    from mapdiff.data.geometry.rotated import corners_of

    boxes = side.rotated_boxes * [1, 1, 1, 1, ANGLE_UNITS[unit] / ANGLE_UNITS[side.angle_unit]]
    corners = corners_of(boxes).reshape(-1, 8)
    return replace(side, shapes=corners, rotated_boxes=boxes, angle_unit=unit)
