"""Rotated boxes, as four corners. They overlap as polygons, or as the Gaussians that they stand for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.dataset import Objects
from mapdiff.data.geometry.rectangles import opencv_rectangles, smallest_rectangles
from mapdiff.data.shapes import OverlapRules, Shapes

_EPS = 1e-7


@dataclass(frozen=True, eq=False)
class Quads(Shapes):
    corners: Floats  # rows x 4 x 2
    area: Floats

    def __getitem__(self, rows: Ints | slice) -> "Quads":
        return Quads(self.corners[rows], self.area[rows])

    @property
    def own_area(self) -> Floats:
        return self.area

    @cached_property
    def _gaussians(self) -> Floats:
        """Rows of centre x and y, their variances and their covariance, for each enclosing rectangle."""
        x, y, width, height, angle = smallest_rectangles(self.corners).T
        along, across, cos, sin = width**2 / 12, height**2 / 12, np.cos(angle), np.sin(angle)
        xx, yy = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2
        return np.array([x, y, xx, yy, (along - across) * cos * sin])

    def as_seen(self, protocol: OverlapRules, image: Ints, are_objects: bool) -> "Quads":
        if protocol.rotated != "enclosing":
            return self
        return Quads(corners_of(opencv_rectangles(self.corners)), self.area)

    def reach(self, protocol: OverlapRules, least: float) -> Floats:
        if protocol.rotated != "probiou":
            return np.vstack([self.corners.min(axis=1).T, self.corners.max(axis=1).T])
        # Along either axis, the Bhattacharyya distance is at least gap² / 4 (variance + variance).
        most = -np.log(max(1 - (1 - least) ** 2, _EPS)) + 0.01
        centre, half = self._gaussians[:2], 2 * np.sqrt(most * self._gaussians[2:4]) + 0.5
        return np.vstack([centre - half, centre + half])

    def overlap(
        self, rows: Ints, objects: Objects, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        truth, crowd = objects.shapes, objects.crowd[object_rows]
        assert isinstance(truth, Quads)
        if protocol.rotated == "probiou":
            return _probabilistic_iou(self._gaussians[:, rows], truth._gaussians[:, object_rows])
        own, other = self.corners[rows], truth.corners[object_rows]
        values = np.zeros(len(rows))
        by_hull = np.ones(len(rows), bool)
        if protocol.rotated == "drawn":
            by_hull = _is_convex(own) & _is_convex(other)
            values[~by_hull] = _iou_as_drawn(own[~by_hull], other[~by_hull], crowd[~by_hull])
        values[by_hull] = _convex_iou(
            self._hulls[rows[by_hull]], truth._hulls[object_rows[by_hull]], crowd[by_hull], least
        )
        return values.astype(np.float32) if protocol.rotated == "enclosing" else values

    @cached_property
    def _hulls(self) -> Any:
        return _hulls_of(self.corners)

    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        return [{"poly": row} for row in self.corners.reshape(-1, 8).tolist()]

    def marks(self, row: int) -> Floats:
        corners = self.corners[row]
        return np.linspace(corners, np.roll(corners, 1, axis=0), 200).reshape(-1, 2)


def _hulls_of(corners: Floats) -> Any:
    """Shapely's convex hulls, to which corners in a crossed order do no harm."""
    import shapely

    return shapely.convex_hull(shapely.multipoints(corners))


def _convex_iou(own: Any, other: Any, crowd: Flags, least: float) -> Floats:
    """The IoU of pairs of hulls. It is 0 for those whose areas alone keep it under `least`."""
    import shapely

    area, other_area, shared = shapely.area(own), shapely.area(other), np.zeros(len(own))
    larger = np.where(crowd, area, np.maximum(area, other_area))
    hopeful = np.minimum(area, other_area) >= 0.999 * least * larger
    shared[hopeful] = shapely.area(shapely.intersection(own[hopeful], other[hopeful]))
    return _ratio(shared, area, other_area, crowd)


def _iou_as_drawn(own: Floats, other: Floats, crowd: Flags) -> Floats:
    """The IoU of any quadrilaterals, each taken as the signed sum of two triangles.

    That is exact for a concave one. Of one that crosses itself, the smaller loop counts against the
    larger, as in DOTA's devkit.
    """
    import shapely

    def triangles(corners: Floats) -> Iterator[tuple[Any, Floats]]:
        winding = np.sign(_signed_area(corners))
        for triangle in ([0, 1, 2, 2], [0, 2, 3, 3]):
            part = corners[:, triangle]
            yield _hulls_of(part), np.sign(_signed_area(part)) * winding

    shared = np.zeros(len(own))
    for (one, sign), (two, other_sign) in product(triangles(own), triangles(other)):
        shared += sign * other_sign * shapely.area(shapely.intersection(one, two))
    return _ratio(shared, np.abs(_signed_area(own)), np.abs(_signed_area(other)), crowd)


def _ratio(shared: Floats, area: Floats, other_area: Floats, crowd: Flags) -> Floats:
    whole = np.where(crowd, area, area + other_area - shared)
    return shared / np.where(whole > 0, whole, np.inf)


def _signed_area(corners: Floats) -> Floats:
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def _is_convex(corners: Floats) -> Flags:
    side = np.roll(corners, -1, axis=1) - corners
    following = np.roll(side, -1, axis=1)
    turn = side[..., 0] * following[..., 1] - side[..., 1] * following[..., 0]
    return np.asarray((turn >= 0).all(axis=1) | (turn <= 0).all(axis=1))


def _probabilistic_iou(one: Floats, other: Floats) -> Floats:
    """One less the Hellinger distance (Llerena et al., 2021), with Ultralytics' guards against zero."""
    (dx, dy), (xx, yy, xy) = one[:2] - other[:2], one[2:] + other[2:]
    determinant = xx * yy - xy**2
    apart = (xx * dy**2 + yy * dx**2 - 2 * xy * dx * dy) / (determinant + _EPS) / 4
    own = [np.maximum(side[2] * side[3] - side[4] ** 2, 0) for side in (one, other)]
    unlike = np.log(np.maximum(determinant, 0) / (4 * np.sqrt(own[0] * own[1]) + _EPS) + _EPS) / 2
    return 1 - np.sqrt(1 - np.exp(-np.clip(apart + unlike, _EPS, 100)) + _EPS)


def quads_from(corners: Floats) -> Quads:
    """Make rotated boxes of an array of rows x 4 x 2."""
    return Quads(corners, np.abs(_signed_area(corners)))


def corners_of(rotated: Floats) -> Floats:
    """The four corners for each row of centre x, centre y, width, height and an angle in radians."""
    x, y, width, height, angle = np.asarray(rotated, float).T[:, :, None]
    points = (
        x
        + 1j * y
        + (width * [1, 1, -1, -1] + 1j * height * [1, -1, -1, 1]) / 2 * np.exp(1j * angle)
    )
    return np.stack([points.real, points.imag], axis=2)
