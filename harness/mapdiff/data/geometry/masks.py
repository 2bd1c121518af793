"""Masks, kept as COCO's run-length codes and expanded a block at a time where a pair needs them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapdiff.data.arrays import Flags, Floats, Ints, blocks
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Objects
from mapdiff.data.geometry import run_lengths
from mapdiff.data.geometry.run_lengths import PackedCodes
from mapdiff.data.geometry.runs import Runs
from mapdiff.data.shapes import OverlapRules, Shapes
from mapdiff.parallel import available_workers, run_all

_CHARACTERS_PER_BLOCK = 1 << 18
_LARGER_IN_THREADS = 2  # since threads wait for each other between NumPy's calls


@dataclass(frozen=True, eq=False)
class Masks(Shapes):
    """Build these with `masks_from`, which checks every code."""

    codes: PackedCodes
    size: Ints  # by row: the image's width and height
    pixels: Ints
    columns: Ints  # by row: no pixel is left of the first column, or in the second or beyond
    area: Floats
    polygons: NDArray[np.object_]  # by row: the arrays that the mask was drawn from, or None

    def __getitem__(self, rows: Ints | slice) -> "Masks":
        return Masks(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def own_area(self) -> Floats:
        return self.pixels.astype(float)

    def runs(self, rows: Ints | slice) -> Runs:
        """Expand one or more rows."""
        return Runs.of(self.codes[rows], self.size[rows])

    @property
    def extent(self) -> Boxes:
        """The box around each mask, for which all are expanded."""

        def corners(rows: slice) -> Floats:
            return self.runs(rows).extent().T

        parts = _for_each_block(corners, self.codes, available_workers())
        return Boxes(np.hstack([np.zeros((4, 0)), *parts]).copy(), has_corners=True)

    def as_seen(self, protocol: OverlapRules, image: Ints, are_objects: bool) -> "Masks":
        # A detection is brought to its object's grid only when the two are measured.
        rules = (protocol.mask_grid, protocol.raster, protocol.mask_layers)
        if not are_objects or rules == (None, "coco", "separate"):
            return self
        from mapdiff.data.geometry.mask_grid import on_grid

        return on_grid(self, protocol, image)

    def reach(self, protocol: OverlapRules, least: float) -> Floats:
        """The columns that each mask spans, as shares of the width, so that any grid will do."""
        left, right = self.columns.T / self.size[:, 0]
        return np.array([left, np.zeros(len(left)), right, np.ones(len(left))])

    def overlap(
        self, rows: Ints, objects: Objects, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        truth, crowd = objects.shapes, objects.crowd[object_rows]
        assert isinstance(truth, Masks)
        number: Any = np.float32 if protocol.arithmetic.startswith("f32") else np.float64

        own, other = self.pixels[rows], truth.pixels[object_rows]
        width_differs, height_differs = (self.size[rows] != truth.size[object_rows]).T
        resized = width_differs | height_differs

        def may_reach(pairs: Ints | slice, shared_at_most: Floats | Ints) -> Flags:
            shared = np.minimum(own[pairs], shared_at_most)
            at_most = _ratio(shared, own[pairs], other[pairs], crowd[pairs]).astype(number)
            return (at_most >= least) | resized[pairs]

        # Two masks share no more than the smaller one, which rules out most pairs unexpanded.
        hopeful = np.flatnonzero(may_reach(slice(None), other))
        values = np.zeros(len(rows))
        cost = self.codes.length[rows[hopeful]] + truth.codes.length[object_rows[hopeful]]
        for block in _blocks_of(cost, in_threads=True):
            pairs = hopeful[block]
            runs, index = truth._runs_once(object_rows[pairs])
            # Nor do they share more than the object has in the detection's columns.
            near = may_reach(pairs, runs.pixels_in_columns(index, self.columns[rows[pairs]]))
            pairs, index = pairs[near], index[near]
            if len(pairs):
                values[pairs] = self._iou(rows[pairs], runs, index, crowd[pairs])
            if protocol.mask_overlap == "boundary":
                close = pairs[(values[pairs].astype(number) >= least) & ~crowd[pairs]]
                if len(close):
                    runs, index = truth._runs_once(object_rows[close])
                    outlines = self._iou(rows[close], runs, index, crowd[close], of_boundaries=True)
                    values[close] = np.minimum(values[close], outlines)
        return values.astype(number)

    def _runs_once(self, rows: Ints) -> tuple[Runs, Ints]:
        """Expand each of the rows' masks once, and say which of those each row is."""
        distinct, index = np.unique(rows, return_inverse=True)
        return self.runs(distinct), index

    def _iou(
        self, rows: Ints, other: Runs, other_index: Ints, crowd: Flags, of_boundaries: bool = False
    ) -> Floats:
        """Measure one block of pairs, each on its object's grid."""
        own, index = self._runs_once(rows)
        grid = np.empty_like(own.size)
        grid[index] = other.size[other_index]
        own = own.resampled(grid)
        if of_boundaries:
            own, other = own.boundaries(), other.boundaries()
        shared = own.shared_pixels(index, other, other_index)
        return _ratio(shared, own.pixels[index], other.pixels[other_index], crowd)

    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        return [
            {"segmentation": {"size": [height, width], "counts": code}}
            if polygons is None or coded
            else {"segmentation": [polygon.tolist() for polygon in polygons]}
            for code, (width, height), polygons in zip(
                self._shortest_codes(), self.size.tolist(), self.polygons, strict=True
            )
        ]

    def _shortest_codes(self) -> list[str]:
        """The codes without an empty last count, so that one mask has one record and one digest."""
        codes = list(self.codes)
        for rows in _blocks_of(self.codes.length):
            size = self.size[rows]
            runs, bounds = run_lengths.decode(self.codes[rows])
            for index in np.flatnonzero(~runs[bounds[1:] - 1].any(axis=1)):
                counts = runs[bounds[index] : bounds[index + 1] - 1].ravel().astype(int).tolist()
                codes[rows.start + index] = run_lengths.encode_counts(counts, *size[index, ::-1])
        return codes

    def marks(self, row: int) -> Floats:
        inside = np.pad(self.runs(slice(row, row + 1)).bitmap(0).T, 1)
        surrounded = inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
        return np.argwhere(inside[1:-1, 1:-1] & ~surrounded)[:, ::-1] + 0.5


