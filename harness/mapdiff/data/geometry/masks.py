"""Masks, as runs of pixels down the columns of their image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints, blocks, offsets, ranges
from mapdiff.data.dataset import Objects
from mapdiff.data.shapes import OverlapRules, Shapes

EDGES_PER_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Masks(Shapes):
    edges: Ints  # the start and the stop of each run, for all the masks that these were taken from
    first: Ints  # by row, into `edges`
    count: Ints  # by row: two for each run
    size: Ints  # by row: the image's width and height
    pixels: Ints
    extent: Floats  # by row: corners
    area: Floats  # the pixels, or the area of a box that came with the mask, as pycocotools has it
    polygons: Any  # by row: what the mask was drawn from, or None

    def __getitem__(self, rows: Ints | slice) -> "Masks":
        columns: Any = (
            self.first,
            self.count,
            self.size,
            self.pixels,
            self.extent,
            self.area,
            self.polygons,
        )
        return Masks(self.edges, *(column[rows] for column in columns))

    def own_edges(self) -> Ints:
        return self.edges[ranges(self.first, self.count)]

    def as_seen(self, protocol: OverlapRules, image: Ints, are_objects: bool) -> "Masks":
        if (protocol.mask_grid, protocol.raster, protocol.mask_layers) == (
            None,
            "coco",
            "separate",
        ):
            return self
        from mapdiff.data.geometry.mask_grid import as_seen

        return as_seen(self, protocol, image, are_objects)

    def reach(self, protocol: OverlapRules, least: float) -> Floats:
        return self.extent.T

    @cached_property
    def coverage(self) -> tuple[Floats, Floats, Floats]:
        """With the masks' images laid end to end: where each starts, and the foreground up to each edge."""
        origin = offsets(self.size.prod(axis=1))[:-1].astype(float)
        at = np.append(-1, self.own_edges() + np.repeat(origin, self.count))
        steps = np.diff(at, prepend=-1)
        steps[1::2] = 0
        return origin, at, np.cumsum(steps)

    def overlap(
        self, rows: Ints, objects: Objects, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        truth, crowd = objects.shapes, objects.crowd[object_rows]
        assert isinstance(truth, Masks)
        own, other = self.pixels[rows], truth.pixels[object_rows]

        def ratio(shared: Any) -> Floats:
            whole = np.maximum(np.where(crowd, own, own + other - shared), 1)
            return (shared / whole).astype(
                np.float32 if protocol.arithmetic.startswith("f32") else float
            )

        # Areas and boxes bound what two masks can share, which rules out most pairs.
        a, b = self.extent[rows], truth.extent[object_rows]
        room = (
            (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(axis=1)
        )
        hopeful = np.flatnonzero(ratio(np.minimum(np.minimum(own, other), room)) >= least)
        shared, (origin, at, covered) = np.zeros(len(rows)), truth.coverage
        count = self.count[rows[hopeful]]
        for low, high in blocks(count, EDGES_PER_BLOCK):
            pairs, counts = hopeful[low:high], count[low:high]
            places = self.edges[ranges(self.first[rows[pairs]], counts)] + np.repeat(
                origin[object_rows[pairs]], counts
            )
            before = np.interp(places, at, covered)
            shared[pairs] = np.add.reduceat(before[1::2] - before[::2], offsets(counts)[:-1] // 2)
        return ratio(shared)

    def run_lengths(self, row: int) -> Ints:
        """Of the background and the foreground, in turn."""
        edges = self.edges[self.first[row] :][: self.count[row]]
        return np.diff(edges, prepend=0, append=self.size[row].prod())

    def bitmap(self, row: int) -> Any:
        width, height = self.size[row]
        counts = self.run_lengths(row)
        return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T

    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        from pycocotools import mask as coco_mask

        records = []
        for row, (width, height) in enumerate(self.size.tolist()):
            shape = self.polygons[row]
            if shape is None or coded:
                counts = self.run_lengths(row)
                shape = {
                    "size": [height, width],
                    "counts": counts[: len(counts) - (counts[-1] == 0)].tolist(),
                }
                shape["counts"] = coco_mask.frPyObjects(shape, height, width)["counts"].decode()
            records.append({"segmentation": shape})
        return records

    def marks(self, row: int) -> Floats:
        inside = np.pad(self.bitmap(row), 1)
        border = inside[1:-1, 1:-1] & ~(
            inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
        )
        return np.argwhere(border)[:, ::-1] + 0.5


def masks_from(edges: Ints, count: Ints, size: Ints, polygons: Any = None) -> Masks:
    """From each mask's edges, end to end."""
    first, some = offsets(count)[:-1], np.flatnonzero(count)
    pixels, extent = np.zeros(len(count), np.int64), np.zeros((len(count), 4))
    start, stop, runs = edges[::2], edges[1::2], first[some] // 2
    height = np.repeat(size[:, 1].astype(np.int32), count // 2)
    top = start % height
    bottom = top + (stop - start)
    top[bottom > height] = 0  # a run that goes on into the next column spans the whole height
    pixels[some] = np.add.reduceat(stop - start, runs)
    extent[some, 0], extent[some, 2] = (
        start[runs] // size[some, 1],
        -(-stop[runs + count[some] // 2 - 1] // size[some, 1]),
    )
    extent[some, 1], extent[some, 3] = (
        np.minimum.reduceat(top, runs),
        np.maximum.reduceat(np.minimum(bottom, height), runs),
    )
    polygons = np.full(len(count), None) if polygons is None else polygons
    return Masks(edges, first, count, size, pixels, extent, pixels.astype(float), polygons)


def joined(parts: Sequence[Masks]) -> Masks:
    """Masks that each own all their edges, end to end."""
    names = ("edges", "count", "size", "pixels", "extent", "area", "polygons")
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], first=offsets(columns["count"])[:-1], **columns)


def edges_in(bitmap: Any) -> Ints:
    return np.flatnonzero(np.diff(np.asarray(bitmap, bool).ravel("F"), prepend=False, append=False))
