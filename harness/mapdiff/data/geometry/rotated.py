"""Rotated boxes, as four corners. They overlap as polygons, or as the Gaussians that they stand for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.dataset import Objects
from mapdiff.data.shapes import OverlapRules, Shapes

EPS = 1e-7


@dataclass(frozen=True, eq=False)
class Quads(Shapes):
    corners: Floats  # rows x 4 x 2
    area: Floats

    def __getitem__(self, rows: Ints | slice) -> "Quads":
        return Quads(self.corners[rows], self.area[rows])

    @cached_property
    def polygons(self) -> Any:
        """Convex hulls, so that corners in a crossed order do no harm."""
        import shapely

        return shapely.convex_hull(shapely.multipoints(self.corners))

    @cached_property
    def gaussians(self) -> Floats:
        """Centre x and y, their variances and covariance: of the smallest rectangle around the corners."""
        start, end = np.array(list(combinations(range(4), 2))).T
        points = self.corners[..., 0] + 1j * self.corners[..., 1]
        turns = np.exp(1j * np.angle(points[:, end] - points[:, start]))
        turned = points[:, None, :] / turns[:, :, None]
        low, high = (pick(turned.real, 2) + 1j * pick(turned.imag, 2) for pick in (np.min, np.max))
        best = np.arange(len(points)), ((high - low).real * (high - low).imag).argmin(axis=1)
        turn, sides = turns[best], (high - low)[best]
        centre, along, across = (
            (low + high)[best] / 2 * turn,
            sides.real**2 / 12,
            sides.imag**2 / 12,
        )
        cos, sin = turn.real, turn.imag
        spread = (
            along * cos**2 + across * sin**2,
            along * sin**2 + across * cos**2,
            (along - across) * cos * sin,
        )
        return np.array([centre.real, centre.imag, *spread])

    def reach(self, protocol: OverlapRules, least: float) -> Floats:
        if protocol.rotated == "polygon":
            return np.vstack([self.corners.min(axis=1).T, self.corners.max(axis=1).T])
        # Along either axis, the Bhattacharyya distance is at least gap² / 4 (variance + variance).
        most = -np.log(max(1 - (1 - least) ** 2, EPS)) + 0.01
        centre, half = self.gaussians[:2], 2 * np.sqrt(most * self.gaussians[2:4]) + 0.5
        return np.vstack([centre - half, centre + half])

    def overlap(
        self, rows: Ints, objects: Objects, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        truth = objects.shapes
        assert isinstance(truth, Quads)
        if protocol.rotated == "probiou":
            return probabilistic_iou(self.gaussians[:, rows], truth.gaussians[:, object_rows])
        import shapely

        own, other, crowd = (
            self.polygons[rows],
            truth.polygons[object_rows],
            objects.crowd[object_rows],
        )
        area, other_area, shared = shapely.area(own), shapely.area(other), np.zeros(len(rows))
        hopeful = (
            np.minimum(area, other_area)
            >= 0.999 * least * np.where(crowd, area, np.maximum(area, other_area))
        ) & (area > 0)
        shared[hopeful] = shapely.area(shapely.intersection(own[hopeful], other[hopeful]))
        return shared / np.where(hopeful, np.where(crowd, area, area + other_area - shared), 1)

    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        return [{"poly": row} for row in self.corners.reshape(-1, 8).tolist()]

    def marks(self, row: int) -> Floats:
        corners = self.corners[row]
        return np.linspace(corners, np.roll(corners, 1, axis=0), 200).reshape(-1, 2)


def probabilistic_iou(one: Floats, other: Floats) -> Floats:
    """One less the Hellinger distance (Llerena et al., 2021), with Ultralytics' guards against zero."""
    (dx, dy), (xx, yy, xy) = one[:2] - other[:2], one[2:] + other[2:]
    determinant = xx * yy - xy**2
    apart = (xx * dy**2 + yy * dx**2 - 2 * xy * dx * dy) / (determinant + EPS) / 4
    own = [np.maximum(side[2] * side[3] - side[4] ** 2, 0) for side in (one, other)]
    unlike = np.log(np.maximum(determinant, 0) / (4 * np.sqrt(own[0] * own[1]) + EPS) + EPS) / 2
    return 1 - np.sqrt(1 - np.exp(-np.clip(apart + unlike, EPS, 100)) + EPS)


def quads_from(corners: Floats) -> Quads:
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    return Quads(corners, np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2)


def corners_of(rotated: Floats) -> Floats:
    """From rows of centre x, centre y, width, height and an angle in radians."""
    x, y, width, height, angle = np.asarray(rotated, float).T[:, :, None]
    points = (
        x
        + 1j * y
        + (width * [1, 1, -1, -1] + 1j * height * [1, -1, -1, 1]) / 2 * np.exp(1j * angle)
    )
    return np.stack([points.real, points.imag], axis=2)
