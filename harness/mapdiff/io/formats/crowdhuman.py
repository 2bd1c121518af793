"""CrowdHuman's `.odgt`: a line of JSON an image, with `gtboxes` for labels or `dtboxes` for detections."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct

from mapdiff.data.attributes import Attributes, Columns
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Image, known_side
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files

_Box = tuple[float, float, float, float]


class _Object(Struct, gc=False):
    tag: str | int = "person"
    fbox: _Box | None = None
    vbox: _Box | None = None
    box: _Box | None = None  # in place of `fbox`, where detectors copy the labels into their output
    extra: dict[str, Any] = {}


class _Detection(Struct, gc=False):
    box: _Box
    score: float


class _Record(Struct, gc=False, kw_only=True):
    ID: str | int
    width: float | None = None
    height: float | None = None

    def image(self) -> Image:
        return Image(None, str(self.ID), known_side(self.width), known_side(self.height))


class _Labels(_Record, gc=False):
    gtboxes: list[_Object]


class _Detections(_Record, gc=False):
    dtboxes: list[_Detection]


def claims(source: Source) -> bool:
    return source.has_key("gtboxes", "dtboxes")


def read(source: Source) -> Annotations:
    if source.has_key("dtboxes") and (source.is_detections or not source.has_key("gtboxes")):
        return _read_detections(source)
    return _read_labels(source)


def _read_detections(source: Source) -> Annotations:
    records = source.records(_Detections)
    by_image = [record.dtboxes for record in records]
    rows = list(chain.from_iterable(by_image))
    people = _people(source, [r.image() for r in records], by_image, [row.box for row in rows])
    return replace(people, score=np.array([row.score for row in rows], np.float64))


def _read_labels(source: Source) -> Annotations:
    records = source.records(_Labels)
    by_image = [record.gtboxes for record in records]
    rows = list(chain.from_iterable(by_image))
    boxes = []
    for record in records:
        for number, row in enumerate(record.gtboxes, 1):
            if fault := _fault_of(row):
                place = f"{source.path}, image {record.ID}, box {number}"
                raise InputError("malformed", f"{place}: {fault}.")
            boxes.append(row.fbox or row.box)
    images = [record.image() for record in records]
    if source.detections:
        images = _with_sizes_from(source.detections, images)
    is_region = [row.tag not in ("person", 1) or bool(row.extra.get("ignore")) for row in rows]
    return replace(
        _people(source, images, by_image, boxes),
        columns={"crowd": np.array(is_region, bool)},
        attributes=Attributes(partial(_attributes, rows)),
    )


def _fault_of(row: _Object) -> str | None:
    if row.fbox is None and row.box is None:
        return "it has no fbox"
    if isinstance(row.tag, str) and row.tag not in ("person", "mask"):
        return f"its tag is {row.tag!r}, but CrowdHuman's tags are person and mask"
    return None


def _with_sizes_from(detections: Annotations, images: list[Image]) -> list[Image]:
    """The labels give no sizes, and the evaluator clips to those in the detections' file."""
    by_name = {image.name: image for image in detections.images}
    sized = []
    for image in images:
        other = by_name.get(image.name)
        if other is None or np.isfinite(image.width):
            sized.append(image)
        else:
            sized.append(image._replace(width=other.width, height=other.height))
    return sized


def _people(source: Source, images: list[Image], by_image: list[Any], boxes: Any) -> Annotations:
    columns.refuse_repeated_images(images, str(source.path))
    image = columns.image_of_rows(by_image)
    return Annotations(
        str(source.path),
        images,
        [Category(1, "person")],
        image,
        np.zeros(len(image), np.int64),
        json_files.box_columns(boxes),
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("xywh"),
        has_classes=False,
        benchmark="crowdhuman",
    )


def _attributes(rows: list[_Object]) -> Columns:
    def visibility(row: _Object) -> float | None:
        if row.vbox and row.fbox and (whole := row.fbox[2] * row.fbox[3]):
            return row.vbox[2] * row.vbox[3] / whole
        return None

    records = [{"tag": row.tag, "visibility": visibility(row), **row.extra} for row in rows]
    return dict(columns.attributes_of(records))