class Survey(NamedTuple):
    """What checking some codes found out about their masks, as `Masks` keeps it."""

    pixels: Ints
    columns: Ints


def survey(codes: PackedCodes, size: Ints, workers: int) -> Survey:
    """Check run-length codes, and note what is needed to rule pairs out. The runs are not kept.

    Raises:
        BadCode: A code is malformed. Its `index` is the row.
    """
    pixels, columns = np.zeros(len(codes), np.int64), np.zeros((len(codes), 2), np.int64)

    def check(rows: slice) -> None:
        width, height = size[rows].T
        try:
            counts = run_lengths.decode(codes[rows])
            pixels[rows] = run_lengths.checked_pixels(counts, width * height)
        except run_lengths.BadCode as error:
            raise run_lengths.BadCode(rows.start + error.index, error.fault) from None
        last = counts.runs[counts.bounds[1:] - 1]
        before, after = counts.runs[counts.bounds[:-1], 0], last[:, 0] * (last[:, 1] == 0)
        columns[rows, 0], columns[rows, 1] = before // height, width - after // height

    _for_each_block(check, codes, workers)
    columns[pixels == 0] = 0
    return Survey(pixels, columns)


def masks_from(
    codes: PackedCodes,
    size: Ints,
    polygons: NDArray[np.object_] | None = None,
    surveyed: Survey | None = None,
) -> Masks:
    """Make masks of run-length codes, all of which are checked.

    Args:
        codes: COCO's compressed codes, one a mask.
        size: The width and height of each mask's image.
        polygons: What each mask was drawn from, or None for it.
        surveyed: What `survey` gave for these codes, if it has seen them already.

    Raises:
        BadCode: A code is malformed. Its `index` is the row.
    """
    pixels, columns = surveyed or survey(codes, size, available_workers())
    polygons = np.full(len(codes), None) if polygons is None else polygons
    return Masks(codes, size, pixels, columns, pixels.astype(float), polygons)


def _for_each_block(task: Callable[[slice], Any], codes: PackedCodes, workers: int) -> list[Any]:
    return run_all([partial(task, rows) for rows in _blocks_of(codes.length, workers > 1)], workers)


def _blocks_of(characters: Ints, in_threads: bool = False) -> list[slice]:
    most = _CHARACTERS_PER_BLOCK * (_LARGER_IN_THREADS if in_threads else 1)
    return [slice(*bounds) for bounds in blocks(characters, most)]


def _ratio(shared: Any, own: Any, other: Any, crowd: Flags) -> Floats:
    """IoU, or for a crowd the share of the detection that it covers."""
    return np.divide(shared, np.maximum(np.where(crowd, own, own + other - shared), 1))
