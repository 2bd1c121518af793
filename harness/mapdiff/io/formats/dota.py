"""DOTA's results: `Task1_<class>.txt`, with rows of an image, a score and four corners."""

import re

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source

CORNERS = BoxFormat("xyxy")
_FILE_NAME = re.compile(r"Task1_(?P<name>.+)\.txt", re.IGNORECASE)
_ROW = "an image, a score, and eight numbers for the corners"


def claims(source: Source) -> bool:
    return bool(source.files_named(_FILE_NAME))


def read(source: Source) -> Annotations:
    from mapdiff.io.parsing.text_rows import TextRows

    files = source.files_named(_FILE_NAME)
    text = TextRows.read(list(files))
    stems, image = text.names_before(9, _ROW)
    corners = text.numbers(-8, 8, "a corner").T
    return Annotations(
        str(source.path),
        [Image(name=stem) for stem in stems],
        [Category(name=match["name"]) for match in files.values()],
        image,
        text.file,
        around_quadrilaterals(corners),
        text.place,
        CORNERS,
        score=text.number(-9, "the score"),
        benchmark="dota",
        outlines=corners.tolist(),
    )


def around_quadrilaterals(corners: Floats) -> Floats:
    """From N x 8 corners, the 4 x N corners of the upright boxes around them."""
    points = corners.reshape(-1, 4, 2)
    return np.vstack([points.min(axis=1).T, points.max(axis=1).T])
