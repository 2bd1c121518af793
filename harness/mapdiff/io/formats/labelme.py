"""LabelMe: one JSON file an image. X-AnyLabeling writes the same, with scores."""

import math
from typing import Any

from msgspec import Struct, field

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.builder import Builder, around, around_ellipse
from mapdiff.io.formats.columns import images_of_files, with_image_files
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.progress import track

_OUTLINED = ("rectangle", "polygon", "mask", "oriented_rectangle", "rotation", "quadrilateral")
_NO_OBJECT = "__ignore__"  # LabelMe's own export to COCO leaves these out


class _Shape(Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None  # the first releases had only polygons
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    attributes: dict[str, Any] | None = None
    difficult: bool | None = None
    score: float | None = None


class _Labelled(Struct):
    shapes: list[_Shape]
    flags: dict[str, Any] | None = None
    width: float | None = field(name="imageWidth", default=None)
    height: float | None = field(name="imageHeight", default=None)


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return source.holds_json_files(claims)
    has_own_keys = source.has_key("shapes", "imagePath", "imageData")
    return source.opening.startswith(b"{") and has_own_keys and not source.has_key("images")


def read(source: Source) -> Annotations:
    paths = source.files(".json")
    builder = Builder(str(source.path), needs_scores=source.is_detections)
    images = images_of_files(paths)
    for path, image in zip(track(paths, "Reading annotations"), images, strict=True):
        labelled = json_files.decode(path, _Labelled)
        builder.image(image.name or "", labelled.width, labelled.height, labelled.flags)
        for index, shape in enumerate(labelled.shapes):
            if (corners := _corners_of(shape)) is None:
                builder.skipped[shape.shape_type or "polygon"] += 1
                continue
            if shape.label == _NO_OBJECT:
                builder.skipped[_NO_OBJECT] += 1
                continue
            flags = shape.flags or {}
            builder.box(
                shape.label,
                corners,
                f"{path}, at shapes[{index}]",
                difficult=bool(shape.difficult or flags.get("difficult")),
                score=shape.score,
                attributes={"group": shape.group_id, **flags, **(shape.attributes or {})},
                group=shape.group_id,
            )
    return with_image_files(builder.build(lists_images=False), paths[0].parent)


def _corners_of(shape: _Shape) -> list[float] | None:
    kind = shape.shape_type or "polygon"
    if kind == "circle" and len(shape.points) == 2:
        radius = math.dist(*shape.points)
        return around_ellipse(shape.points[0], (radius, radius), 0)
    return around(shape.points) if kind in _OUTLINED and len(shape.points) > 1 else None
