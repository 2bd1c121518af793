"""LabelMe: one JSON file an image. X-AnyLabeling writes the same, with scores."""

import math
import re
from pathlib import Path

from msgspec import Struct, field

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.builder import Builder, around
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import files_in, opening_of, plain_name
from mapdiff.progress import track


class Shape(Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None  # the first releases had only polygons
    difficult: bool | None = None
    score: float | None = None


class Labelled(Struct):
    shapes: list[Shape]
    width: float | None = field(name="imageWidth", default=None)
    height: float | None = field(name="imageHeight", default=None)


def claims(source: Source) -> bool:
    paths = _files(source)
    return bool(paths and re.search(rb'"(shapes|imagePath|imageData)"\s*:', opening_of(paths[0])))


def read(source: Source) -> Annotations:
    return read_files(_files(source), str(source.path))


def _files(source: Source) -> list[Path]:
    return files_in(source.path, ".json") if source.kind == "folder" else [source.path]


def read_files(paths: list[Path], source: str) -> Annotations:
    builder = Builder(source)
    for path in track(paths, "Reading annotations"):
        labelled = json_files.decode(path, Labelled)
        builder.image(plain_name(path).stem, labelled.width, labelled.height)
        for index, shape in enumerate(labelled.shapes):
            points, kind = shape.points, shape.shape_type or "polygon"
            if kind == "circle" and len(points) == 2:
                (x, y), radius = points[0], math.dist(*points)
                points = [(x - radius, y - radius), (x + radius, y + radius)]
            if kind in ("rectangle", "polygon", "circle", "mask", "rotation") and len(points) > 1:
                place = f"{path}, at shapes[{index}]"
                builder.box(shape.label, around(points), place, bool(shape.difficult), shape.score)
            else:
                builder.skipped[kind] += 1
    return builder.build(lists_images=False)
