"""A block of expanded masks: runs of pixels down the columns of their images."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, offsets, ranges
from mapdiff.data.geometry import run_lengths

_BOUNDARY_SHARE = 0.02  # of the image's diagonal


@dataclass(frozen=True, eq=False)
class Runs:
    """Pixels are numbered down the first column, then down the second, and so on."""

    edges: Ints  # by run: its first pixel, and the pixel after its last
    bounds: Ints  # where each mask's runs start, and where the last mask's end
    size: Ints  # by mask: the image's width and height

    @classmethod
    def of(cls, codes: run_lengths.PackedCodes, size: Ints) -> "Runs":
        """The codes must have been checked."""
        image_pixels = size[:, 0] * size[:, 1]
        counts = run_lengths.decode(codes)
        counts.runs[counts.bounds[1:-1], 0] -= image_pixels[:-1]  # each mask starts from 0
        edges = counts.runs.ravel()
        return cls(np.cumsum(edges, dtype=np.int32, out=edges).reshape(-1, 2), counts.bounds, size)

    @cached_property
    def count(self) -> Ints:
        """How many runs each mask has."""
        return np.diff(self.bounds)

    @cached_property
    def pixels(self) -> Ints:
        return _sums(self.edges[:, 1] - self.edges[:, 0], self.bounds)

    def extent(self) -> Floats:
        """The corners of the box around each mask, one row a mask. An empty mask's are all 0."""
        runs = self._without_empty_runs()
        some = np.flatnonzero(runs.count)
        first, last, height = runs.bounds[some], runs.bounds[some + 1] - 1, runs.size[some, 1]
        start, stop = runs.edges.T
        heights = np.repeat(height, runs.count[some])
        top = start % heights
        bottom = top + (stop - start)
        top[bottom > heights] = 0  # a run that goes on into the next column spans the whole height
        extent = np.zeros((len(self.size), 4))
        extent[some, 0], extent[some, 2] = start[first] // height, -(-stop[last] // height)
        extent[some, 1] = np.minimum.reduceat(top, first)
        extent[some, 3] = np.minimum(np.maximum.reduceat(bottom, first), height)
        return extent

    def shared_pixels(self, index: Ints, other: "Runs", other_index: Ints) -> Ints:
        """How many pixels each of these masks has in common with its partner among the others."""
        count = self.count[index]
        runs = self.edges.take(ranges(self.bounds[index], count), axis=0)
        return _sums(other._pixels_between(runs, other_index, count), offsets(count))

    def pixels_in_columns(self, index: Ints, columns: Ints) -> Floats:
        """How many pixels each of these masks has from one column up to another."""
        return self._pixels_between(columns * self.size[index, 1:], index, np.ones_like(index))

    def _pixels_between(self, edges: Ints, index: Ints, count: Ints) -> Floats:
        """The foreground from each first edge up to its second, with `count` rows for each mask."""
        origin, knots, covered = self._foreground_before
        places = np.repeat(origin[index], 2 * count)
        places += edges.ravel()
        before = np.interp(places, knots, covered)
        return before[1::2] - before[::2]

    @cached_property
    def _foreground_before(self) -> tuple[Floats, Floats, Floats]:
        """With the images laid end to end, the foreground before any pixel is one function.

        This is where each image starts, and the function's corners as pixels and values.
        """
        origin = offsets(self.size.prod(axis=1))[:-1].astype(float)
        knots = np.append(-1, self.edges.ravel() + np.repeat(origin, 2 * self.count))
        covered = np.repeat(offsets(self.edges[:, 1] - self.edges[:, 0]).astype(float), 2)[:-1]
        return origin, knots, covered

    def resampled(self, grid: Ints) -> "Runs":
        """The masks on a coarser grid, where each cell takes the pixel at its centre."""
        if np.array_equal(grid, self.size):
            return self
        width, height, columns, rows = (
            np.repeat(side.astype(float), 2 * self.count) for side in (*self.size.T, *grid.T)
        )
        place = self.edges.ravel()
        x = np.floor(place / height)
        y = place - x * height
        column = _centres_before(x, width, columns)
        is_sampled = _centres_before(x + 1, width, columns) > column
        edges = column * rows + is_sampled * _centres_before(y, height, rows)
        return Runs(edges.astype(np.int32).reshape(-1, 2), self.bounds, grid)._without_empty_runs()

    def boundaries(self) -> "Runs":
        """Each mask's pixels near its outline, as Boundary IoU has them (Cheng et al., 2021)."""
        from scipy.ndimage import minimum_filter

        parts = []
        for index, (x1, y1, x2, y2) in enumerate(self.extent().astype(int).tolist()):
            width, height = self.size[index].tolist()
            depth = max(1, round(_BOUNDARY_SHARE * float(np.sqrt(width**2 + height**2))))
            columns = self.bitmap(index, range(x1, x2))
            inside = columns[:, y1:y2]
            inside &= ~minimum_filter(inside, 2 * depth + 1, mode="constant")
            changes = np.diff(columns.ravel(), prepend=False, append=False)
            parts.append(np.flatnonzero(changes).reshape(-1, 2) + x1 * height)
        return Runs(np.concatenate(parts), offsets(np.array(list(map(len, parts)))), self.size)

    def bitmap(self, index: int, columns: range | None = None) -> Flags:
        """One mask as width x height, or only some of its columns."""
        width, height = self.size[index]
        left, right = (0, width) if columns is None else (columns.start, columns.stop)
        edges = self.edges[self.bounds[index] : self.bounds[index + 1]].ravel().astype(int)
        first, last = left * height, right * height
        lengths = np.diff(edges.clip(first, last), prepend=first, append=last)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, height)

    def _without_empty_runs(self) -> "Runs":
        kept = np.flatnonzero(self.edges[:, 1] > self.edges[:, 0])
        return Runs(self.edges.take(kept, axis=0), np.searchsorted(kept, self.bounds), self.size)


def _sums(values: Floats | Ints, bounds: Ints) -> Ints:
    """The sum of the values between each bound and the next, which may be the same."""
    sums, some = np.zeros(len(bounds) - 1, int), np.flatnonzero(np.diff(bounds))
    sums[some] = np.add.reduceat(values, bounds[some])
    return sums


def _centres_before(pixel: Floats, pixels: Floats, cells: Floats) -> Floats:
    """How many of the cells along a side of so many pixels have their centre before this pixel."""
    return np.ceil(pixel * cells / pixels - 0.5)
