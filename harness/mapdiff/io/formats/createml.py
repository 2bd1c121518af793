"""Create ML's JSON: a list of images, whose boxes are a centre and a size in pixels.

Apple's own keys are `imagefilename` and `annotation`. Roboflow and labelImg write `image` and
`annotations`, and labelImg writes a file an image.
"""

import numpy as np
from msgspec import Struct

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files


class _Box(Struct, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Object(Struct, gc=False):
    label: str | int
    coordinates: _Box
    confidence: float | None = None


class _Record(Struct, gc=False):
    image: str | None = None
    imagefilename: str | None = None
    imageFilename: str | None = None
    annotations: list[_Object] | None = None
    annotation: list[_Object] | None = None


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return source.holds_json_files(claims)
    if not source.has_key("annotations", "annotation") or source.has_key("data", "images"):
        return False
    has_image = source.has_key("image", "imagefilename", "imageFilename")
    return has_image and (source.has_key("coordinates") or len(source.keys) <= 3)


def read(source: Source) -> Annotations:
    images, by_image = [], []
    for part in source.parts(".json"):
        for index, record in enumerate(part.records(_Record)):
            name = record.image or record.imagefilename or record.imageFilename
            objects = record.annotation if record.annotations is None else record.annotations
            if not name or objects is None:
                message = f"{part.path}, at [{index}]: it needs an image and its annotations."
                raise InputError("malformed", message)
            images.append(Image(name=name))
            by_image.append(objects)
    columns.refuse_repeated_images(images, str(source.path))
    rows = [row for objects in by_image for row in objects]
    image = columns.image_of_rows(by_image)
    classes, label = columns.classes_of(row.label for row in rows)
    boxes = (row.coordinates for row in rows)
    score = np.array([row.confidence for row in rows], np.float64)
    annotations = Annotations(
        str(source.path),
        images,
        classes,
        image,
        label,
        json_files.box_columns([(box.x, box.y, box.width, box.height) for box in boxes]),
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("cxcywh"),
        score=columns.scores_if_any(score, source.is_detections),
        lists_images=False,  # some tools leave out the images that have no boxes
        lists_classes=False,
    )
    return columns.with_image_files(annotations, source.folder)
