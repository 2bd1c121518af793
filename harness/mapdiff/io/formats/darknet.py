"""Darknet's `result.json`, from `detector test -out`: centres and sizes in fractions of the image."""

import re

import numpy as np
from msgspec import Struct

from mapdiff.io.annotations import Annotations, Category, Codes, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import read_bytes

_FILE_NAME = re.compile(rb'"filename"\s*:\s*"[^"\n]*"')


class _Box(Struct, gc=False):
    center_x: float
    center_y: float
    width: float
    height: float


class _Detection(Struct, gc=False):
    class_id: int
    relative_coordinates: _Box
    confidence: float
    name: str | None = None


class _Frame(Struct, gc=False):
    frame_id: int
    objects: list[_Detection]
    filename: str | None = None  # a video's frames have none


def claims(source: Source) -> bool:
    return {"frame_id", "objects"} <= source.keys and not source.has_key("bbox")


def read(source: Source) -> Annotations:
    frames = _frames_in(source)
    images = [Image(name=f.filename) if f.filename else Image(id=f.frame_id) for f in frames]
    columns.refuse_repeated_images(images, str(source.path))
    rows = [row for frame in frames for row in frame.objects]
    image = columns.image_of_rows(frame.objects for frame in frames)
    classes = Codes[tuple[int, str | None]]()
    label = classes.of([(row.class_id, row.name) for row in rows])
    boxes = (row.relative_coordinates for row in rows)
    return Annotations(
        str(source.path),
        images,
        [Category(class_id, name) for class_id, name in classes],
        image,
        label,
        json_files.box_columns([(b.center_x, b.center_y, b.width, b.height) for b in boxes]),
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("cxcywh", "fractions"),
        score=np.array([row.confidence for row in rows], np.float64),
        class_numbers="positions",
        lists_classes=False,
    )


def _frames_in(source: Source) -> list[_Frame]:
    """Darknet writes a Windows path as it is, which is not JSON, or turns `\\test` into a tab."""
    if not re.search(rb'"filename"\s*:\s*"[^"\n\\]*\\(?![\\/]|u[\da-f]{4})', source.opening):
        return source.records(_Frame)
    content = _FILE_NAME.sub(lambda name: name[0].replace(b"\\", b"/"), read_bytes(source.path))
    return json_files.decode_content(source.path, content, list[_Frame])
