"""keras-yolo3's labels: a line an image, with its path and then `x1,y1,x2,y2,class` for each box."""

import re
from dataclasses import replace

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Image, four_rows
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.formats.yolo import with_class_names
from mapdiff.io.metadata.class_names import names_for
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, read_text

_SUFFIX = "|".join(map(re.escape, sorted(IMAGE_SUFFIXES)))
_PATH = re.compile(rf"\s*(.+?(?:{_SUFFIX}))(?:\s|$)", re.IGNORECASE)  # it may hold spaces
_BOX = re.compile(r"(-?\d+(\.\d*)?([eE][-+]?\d\d?)?,){4}\d{1,6}(\.0*)?")
_ROBOFLOW_FILE = "_annotations.txt"
_EXPECTED = "an image's path and then x1,y1,x2,y2,class for each box"


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return (source.path / _ROBOFLOW_FILE).is_file()
    for line in source.lines:
        if (path := _PATH.match(line)) and (boxes := line[path.end() :].split()):
            return _BOX.fullmatch(boxes[0]) is not None
    return False


def read(source: Source) -> Annotations:
    if source.kind == "folder":
        source = replace(source, path=source.path / _ROBOFLOW_FILE)
    images: list[Image] = []
    by_image = []
    for number, line in enumerate(read_text(source.path).split("\n"), 1):
        path = _PATH.match(line)
        is_title = not path and not images and not _BOX.search(line)
        if is_title or not line.strip() or line.lstrip().startswith("#"):
            continue
        boxes = line[path.end() :].split() if path else []
        if not path or not all(map(_BOX.fullmatch, boxes)):
            wrong = next((box for box in boxes if not _BOX.fullmatch(box)), line.strip())
            message = (
                f"{source.path}, line {number}: expected {_EXPECTED}, but found {wrong[:80]!r}."
            )
            raise InputError("malformed", message)
        images.append(Image(name=path[1]))
        by_image.append(boxes)
    columns.refuse_repeated_images(images, str(source.path))
    rows = np.array([box.split(",") for boxes in by_image for box in boxes], float).reshape(-1, 5)
    image = columns.image_of_rows(by_image)
    labels = Annotations(
        str(source.path),
        images,
        [],
        image,
        rows[:, 4].astype(np.int64),
        four_rows(rows[:, :4]),
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("xyxy"),
        class_numbers="positions",
    )
    labels = with_class_names(labels, names_for(source.folder, source.options))
    return columns.with_image_files(labels, source.folder)
