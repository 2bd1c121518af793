"""Putting Annotations together a box at a time, for formats that are read that way."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from mapdiff.data.messages import counted
from mapdiff.io.annotations import Annotations, Category, Codes, Image, four_rows, known_side
from mapdiff.io.box_format import BoxFormat

Point = Sequence[float]


class Builder:
    def __init__(self, source: str, classes: Iterable[str] = ()) -> None:
        self.source, self.declared = source, list(classes)
        self.images: list[Image] = []
        self.rows: list[tuple[int, str, Sequence[float], str]] = []
        self.columns: dict[str, list[float]] = {"difficult": [], "score": []}
        self.skipped: Counter[str] = Counter()

    def image(self, name: str, width: float | None, height: float | None) -> None:
        """Start an image: the boxes that follow are on it."""
        self.images.append(Image(None, name, known_side(width), known_side(height)))

    def box(
        self,
        name: str,
        corners: Sequence[float],
        place: str,
        difficult: bool = False,
        score: float | None = None,
    ) -> None:
        self.rows.append((len(self.images) - 1, name, corners, place))
        self.columns["difficult"].append(difficult)
        self.columns["score"] += [] if score is None else [score]

    def build(self, lists_images: bool) -> Annotations:
        """Images come in order of name, and so do classes that were not declared."""
        order = sorted(range(len(self.images)), key=lambda index: self.images[index].name or "")
        classes, scores = Codes[str](), self.columns["score"]
        classes.of([*self.declared, *sorted({row[1] for row in self.rows})])
        annotations = Annotations(
            self.source,
            [self.images[index] for index in order],
            [Category(name=name) for name in classes],
            np.argsort(order)[[row[0] for row in self.rows]],
            classes.of(row[1] for row in self.rows),
            four_rows([row[2] for row in self.rows]),
            lambda row: self.rows[row][3],
            BoxFormat("xyxy"),
            score=np.array(scores, float) if len(scores) == len(self.rows) > 0 else None,
            columns={"difficult": np.array(self.columns["difficult"], bool)},
            lists_images=lists_images,
            lists_classes=bool(self.declared),
        )
        if self.skipped:
            kinds = ", ".join(f"{count} {kind}" for kind, count in self.skipped.most_common(4))
            what = counted(self.skipped.total(), "annotation")
            return annotations.with_finding(
                "not-boxes", f"Left out of {self.source}: {what} with no box ({kinds})."
            )
        return annotations


def around(points: Iterable[Point]) -> list[float]:
    """The corners of the smallest upright box that holds the points."""
    array = np.array(list(points), float)
    return [*array.min(axis=0), *array.max(axis=0)]


def turned(corners: Sequence[float], degrees: float, pivot: Point) -> Sequence[float]:
    """The upright box around a box turned clockwise."""
    if not degrees:
        return corners
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    cos, sin = math.cos(angle), math.sin(angle)
    offsets = [(x - pivot[0], y - pivot[1]) for x in corners[0::2] for y in corners[1::2]]
    return around((pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos) for x, y in offsets)
