"""WIDER FACE's labels as text, `wider_face_val_bbx_gt.txt`: a path, a count, then a row for each face.

The file does not say which faces the three levels keep. Only the `.mat` files do.
"""

import numpy as np

from mapdiff.data.attributes import Attributes
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import attributes_of, refuse_repeated_images
from mapdiff.io.formats.source import Source
from mapdiff.io.formats.widerface import FACE_ATTRIBUTES
from mapdiff.io.parsing.files import has_image_suffix

_FIELDS = 4 + len(FACE_ATTRIBUTES)


def claims(source: Source) -> bool:
    if len(source.lines) < 3:
        return False
    path, count, face = source.lines[:3]
    return has_image_suffix(path) and count.strip().isdecimal() and len(face.split()) == _FIELDS


def read(source: Source) -> Annotations:
    from mapdiff.io.parsing.text_rows import TextRows

    lines = TextRows.read_all([source.path])
    is_path = lines.column(-1).matching(r"\.[A-Za-z]+$")
    is_count = np.append(False, is_path[:-1])
    is_face = ~is_path & ~is_count
    lines.require(np.append(~is_path[:-1] | ~is_path[1:], ~is_path[-1]), "a count to follow")
    counts, faces = lines.only(is_count), lines.only(is_face)
    counts.require(counts.width == 1, "the number of faces")
    faces.require(faces.width == _FIELDS, "x, y, width, height and six attributes")

    image = (np.cumsum(is_path) - 1)[is_face]
    stated = counts.number(0, "the number of faces")
    rows = np.bincount(image, minlength=len(stated))
    has_filler = (stated == 0) & (rows == 1)  # a row of zeros stands in for no faces
    if len(wrong := np.flatnonzero((stated != rows) & ~has_filler)):
        first = int(wrong[0])
        what = f"the count is {stated[first]:g}, but the rows that follow are {rows[first]}"
        raise InputError("malformed", f"{counts.place(first)}: {what}.")
    faces, image = faces.only(~has_filler[image]), image[~has_filler[image]]

    names = [" ".join(lines.row(row)) for row in np.flatnonzero(is_path).tolist()]
    images = [Image(name=name) for name in names]
    refuse_repeated_images(images, str(source.path))
    attributes = {name: faces.number(n, name) for n, name in enumerate(FACE_ATTRIBUTES, 4)}
    return Annotations(
        str(source.path),
        images,
        [Category(1, "face")],
        image,
        np.zeros(len(image), np.int64),
        faces.numbers(0, 4, "a coordinate"),
        faces.place,
        BoxFormat("xywh"),
        attributes=Attributes(attributes),
        image_attributes=attributes_of([{"event": name.rpartition("/")[0]} for name in names]),
        has_classes=False,
    )
