"""Keypoints, which overlap by their object keypoint similarity (OKS)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Objects
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import OverlapRules, Shapes

# The nose, then left and right: eyes, ears, shoulders, elbows, wrists, hips, knees, ankles.
COCO_SIGMAS = np.append(0.26, np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)) / 10
SHARE_OF_BOX = 0.53
_ROWS_PER_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Keypoints(Shapes):
    """Build these with `keypoints_from`."""

    points: Floats  # rows x keypoints x (x, y, visibility); float32 only where that is exact
    extent: Boxes  # around all of a row's points
    area: Floats
    sigmas: Floats | None = None

    def __getitem__(self, rows: Ints | slice) -> "Keypoints":
        return replace(
            self, points=self.points[rows], extent=self.extent[rows], area=self.area[rows]
        )

    @property
    def own_area(self) -> Floats:
        return self.extent.area

    def reach(self, protocol: OverlapRules, least: float) -> None:
        """Any two may be similar, since how near is near depends on the object's area."""

    def sigmas_under(self, protocol: OverlapRules) -> Floats:
        """The protocol's sigmas, or else the data's, or else the evaluator's default."""
        count = self.points.shape[1]
        if (stated := protocol.sigmas) is not None:
            if len(stated) not in (1, count):
                message = f"The protocol has sigmas for {len(stated)} keypoints"
                raise InputError("sigmas", f"{message}, and these are {count}.")
            return np.resize(np.array(stated, float), count)
        if self.sigmas is not None:
            return self.sigmas
        if count == len(COCO_SIGMAS):
            return COCO_SIGMAS
        if protocol.oks != "box":
            message = f"COCO's sigmas are for 17 keypoints, and these are {count}. Give --sigmas"
            message += f"; Ultralytics takes {1 / count:.4g} for each."
            if count == 14:
                message += " For CrowdPose's keypoints, give -p crowdpose."
            raise InputError("sigmas", message)
        return np.full(count, 1 / count)

    def overlap(
        self, rows: Ints, objects: Objects, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        truth = objects.shapes
        assert isinstance(truth, Keypoints)
        area = objects.area if protocol.oks == "area" else objects.boxes.area * SHARE_OF_BOX
        labelled = truth.points[..., 2] > 0
        total = np.count_nonzero(labelled, axis=1).astype(float)
        by_box = (total == 0) & (protocol.oks != "box")
        if protocol.oks == "box":
            area, total = area + 1e-7, total + 1e-7
        else:
            labelled[by_box], total[by_box] = True, labelled.shape[1]
            area = area + np.spacing(1)
        variance = (2 * truth.sigmas_under(protocol)) ** 2
        rate = -0.5 / np.outer(np.maximum(area, np.spacing(1)), variance)

        near, far = _window(truth.points, labelled, rate, least)
        near[:, by_box], far[:, by_box] = -np.inf, np.inf
        meets = np.ones(len(rows), bool)
        for axis in (0, 1):
            meets &= self.extent.near[axis].take(rows) <= far[axis].take(object_rows)
            meets &= self.extent.far[axis].take(rows) >= near[axis].take(object_rows)
        hopeful = np.flatnonzero(meets)

        weights, values = labelled.astype(float), np.zeros(len(rows))
        for start in range(0, len(hopeful), _ROWS_PER_BLOCK):
            pairs = hopeful[start : start + _ROWS_PER_BLOCK]
            own, other = rows[pairs], object_rows[pairs]
            gap = self.points.take(own, axis=0).astype(np.float64, copy=False)
            gap -= truth.points.take(other, axis=0)
            if len(some := np.flatnonzero(by_box[other])):
                gap[some, :, :2] = _outside(self.points[own[some]], objects.boxes[other[some]])
            gap *= gap
            power = gap[..., 0] + gap[..., 1]
            power *= rate.take(other, axis=0)
            np.exp(np.maximum(power, -50, out=power), out=power)  # underflow is slow
            values[pairs] = np.einsum("ij,ij->i", power, weights.take(other, axis=0))
        return values / total[object_rows]

    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        counts = (self.points[..., 2] > 0).sum(axis=1).tolist()
        return [
            {"keypoints": row.ravel().tolist(), "num_keypoints": count}
            for row, count in zip(self.points, counts, strict=True)
        ]

    def about(self) -> dict[str, Any]:
        return {} if self.sigmas is None else {"sigmas": self.sigmas.tolist()}

    def marks(self, row: int) -> Floats:
        return self.points[row, self.points[row, :, 2] > 0, :2]


def keypoints_from(points: Floats, sigmas: Floats | None = None) -> Keypoints:
    """Make keypoints of an array of rows x keypoints x (x, y, visibility)."""
    corners = np.empty((4, len(points)))
    for start in range(0, len(points), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        planes = _planes(points[rows])
        corners[:2, rows], corners[2:, rows] = planes.min(axis=1), planes.max(axis=1)
    extent = Boxes(corners, has_corners=True)
    return Keypoints(points, extent, extent.area, sigmas)


def _window(points: Floats, labelled: Flags, rate: Floats, least: float) -> tuple[Floats, Floats]:
    """The near and far corner of a box that a detection must reach into for an OKS of `least`.

    OKS is a mean over keypoints, so at least one of them must be that similar.
    """
    radius = np.where(labelled, np.sqrt(np.log(0.99 * min(least, 1)) / rate), -np.inf).T.copy()
    planes = _planes(points)
    return (planes - radius).min(axis=1), (planes + radius).max(axis=1)


def _planes(points: Floats) -> Floats:
    """The points as (x, y) x keypoints x rows, since NumPy is slow along a short last axis."""
    return np.ascontiguousarray(points[..., :2].T)


def _outside(points: Floats, boxes: Boxes) -> Floats:
    """With no keypoint labelled, COCO takes distances to the object's box, tripled in size."""
    near, sides, points = boxes.near.T[:, None], boxes.sides.T[:, None], points[..., :2]
    return np.maximum(near - sides - points, 0) + np.maximum(points - (near + sides * 2), 0)
