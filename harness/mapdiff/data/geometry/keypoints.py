"""Keypoints, which overlap by their object keypoint similarity (OKS)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Objects
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import OverlapRules, Shapes

# The nose, then left and right: eyes, ears, shoulders, elbows, wrists, hips, knees, ankles.
COCO_SIGMAS = np.append(0.26, np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)) / 10
SHARE_OF_BOX = 0.53
PAIRS_PER_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Keypoints(Shapes):
    points: Floats  # rows x keypoints x (x, y, visibility)
    area: Floats
    sigmas: Floats | None  # the user's

    def __getitem__(self, rows: Ints | slice) -> "Keypoints":
        return replace(self, points=self.points[rows], area=self.area[rows])

    def reach(self, protocol: OverlapRules, least: float) -> Floats:
        """Any two may be similar: how near is near depends on the object's area."""
        return np.tile([[0.0], [0], [1], [1]], len(self.area))

    def sigmas_under(self, protocol: OverlapRules) -> Floats:
        count = self.points.shape[1]
        if self.sigmas is None and count != len(COCO_SIGMAS) and protocol.oks == "area":
            message = f"COCO's sigmas are for 17 keypoints, and these are {count}. Give --sigmas"
            raise InputError("sigmas", f"{message}; Ultralytics takes {1 / count:.4g} for each.")
        if self.sigmas is None:
            return COCO_SIGMAS if count == len(COCO_SIGMAS) else np.full(count, 1 / count)
        return self.sigmas

    def overlap(
        self, rows: Ints, objects: Objects, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        truth, by_box = objects.shapes, protocol.oks == "box"
        assert isinstance(truth, Keypoints)
        area = objects.boxes.area * SHARE_OF_BOX + 1e-7 if by_box else objects.area + np.spacing(1)
        rate = -0.5 / np.outer(
            np.maximum(area, np.spacing(1)), (2 * truth.sigmas_under(protocol)) ** 2
        )
        labelled = truth.points[..., 2] > 0
        bare: Any = ~labelled.any(axis=1) & (not by_box)
        labelled[bare] = True
        counts, values = labelled.astype(float), np.zeros(len(rows))
        found, wanted = (
            np.ascontiguousarray(side.points.transpose(2, 0, 1)[:2]) for side in (self, truth)
        )
        for start in range(0, len(rows), PAIRS_PER_BLOCK):
            own, other = (side[start : start + PAIRS_PER_BLOCK] for side in (rows, object_rows))
            gap = found.take(own, axis=1)
            gap -= wanted.take(other, axis=1)
            if len(some := np.flatnonzero(bare[other])):
                gap[:, some] = outside(found[:, own[some]], objects.boxes[other[some]])
            gap *= gap
            power = np.add(gap[0], gap[1], out=gap[0])
            power *= rate.take(other, axis=0)
            np.exp(np.maximum(power, -50, out=power), out=power)
            values[start : start + len(own)] = np.einsum(
                "ij,ij->i", power, counts.take(other, axis=0)
            )
        return values / (counts.sum(axis=1) + 1e-7 * by_box)[object_rows]

    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        counts = (self.points[..., 2] > 0).sum(axis=1).tolist()
        return [
            {"keypoints": row.ravel().tolist(), "num_keypoints": n}
            for row, n in zip(self.points, counts, strict=True)
        ]

    def about(self) -> dict[str, Any]:
        return {} if self.sigmas is None else {"sigmas": self.sigmas.tolist()}

    def marks(self, row: int) -> Floats:
        return self.points[row, self.points[row, :, 2] > 0, :2]


def outside(points: Floats, boxes: Boxes) -> Floats:
    """With no keypoint labelled, COCO takes distances to the object's box, tripled in size."""
    near, sides = boxes.near[..., None], boxes.sides[..., None]
    return np.maximum(near - sides - points, 0) + np.maximum(points - (near + sides * 2), 0)
