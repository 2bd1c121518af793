"""Labelled masks as a YOLO validator holds them: on a coarse grid, and one object to a pixel."""

from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mapdiff.data.arrays import Flags, Floats, Ints, run_starts
from mapdiff.data.geometry.masks import Masks, masks_from
from mapdiff.data.geometry.run_lengths import PackedCodes, encode_bitmaps
from mapdiff.data.shapes import OverlapRules

_FINER = 4  # a polygon is drawn at this many times the grid's resolution


def on_grid(masks: Masks, protocol: OverlapRules, image: Ints) -> Masks:
    """Apply `mask_grid`, `raster` and `mask_layers` to masks that are in order of image."""
    grid = masks.size
    if protocol.mask_grid:
        scale = np.minimum(protocol.mask_grid / grid.max(axis=1, keepdims=True, initial=1), 1)
        grid = np.ceil(grid * scale - 1e-9).astype(int)

    codes: list[str] = []
    for low, high in pairwise([*np.flatnonzero(run_starts(image)).tolist(), len(image)]):
        size, cells = masks.size[low].tolist(), grid[low].tolist()
        bitmaps = np.zeros((high - low, *cells), bool)
        for row, bitmap in enumerate(bitmaps, low):
            if protocol.raster == "inclusive" and masks.polygons[row] is not None:
                _draw(bitmap, masks.polygons[row], size)
            else:
                rows = slice(row, row + 1)
                bitmap[:] = masks.runs(rows).resampled(grid[rows]).bitmap(0)
        if protocol.mask_layers == "flat":
            _flatten(bitmaps)
        codes += encode_bitmaps(bitmaps)
    return masks_from(PackedCodes.of(codes), grid)


def _flatten(bitmaps: Flags) -> None:
    """Leave each pixel to the smallest object on it, and to the later of two equal ones."""
    areas = [np.count_nonzero(bitmap) for bitmap in bitmaps]
    taken = np.zeros_like(bitmaps[0])
    for index in sorted(range(len(areas)), key=lambda index: (areas[index], -index)):
        bitmaps[index] &= ~taken
        taken |= bitmaps[index]


def _draw(bitmap: Flags, polygons: list[Floats], size: list[int]) -> None:
    """Fill polygons into a width x height bitmap, with whole-pixel vertices and the outline inside.

    On a grid coarser than the image, a cell is set if two of its middle four fine pixels are.
    """
    columns, rows = bitmap.shape
    finer = _FINER if columns < size[0] or rows < size[1] else 1
    longer, original = max(columns, rows) * finer, max(size)
    outlines = [(polygon * longer / original).astype(int).tolist() for polygon in polygons]
    xs, ys = [outline[::2] for outline in outlines], [outline[1::2] for outline in outlines]

    # The canvas has only the rows around the vertices. A shift in x would change Pillow's rounding.
    top, bottom = max(min(map(min, ys)) // finer - 1, 0), min(max(map(max, ys)) // finer + 2, rows)
    right = min(max(map(max, xs)) // finer + 2, columns)
    if right <= 0 or bottom <= top:
        return
    canvas = Image.new("L", (right * finer, (bottom - top) * finer))
    for own_xs, own_ys in zip(xs, ys, strict=True):
        vertices = [(x, y - top * finer) for x, y in zip(own_xs, own_ys, strict=True)]
        ImageDraw.Draw(canvas).polygon(vertices, fill=1, outline=1)
    fine: Any = np.frombuffer(canvas.tobytes(), np.uint8).reshape(-1, right * finer)
    if finer > 1:
        middle_rows = fine[1::finer] + fine[2::finer]
        fine = middle_rows[:, 1::finer] + middle_rows[:, 2::finer] >= 2
    bitmap[:right, top:bottom] = fine.T
