"""A source's masks, keypoints or rotated boxes, checked and in pixels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mapdiff.data.arrays import Flags, Floats, Ints, offsets
from mapdiff.data.boxes import Boxes
from mapdiff.data.geometry.keypoints import keypoints_from
from mapdiff.data.geometry.masks import Masks, masks_from
from mapdiff.data.geometry.rotated import quads_from
from mapdiff.data.geometry.run_lengths import BadCode, PackedCodes, encode_counts
from mapdiff.data.limits import LARGEST_NUMBER, MASK_PIXELS
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Shapes
from mapdiff.forking import run_in_processes
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.io.coded_masks import CodedMasks

_POLYGONS_PER_TASK = 1000
_FARTHEST_POINT = 1 << 24  # pycocotools draws in 32-bit integers, at five times the size


def shapes_of(annotations: Annotations, size: Floats, boxes: Boxes) -> tuple[Shapes, Boxes]:
    """The rows' shapes and boxes. A source without boxes of its own gets those around its shapes.

    `size` is 2 x rows: the width and height of each row's image, or NaN if the row is not scored.
    """
    if annotations.geometry == "rotated":
        corners = _in_pixels(_points_of(annotations, 2), annotations, size)
        extent = np.vstack([corners.min(axis=1).T, corners.max(axis=1).T])
        return quads_from(corners), Boxes(extent, has_corners=True)

    shapes: Any
    if annotations.geometry == "mask":
        shapes = _masks_of(annotations, size)
    else:
        points = _in_pixels(_points_of(annotations, 3), annotations, size)
        shapes = keypoints_from(points, annotations.sigmas)
    is_detections = annotations.score is not None
    if annotations.has_boxes:
        return replace(shapes, area=boxes.area) if is_detections else shapes, boxes

    lacks_box = (annotations.numbers == -1).all(axis=0)
    if not lacks_box.any() or (is_detections and lacks_box[0]):  # pycocotools goes by the first
        lacks_box = np.ones_like(lacks_box)
    around = shapes.extent
    if annotations.geometry == "keypoints" and not is_detections:
        around = _around_labelled_points(shapes.points, lacks_box & ~np.isnan(size[0]), annotations)
    if lacks_box.all():
        return shapes, around
    if is_detections:
        shapes = replace(shapes, area=np.where(lacks_box, shapes.own_area, boxes.area))
    return shapes, Boxes(np.where(lacks_box, around.xywh().T, boxes.xywh().T))


def _around_labelled_points(points: Floats, is_needed: Flags, labels: Annotations) -> Boxes:
    """A point that is not labelled mostly stands at (0, 0), which is no part of its object."""
    is_labelled = (points > 0).any(axis=2, keepdims=True)
    if (is_lost := is_needed & ~np.any(is_labelled, axis=(1, 2))).any():
        message = "it has neither a bbox nor a labelled keypoint, so its place is unknown"
        place = labels.place(int(is_lost.argmax()))
        raise InputError("shape", f"{place}: {message}. Give it a bbox, or leave it out.")
    near = points[..., :2].min(axis=1, where=is_labelled, initial=LARGEST_NUMBER)
    far = points[..., :2].max(axis=1, where=is_labelled, initial=-LARGEST_NUMBER)
    return Boxes(np.vstack([near.T, far.T]), has_corners=True)


def _in_pixels(points: Floats, annotations: Annotations, size: Floats) -> Floats:
    """Convert rows x points x (x, y, ...) from the source's units."""
    if annotations.box_format.units == "pixels":
        return points
    scale, padding = annotations.box_format.to_pixels(np.nan_to_num(size, nan=1))
    scale, padding = np.broadcast_to(scale, size.shape), np.broadcast_to(padding, size.shape)
    return np.dstack([(points[..., :2] - padding.T[:, None]) * scale.T[:, None], points[..., 2:]])


