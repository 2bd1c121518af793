"""A source's masks, keypoints or rotated boxes, checked and in pixels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets, ranges
from mapdiff.data.boxes import Boxes
from mapdiff.data.geometry import run_lengths
from mapdiff.data.geometry.keypoints import Keypoints
from mapdiff.data.geometry.masks import Masks, joined, masks_from
from mapdiff.data.geometry.rotated import quads_from
from mapdiff.data.limits import LARGEST_NUMBER, MASK_PIXELS
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import PLURALS, Shapes
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.parallel import available_workers, run_all

MASKS_PER_BLOCK = 1024


def shapes_of(annotations: Annotations, size: Floats, boxes: Boxes) -> tuple[Shapes, Boxes]:
    """`size` is each row's image's. Without boxes of its own, a source gets those around its shapes."""
    if annotations.box_format.units not in ("pixels", "fractions"):
        message = f"{PLURALS[annotations.geometry]} can be in pixels or fractions, but not in {annotations.box_format.units}"
        raise InputError("geometry", f"{annotations.source}: {message}.")
    scale = (
        np.nan_to_num(size.T, nan=1)
        if annotations.box_format.units == "fractions"
        else np.ones((len(annotations.image), 2))
    )
    shapes: Any
    if annotations.geometry == "mask":
        shapes = masks_of(annotations, size, scale)
        extent = shapes.extent.T
    else:
        points = points_of(annotations, 3 if annotations.geometry == "keypoints" else 2)
        if annotations.box_format.units == "fractions":
            points = np.dstack([points[..., :2] * scale[:, None], points[..., 2:]])
        blocks = np.array_split(points[..., :2], len(points) // 1024 + 1)
        turned = (np.ascontiguousarray(block.transpose(1, 2, 0)) for block in blocks)
        extent = np.hstack([np.vstack([block.min(axis=0), block.max(axis=0)]) for block in turned])
        if annotations.geometry == "rotated":
            return quads_from(points), Boxes(extent, has_corners=True)
        shapes = Keypoints(points, Boxes(extent, has_corners=True).area, annotations.sigmas)
    if annotations.has_boxes:
        return replace(
            shapes, area=boxes.area if annotations.score is not None else shapes.area
        ), boxes
    return shapes, Boxes(np.ascontiguousarray(extent), has_corners=True)


def points_of(annotations: Annotations, depth: int) -> Floats:
    count = 4 if annotations.geometry == "rotated" else annotations.keypoints or 1
    rows = annotations.shapes
    lengths = np.array(list(map(len, rows)) if isinstance(rows, list) else [rows.shape[1]], int)
    # YOLO's text files may leave out visibility. A point is then labelled unless it is negative.
    if (
        depth == 3
        and annotations.box_format.units == "fractions"
        and len(lengths)
        and (lengths == 2 * count).all()
    ):
        flat = np.reshape(annotations.shapes, (-1, count, 2))
        return np.dstack([flat, (flat >= 0).all(axis=2)])
    for row in np.flatnonzero(lengths != count * depth)[:1]:
        what = "four corners take 8" if depth == 2 else f"{count} keypoints take {3 * count}"
        raise InputError(
            "shape", f"{annotations.place(row)}: it has {lengths[row]} numbers, where {what}."
        )
    points = np.asarray(rows, float).reshape(-1, count, depth)
    if not -LARGEST_NUMBER <= points.min(initial=0) <= points.max(initial=0) <= LARGEST_NUMBER:
        row = np.argmin((np.abs(points) <= LARGEST_NUMBER).all(axis=(1, 2)))
        raise InputError(
            "not-finite", f"{annotations.place(int(row))}: a point is NaN or infinite."
        )
    return points


def masks_of(annotations: Annotations, size: Floats, scale: Floats) -> Masks:
    shapes, polygons = list(annotations.shapes), np.full(len(annotations.shapes), None)
    for row in (
        row for row, shape in enumerate(annotations.shapes) if not isinstance(shape, RunLengths)
    ):
        try:
            polygons[row], shapes[row] = rasterised(shapes[row], size[:, row].tolist(), scale[row])
        except ValueError as error:
            raise InputError("shape", f"{annotations.place(row)}: {error}.") from None
    stated = np.array([shape.size for shape in shapes], np.int64).reshape(-1, 2)[:, ::-1]
    for row in np.flatnonzero(
        (stated.min(axis=1) < 1) | (stated.prod(axis=1, dtype=float) > MASK_PIXELS)
    )[:1]:
        raise InputError(
            "limit", f"{annotations.place(row)}: a mask must have from 1 to {MASK_PIXELS:,} pixels."
        )
    for row in np.flatnonzero(((stated != size.T) & np.isfinite(size.T)).any(axis=1))[:1]:
        sizes = "{}x{}, but its image is {:g}x{:g}".format(*stated[row], *size[:, row])
        raise InputError("mask-size", f"{annotations.place(row)}: the mask is {sizes}.")

    def block(start: int) -> Masks:
        rows = slice(start, start + MASKS_PER_BLOCK)
        try:
            return masks_from(
                *edges_of(shapes[rows], stated[rows].prod(axis=1)), stated[rows], polygons[rows]
            )
        except run_lengths.BadCode as error:
            raise InputError(
                "shape", f"{annotations.place(start + error.args[0])}: the mask {error.args[1]}."
            ) from None

    starts = range(0, max(len(shapes), 1), MASKS_PER_BLOCK)
    return joined(run_all([partial(block, start) for start in starts], available_workers()))


def edges_of(shapes: Sequence[RunLengths], pixels: Ints) -> tuple[Ints, Ints]:
    codes = [c.encode(errors="replace") if isinstance(c := s.counts, str) else b"" for s in shapes]
    counts, lengths = run_lengths.counts_of(codes)
    if plain := [
        (index, s.counts) for index, s in enumerate(shapes) if not isinstance(s.counts, str)
    ]:
        first = np.cumsum(lengths) - lengths
        rows, listed = [index for index, _ in plain], [np.array(own, np.int64) for _, own in plain]
        lengths[rows] = list(map(len, listed))
        first[rows] = len(counts) + offsets(lengths[rows])[:-1]
        counts = np.concatenate([counts, *listed])[ranges(first, lengths)]
    return run_lengths.edges_of(counts, lengths, pixels)


def rasterised(
    shape: Sequence[Sequence[float]], size: list[float], scale: Floats
) -> tuple[Any, RunLengths]:
    """The polygons in pixels, and pycocotools' mask of them. One with under three points has no pixels."""
    from pycocotools import mask as coco_mask

    if np.isnan(size[0]):
        return None, RunLengths((1, 1), [1])
    if not size[0] * size[1] <= MASK_PIXELS:
        raise ValueError(
            "a polygon needs its image's size, which is unknown or too large. Give --image-sizes"
        )
    width, height = map(int, size)
    if any(len(polygon) % 2 for polygon in shape):
        raise ValueError("a polygon has an odd count of numbers")
    polygons = [list(polygon) for polygon in shape if len(polygon) >= 6]
    if scale[0] != 1 or scale[1] != 1:
        polygons = [(np.reshape(polygon, (-1, 2)) * scale).ravel().tolist() for polygon in polygons]
    limit = 4 * max(width, height) + 100  # the rasteriser walks every pixel of the outline
    if not all(-limit <= min(p) and max(p) <= limit and sum(p) == sum(p) for p in polygons):
        raise ValueError("a polygon has a point that is NaN or far outside its image")
    if not polygons:
        return None, RunLengths((height, width), [width * height])
    parts = coco_mask.frPyObjects(polygons, height, width)
    return polygons, RunLengths(
        (height, width),
        (parts[0] if len(parts) == 1 else coco_mask.merge(parts))["counts"].decode(),
    )
