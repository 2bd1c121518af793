"""Masks as a YOLO validator holds them: on a coarse grid, drawn its own way, one object a pixel."""

from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mapdiff.data.arrays import Ints, run_starts
from mapdiff.data.geometry.masks import Masks, edges_in, masks_from
from mapdiff.data.shapes import OverlapRules

FINER = 4  # a polygon is drawn at this many times the grid's resolution


def as_seen(masks: Masks, protocol: OverlapRules, image: Ints, are_objects: bool) -> Masks:
    if protocol.mask_grid:
        scale = np.minimum(protocol.mask_grid / masks.size.max(axis=1, keepdims=True, initial=1), 1)
        masks, original = (
            resampled(masks, np.ceil(masks.size * scale - 1e-9).astype(int)),
            masks.size,
        )
    else:
        original = masks.size
    redraws, flattens = protocol.raster == "inclusive", protocol.mask_layers == "flat"
    if not are_objects or not (redraws or flattens):
        return masks

    edges: list[Ints] = []
    for low, high in pairwise([*np.flatnonzero(run_starts(image)).tolist(), len(image)]):
        bitmaps = [
            drawn(masks.polygons[row], original[row], masks.size[row])
            if redraws and masks.polygons[row] is not None
            else masks.bitmap(row)
            for row in range(low, high)
        ]
        taken = np.zeros_like(bitmaps[0])
        areas = [np.count_nonzero(bitmap) for bitmap in bitmaps]
        for index in (
            np.argsort(np.negative(areas), kind="stable")[::-1] if flattens else ()
        ):  # smallest on top
            bitmaps[index], taken = bitmaps[index] & ~taken, taken | bitmaps[index]
        edges += map(edges_in, bitmaps)
    return masks_from(
        np.concatenate([np.arange(0), *edges]),
        np.array(list(map(len, edges)), np.int64),
        masks.size,
    )


def resampled(masks: Masks, grid: Ints) -> Masks:
    """Each cell takes the pixel at its centre. A run's ends map to the number of centres before them."""
    width, height, columns, rows = (
        np.repeat(side, masks.count) for side in (*masks.size.T, *grid.T)
    )
    x, y = np.divmod(masks.own_edges(), height)

    def centres_before(pixel: Ints, pixels: Ints, cells: Ints) -> Ints:
        return (2 * pixel * cells + pixels - 1) // (2 * pixels)

    column = centres_before(x, width, columns)
    edges = column * rows + (centres_before(x + 1, width, columns) > column) * centres_before(
        y, height, rows
    )
    kept = np.repeat(edges[1::2] > edges[::2], 2)
    count = np.bincount(np.repeat(np.arange(len(grid)), masks.count)[kept], minlength=len(grid))
    return masks_from(edges[kept], count, grid, masks.polygons)


def drawn(polygons: list[list[float]], original: Ints, grid: Ints) -> Any:
    """Vertices are cut to whole pixels and the outline is inside. A cell takes the vote of its middle four."""
    finer = FINER if (grid < original).any() else 1
    canvas = Image.new("1", tuple((grid * finer).tolist()))
    for polygon in polygons:
        points = np.reshape(polygon, (-1, 2)) * (grid * finer).max() / original.max()
        ImageDraw.Draw(canvas).polygon(points.astype(int).ravel().tolist(), fill=1, outline=1)
    fine = np.asarray(canvas)
    return (
        fine
        if finer == 1
        else sum(fine[y::FINER, x::FINER] * 1 for x in (1, 2) for y in (1, 2)) >= 2
    )