def _points_of(annotations: Annotations, depth: int) -> Floats:
    """The shapes as an array of rows x points x depth."""
    count = 4 if annotations.geometry == "rotated" else annotations.keypoints or 1
    rows = annotations.shapes
    lengths = np.array([rows.shape[1]] if isinstance(rows, np.ndarray) else list(map(len, rows)))
    # YOLO's text files may leave out visibility. A point is then labelled unless it is negative.
    is_yolo_pose = depth == 3 and annotations.box_format.units == "fractions"
    if is_yolo_pose and len(lengths) and (lengths == 2 * count).all():
        flat = np.reshape(rows, (-1, count, 2))
        return np.dstack([flat, (flat >= 0).all(axis=2)])
    # Nothing reads a detection's visibility, and some models write none.
    if depth == 3 and annotations.score is not None and set(lengths) == {2 * count}:
        rows, lengths = np.insert(np.reshape(rows, (-1, count, 2)), 2, 1, axis=2), lengths + count
    if (lengths != count * depth).any():
        row = int((lengths != count * depth).argmax())
        what = "four corners take 8" if depth == 2 else f"{count} keypoints take {3 * count}"
        message = f"{annotations.place(row)}: it has {lengths[row]} numbers, where {what}."
        raise InputError("shape", message)
    is_narrow_pose = depth == 3 and isinstance(rows, np.ndarray) and rows.dtype == np.float32
    points = (rows if is_narrow_pose else np.asarray(rows, float)).reshape(-1, count, depth)
    if not -LARGEST_NUMBER <= points.min(initial=0) <= points.max(initial=0) <= LARGEST_NUMBER:
        row = int(np.argmin((np.abs(points) <= LARGEST_NUMBER).all(axis=(1, 2))))
        raise InputError("not-finite", f"{annotations.place(row)}: a point is NaN or infinite.")
    return points


def _masks_of(annotations: Annotations, image_size: Floats) -> Masks:
    shapes, units = annotations.shapes, annotations.box_format.units
    if isinstance(shapes, CodedMasks):
        size, is_coded = shapes.size, np.ones(len(shapes), bool)
    else:
        is_coded = np.array([isinstance(shape, RunLengths) for shape in shapes], bool)
        stated = [shape.size[::-1] for shape in shapes if isinstance(shape, RunLengths)]
        size = np.nan_to_num(image_size.T, nan=1).clip(max=MASK_PIXELS + 1).astype(np.int64)
        size[is_coded] = np.reshape(stated, (-1, 2))
    if units not in ("pixels", "fractions") and is_coded.any():
        message = f"run-length masks have their image's size, so they cannot be in {units}"
        raise InputError("geometry", f"{annotations.source}: {message}.")
    _check_sizes(size, image_size, is_coded, annotations.place)

    if isinstance(shapes, CodedMasks):
        codes, polygons, surveyed = shapes.codes, None, shapes.surveyed
    else:
        polygons, surveyed = _polygons_of(annotations, image_size), None
        _check_points(polygons, size, annotations.place)
        codes = _codes_of(annotations, polygons, size)
    try:
        return masks_from(codes, size, polygons, surveyed)
    except BadCode as error:
        message = f"{annotations.place(error.index)}: the mask {error.fault}."
        raise InputError("shape", message) from None


def _check_sizes(
    size: Ints, image_size: Floats, is_coded: Flags, place: Callable[[int], str]
) -> None:
    """Refuse a coded mask that does not fit its image, and a polygon whose image has no size."""
    pixels = size[:, 0] * size[:, 1].astype(float)
    if (impossible := (pixels < 1) | (pixels > MASK_PIXELS)).any():
        row = int(impossible.argmax())
        if is_coded[row]:
            message = f"a mask must have from 1 to {MASK_PIXELS:,} pixels"
            raise InputError("limit", f"{place(row)}: {message}.")
        message = "a polygon needs its image's size, which is unknown or too large"
        raise InputError("shape", f"{place(row)}: {message}. Give --image-sizes.")
    differs = (image_size != size.T) & np.isfinite(image_size)
    if (other := is_coded & (differs[0] | differs[1])).any():
        row = int(other.argmax())
        sizes = "{}x{}, but its image is {:g}x{:g}".format(*size[row], *image_size[:, row])
        raise InputError("mask-size", f"{place(row)}: the mask is {sizes}.")


