"""A source's masks, keypoints or rotated boxes, checked and in pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.boxes import Boxes
from mapdiff.data.geometry.keypoints import keypoints_from
from mapdiff.data.geometry.masks import Masks, masks_from
from mapdiff.data.geometry.rotated import quads_from
from mapdiff.data.geometry.run_lengths import BadCode, encode_counts
from mapdiff.data.limits import LARGEST_NUMBER, MASK_PIXELS
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Shapes
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.io.formats.coco_shapes import mask_table

_Polygons = list[list[float]]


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
    if not annotations.has_boxes:
        return shapes, shapes.extent
    if annotations.score is not None:
        shapes = replace(shapes, area=boxes.area)
    return shapes, boxes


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
    if (lengths != count * depth).any():
        row = int((lengths != count * depth).argmax())
        what = "four corners take 8" if depth == 2 else f"{count} keypoints take {3 * count}"
        message = f"{annotations.place(row)}: it has {lengths[row]} numbers, where {what}."
        raise InputError("shape", message)
    points = np.asarray(rows, float).reshape(-1, count, depth)
    if not -LARGEST_NUMBER <= points.min(initial=0) <= points.max(initial=0) <= LARGEST_NUMBER:
        row = int(np.argmin((np.abs(points) <= LARGEST_NUMBER).all(axis=(1, 2))))
        raise InputError("not-finite", f"{annotations.place(row)}: a point is NaN or infinite.")
    return points


def _masks_of(annotations: Annotations, image_size: Floats) -> Masks:
    table, units = annotations.shapes, annotations.box_format.units
    if not isinstance(table, np.ndarray):
        table = mask_table(table)
    codes, size = table[:, 0].copy(), table[:, 1:].astype(np.int64)
    polygons = np.full(len(codes), None)
    is_drawn = size[:, 0] < 0
    if units not in ("pixels", "fractions") and not is_drawn.all():
        message = f"run-length masks have their image's size, so they cannot be in {units}"
        raise InputError("geometry", f"{annotations.source}: {message}.")
    _check_sizes(size, image_size, is_drawn, annotations.place)
    is_scored = ~np.isnan(image_size[0])
    size[is_drawn] = np.where(is_scored, image_size, 1).T[is_drawn]

    rows = np.flatnonzero([type(code) is not str for code in codes.tolist()])
    for row, (width, height), scored in zip(
        rows.tolist(), size[rows].tolist(), is_scored[rows].tolist(), strict=True
    ):
        shape = codes[row]
        try:
            if isinstance(shape, RunLengths):
                codes[row] = _code_of_counts(list(map(int, shape.counts)), width, height)
                continue
            kept = _whole_polygons(shape) if scored else []
            if units != "pixels":
                own_size = image_size[:, row : row + 1]
                kept = [
                    _in_pixels(np.reshape(part, (1, -1, 2)), annotations, own_size).ravel().tolist()
                    for part in kept
                ]
            codes[row], polygons[row] = _code_of_polygons(kept, width, height), kept or None
        except ValueError as error:
            raise InputError("shape", f"{annotations.place(row)}: {error}.") from None
    try:
        return masks_from(codes, size, polygons)
    except BadCode as error:
        message = f"{annotations.place(error.index)}: the mask {error.fault}."
        raise InputError("shape", message) from None


def _check_sizes(
    size: Ints, image_size: Floats, is_drawn: Any, place: Callable[[int], str]
) -> None:
    """Refuse a coded mask that does not fit its image, and a polygon whose image has no size."""
    width, height = size.T.astype(float)
    impossible = ~is_drawn & ((width * height < 1) | (width * height > MASK_PIXELS))
    if impossible.any():
        message = f"a mask must have from 1 to {MASK_PIXELS:,} pixels"
        raise InputError("limit", f"{place(int(impossible.argmax()))}: {message}.")
    other = ~is_drawn & ((image_size != size.T) & np.isfinite(image_size)).any(axis=0)
    if other.any():
        row = int(other.argmax())
        sizes = "{}x{}, but its image is {:g}x{:g}".format(*size[row], *image_size[:, row])
        raise InputError("mask-size", f"{place(row)}: the mask is {sizes}.")
    unsized = is_drawn & ((image_size.prod(axis=0) > MASK_PIXELS) | (image_size < 1).any(axis=0))
    if unsized.any():
        message = "a polygon needs its image's size, which is unknown or too large"
        raise InputError("shape", f"{place(int(unsized.argmax()))}: {message}. Give --image-sizes.")


def _code_of_counts(counts: list[int], width: int, height: int) -> str:
    if (total := sum(counts)) != width * height:
        raise ValueError(f"the mask has runs of {total:,} pixels in all, not {width * height:,}")
    return encode_counts(counts, height, width)


def _whole_polygons(shape: Sequence[Sequence[float]]) -> _Polygons:
    """The polygons that have at least three points. The others have no pixels."""
    polygons = []
    for polygon in shape:
        if len(polygon) % 2:
            raise ValueError("a polygon has an odd count of numbers")
        if len(polygon) >= 6:
            polygons.append(polygon if isinstance(polygon, list) else list(polygon))
    return polygons


def _code_of_polygons(polygons: _Polygons, width: int, height: int) -> str:
    """The mask that pycocotools makes of the polygons."""
    import pycocotools.mask as coco_mask

    if not polygons:
        return encode_counts([width * height], height, width)
    limit = 4 * max(width, height) + 100  # the rasteriser walks every pixel of the outline
    for polygon in polygons:
        if min(polygon) < -limit or max(polygon) > limit or math.isnan(sum(polygon)):
            raise ValueError("a polygon has a point that is NaN or far outside its image")
    parts = coco_mask.frPyObjects(polygons, height, width)
    return str((parts[0] if len(parts) == 1 else coco_mask.merge(parts))["counts"].decode())
