"""Putting Annotations together a box at a time, for the formats of labelling tools."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import (
    Annotations,
    Category,
    Codes,
    Image,
    four_rows,
    known_side,
)
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import attributes_of, note_shapes_left_out, refuse_repeated_images

Point = Sequence[float]


class _Row(NamedTuple):
    image: int
    name: str
    corners: Sequence[float]
    place: str
    difficult: bool
    score: float | None
    attributes: Mapping[str, Any] | None


class Builder:
    """Call `image`, then `box` for each of its boxes, and at the end `build`."""

    def __init__(
        self, source: str, classes: Iterable[str] = (), needs_scores: bool = False
    ) -> None:
        self.source = source
        self.skipped: Counter[str] = Counter()  # the shapes with no box, by kind
        self._declared, self._needs_scores = list(classes), needs_scores
        self._images: list[Image] = []
        self._image_attributes: list[Mapping[str, Any] | None] = []
        self._rows: list[_Row] = []
        self._row_of_group: dict[Hashable, int] = {}
        self._merged = 0

    def image(
        self,
        name: str,
        width: float | None,
        height: float | None,
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        """Starts an image: the boxes that follow are on it."""
        self._images.append(Image(None, name, known_side(width), known_side(height)))
        self._image_attributes.append(attributes)
        self._row_of_group = {}

    def box(
        self,
        name: str,
        corners: Sequence[float],
        place: str,
        *,
        difficult: bool = False,
        score: float | None = None,
        attributes: Mapping[str, Any] | None = None,
        group: Hashable = None,
    ) -> None:
        """Adds a box of the class `name`. Those of one class and group become one around them all."""
        if group is not None:
            index = self._row_of_group.setdefault((name, group), len(self._rows))
            if index < len(self._rows):
                both = np.reshape([self._rows[index].corners, corners], (4, 2))
                self._rows[index] = self._rows[index]._replace(corners=around(both))
                self._merged += 1
                return
        image = len(self._images) - 1
        self._rows.append(_Row(image, name, corners, place, difficult, score, attributes))

    def build(self, lists_images: bool) -> Annotations:
        """Images come in order of name, and so do classes that were not declared."""
        rows = self._rows
        refuse_repeated_images(self._images, self.source)
        order = sorted(range(len(self._images)), key=lambda index: self._images[index].name or "")
        classes = Codes[str]()
        classes.of([*self._declared, *sorted({row.name for row in rows})])
        annotations = Annotations(
            self.source,
            [self._images[index] for index in order],
            [Category(name=name) for name in classes],
            np.argsort(order)[[row.image for row in rows]],
            classes.of(row.name for row in rows),
            four_rows([row.corners for row in rows]),
            lambda row: rows[row].place,
            BoxFormat("xyxy"),
            score=self._scores(),
            columns={"difficult": np.array([row.difficult for row in rows], bool)},
            attributes=attributes_of([row.attributes for row in rows]),
            image_attributes=attributes_of([self._image_attributes[index] for index in order]),
            lists_images=lists_images,
            lists_classes=bool(self._declared),
        )
        if self._merged:
            shapes = counted(self._merged, "shape")
            message = f"Joined to another of the same group and class in {self.source}: {shapes}."
            annotations = annotations.with_finding("grouped-shapes", message, self._merged)
        return note_shapes_left_out(annotations, self.skipped)

    def _scores(self) -> Floats | None:
        unscored = [row for row in self._rows if row.score is None]
        if self._needs_scores and 0 < len(unscored) < len(self._rows):
            message = f"{unscored[0].place}: it has no score, though others do."
            raise InputError("no-scores", message)
        if unscored or not self._rows:
            return None
        return np.array([row.score for row in self._rows], np.float64)


def around(points: Iterable[Point]) -> list[float]:
    """The corners of the smallest upright box that holds the points."""
    array = np.array(list(points), float)
    return [*array.min(axis=0), *array.max(axis=0)]


def around_rotated(corners: Sequence[float], degrees: float, pivot: Point) -> Sequence[float]:
    """The upright box around a box that is rotated clockwise about the pivot."""
    if not degrees:
        return corners
    cos, sin = _cos_and_sin(degrees)
    offsets = [(x - pivot[0], y - pivot[1]) for x in corners[0::2] for y in corners[1::2]]
    return around((pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos) for x, y in offsets)


def around_ellipse(centre: Point, radii: Point, degrees: float) -> list[float]:
    """The upright box around an ellipse that is rotated about its centre."""
    cos, sin = _cos_and_sin(degrees)
    across = math.hypot(radii[0] * cos, radii[1] * sin)
    down = math.hypot(radii[0] * sin, radii[1] * cos)
    return [centre[0] - across, centre[1] - down, centre[0] + across, centre[1] + down]


def _cos_and_sin(degrees: float) -> tuple[float, float]:
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    return math.cos(angle), math.sin(angle)