def _polygons_of(annotations: Annotations, image_size: Floats) -> NDArray[np.object_]:
    """Each row's polygons in pixels, or None. One with under three points has no pixels, and goes."""
    polygons = np.full(len(annotations.shapes), None)
    is_in_pixels = annotations.box_format.units == "pixels"
    for row in np.flatnonzero(~np.isnan(image_size[0])).tolist():
        if isinstance(shape := annotations.shapes[row], RunLengths):
            continue
        kept: list[Floats] = []
        for polygon in shape:
            if len(polygon) % 2:
                message = f"{annotations.place(row)}: a polygon has an odd count of numbers."
                raise InputError("shape", message)
            if len(polygon) >= 6:
                kept.append(np.asarray(polygon, np.float64))
        if not is_in_pixels:
            own_size = image_size[:, row : row + 1]
            points = (part.reshape(1, -1, 2) for part in kept)
            kept = [_in_pixels(part, annotations, own_size).ravel() for part in points]
        polygons[row] = kept or None
    return polygons


def _check_points(polygons: NDArray[np.object_], size: Ints, place: Callable[[int], str]) -> None:
    """Refuse what pycocotools must not draw: it walks along every pixel of an outline."""
    rows = [row for row, parts in enumerate(polygons) for _ in parts or ()]
    if not rows:
        return
    parts = [part for parts in polygons for part in parts or ()]
    starts = offsets(np.array(list(map(len, parts))))[:-1]
    farthest = np.maximum.reduceat(np.abs(np.concatenate(parts)), starts)
    is_near = farthest <= np.minimum(4 * size[rows].max(axis=1) + 100, _FARTHEST_POINT)
    if not is_near.all():
        fault = "a polygon has a point that is NaN or far outside its image"
        raise InputError("shape", f"{place(rows[is_near.argmin()])}: {fault}.")


def _codes_of(annotations: Annotations, polygons: NDArray[np.object_], size: Ints) -> PackedCodes:
    """A code for every row. Drawing holds the GIL, so many rows are shared among processes."""
    import pycocotools.mask  # noqa: F401  (once, before any fork)

    def code_of(row: int, width: int, height: int) -> str:
        shape = annotations.shapes[row]
        try:
            if not isinstance(shape, RunLengths):
                return _code_of_polygons(polygons[row], width, height)
            if isinstance(shape.counts, str):
                return shape.counts
            return _code_of_counts(shape.counts, width, height)
        except ValueError as error:
            raise InputError("shape", f"{annotations.place(row)}: {error}.") from None

    def part(rows: Ints) -> PackedCodes:
        return PackedCodes.of(list(map(code_of, rows.tolist(), *size[rows].T.tolist())))

    count = max(1, len(size) // _POLYGONS_PER_TASK)
    tasks = [partial(part, rows) for rows in np.array_split(np.arange(len(size)), count)]
    return PackedCodes.end_to_end(run_in_processes(tasks))


def _code_of_counts(counts: list[int], width: int, height: int) -> str:
    if (total := sum(counts)) != width * height:
        raise ValueError(f"the mask has runs of {total:,} pixels in all, not {width * height:,}")
    return encode_counts(counts, height, width)


def _code_of_polygons(polygons: list[Floats] | None, width: int, height: int) -> str:
    """The mask that pycocotools makes of the polygons."""
    import pycocotools.mask as coco_mask

    if not polygons:
        return encode_counts([width * height], height, width)
    parts = coco_mask.frPyObjects(polygons, height, width)
    return str((parts[0] if len(parts) == 1 else coco_mask.merge(parts))["counts"].decode())
