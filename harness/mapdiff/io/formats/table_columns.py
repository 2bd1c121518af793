"""Which columns of a table are the image, the class, the box and the score, by their headings."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import has_image_suffix
from mapdiff.io.parsing.numbers import is_number
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, Table

_CLIP = (
    *("video", "videoname", "videoid", "clip", "clipname", "clipid"),
    *("sequence", "seq", "sequenceid"),
)
FRAME = ("frame", "frameid", "frameindex", "frameidx", "framenumber", "frameno", "videoframe")
IMAGE = (*IMAGE_HEADINGS, "imgid", "img", "imgname", "imgpath", "imagefile", "fname", "patientid")
CLASS_NAME = ("classname", "categoryname", "labelname")
_PREDICTED_CLASS = ("predclass", "predictedclass", "predlabel", "predictedlabel")
CLASS = (
    *CLASS_NAME,
    *("class", "category", "label", "cls", "categoryid", "classid", "labelid", "labels"),
    *("classes", "classlabel", *_PREDICTED_CLASS, "objectclass", "detectionclasses"),
)
SCORE = (
    *("score", "confidence", "conf", "scores", "probability", "prob"),
    *("confidencescore", "confscore", "predscore", "detectionscore", "detectionscores"),
)
FLAGS = {
    "crowd": ("iscrowd", "crowd", "isgroupof"),
    "difficult": ("difficult",),
    "ignore": ("ignore",),
}
_CORNERS = (
    *("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3"),
    *("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1"),
    *("left top right bottom", "xtl ytl xbr ybr", "x y x2 y2", "x y xmax ymax"),
    *("boxx1 boxy1 boxx2 boxy2", "bboxx1 bboxy1 bboxx2 bboxy2"),
)
_POINTS = {
    "cxcywh": (
        *("cx cy", "xc yc", "xcenter ycenter", "centerx centery"),
        *("xcentre ycentre", "centrex centrey"),
    ),
    "xywh": ("xmin ymin", "x1 y1", "left top", "bbleft bbtop", "x y", "bboxx bboxy"),
}
_SIDES = (
    *("w h", "bboxwidth bboxheight", "bboxw bboxh", "boxwidth boxheight", "bbwidth bbheight"),
    *("boxw boxh", "width height"),
)
# Columns whose cells hold four numbers, with the layout and those that their writers also use.
_PACKED = {
    "bbox": ("xywh", ()),
    "xywh": ("xywh", ("xywh", "cxcywh")),
    "xyxy": ("xyxy", ()),
    "box": ("xywh", ("xywh", "xyxy")),
    "xywhn": ("cxcywh", ()),
    "xyxyn": ("xyxy", ()),
}
_FEWEST_REPEATS = 10  # of an image's size, before that cannot be chance
# The heading with which each way to write a box begins.
BOX = (*(names.split()[0] for ways in (_CORNERS, *_POINTS.values()) for names in ways), *_PACKED)


class BoxColumns(NamedTuple):
    names: list[str]  # four, eight for four corners, or one whose cells hold four numbers
    layout: str
    open_layouts: tuple[str, ...] = ()


def box_columns(header: Collection[str]) -> BoxColumns | None:
    def first(candidates: Collection[str]) -> list[str]:
        return next((c.split() for c in candidates if all(n in header for n in c.split())), [])

    if corners := first(_CORNERS):
        return BoxColumns(corners, "xyxy")
    for layout, candidates in _POINTS.items():
        if len(names := first(candidates) + first(_SIDES)) == 4:
            # Ultralytics' `xywh` is a centre, and most others' a corner.
            return BoxColumns(names, layout, ("xywh", "cxcywh") if names[0] == "x" else ())
    if packed := first(_PACKED):
        return BoxColumns(packed, *_PACKED[packed[0]])
    return None


def without_image_size(table: Table, box: BoxColumns, image: str) -> BoxColumns | None:
    """The box's columns, where `width` and `height` (or `w` and `h`) may be the image's instead.

    The image's sides exceed every box's position. They also exceed the box's own sides, if the
    table has those, and they repeat on each of the image's rows.
    """
    if box.names[2:] not in (["width", "height"], ["w", "h"]):
        return box
    position, sides = np.split(np.array([table.numbers(name) for name in box.names]), 2)
    has_box = ~np.isnan(position + sides).any(axis=0)
    if not has_box.any() or (position > sides).any():
        return box
    other = box_columns([name for name in table.header if name not in box.names[2:]])
    if other and other.names[2:] == ["width", "height"]:
        other_sides = np.array([table.numbers(name) for name in other.names[2:]])
        if (other_sides <= sides)[:, has_box].all() and (other_sides < sides).any():
            return other
    image_of = table.codes(image)[1][has_box]
    images = len(np.unique(image_of))
    is_one_an_image = np.unique(np.vstack([image_of, sides[:, has_box]]), axis=1).shape[1] == images
    return other if is_one_an_image and len(image_of) - images >= _FEWEST_REPEATS else box


def image_columns(table: Table) -> list[str]:
    """The columns that name an image together: one, or a clip and then a frame or a file."""
    image, clip, frame = table.find(*IMAGE), table.find(*_CLIP), table.find(*FRAME)
    if image in (None, "imageid", "imgid") and _holds_file_names(table, "name"):
        image = "name"
    if image is None:
        return [name for name in (clip, frame) if name] if frame else []
    names = [image]
    if clip and not _determines(table, image, clip):
        names.insert(0, clip)
    if frame and not (_holds_file_names(table, image) or image.endswith("id")):
        is_clip = any("." in text for text in table.codes(image)[0][:1])
        return [*names, frame] if is_clip or not _determines(table, image, frame) else names
    return names if not frame or _determines(table, image, frame) else [*names, frame]


def class_column(table: Table, is_detections: bool) -> str | None:
    """`name` is the class only where it is alone, or spells out a column of numbers as in YOLOv5."""
    if is_detections and (predicted := table.find(*_PREDICTED_CLASS)):
        return predicted  # a `label` beside it is the true class
    column = table.find(*CLASS)
    if column:
        _refuse_finer_classes(table, column)
    if not table.find("name") or _holds_file_names(table, "name"):
        return column
    if column is None:
        return "name"
    are_numbers = all(is_number(text) for text in table.codes(column)[0] if text)
    return "name" if are_numbers and _determines(table, column, "name") else column


def _refuse_finer_classes(table: Table, column: str) -> None:
    """Two columns that may be the class, where the first would merge classes of the second."""
    for other in CLASS:
        if other != column and table.find(other) and not _determines(table, column, other):
            are_namesakes = column in CLASS_NAME and other.endswith("id")
            if not are_namesakes and (table.filled(other) == table.filled(column)).all():
                raise _either(table, column, other, "class")


def score_column(table: Table, is_detections: bool) -> str | None:
    """The score's column, unless another is as likely to be it."""
    column = table.find(*SCORE)
    if not column or not is_detections:
        return column

    def varies(name: str) -> bool:
        return len(set(table.codes(name)[0]) - {""}) > 1

    for other in dict.fromkeys(table.header):
        if other == column or not re.search("score|conf|prob", other) or not varies(other):
            continue
        if not varies(column) or (other in SCORE and not _rank_alike(table, column, other)):
            raise _either(table, column, other, "score")
    return column


def _rank_alike(table: Table, column: str, other: str) -> bool:
    """As a score and its percentage or its rounding do."""
    own, others = table.numbers(column), table.numbers(other)
    return not (np.diff(others[np.argsort(own, kind="stable")]) < 0).any()


def _either(table: Table, one: str, other: str, what: str) -> InputError:
    names = f"{table.written(one)} and {table.written(other)}"
    message = f"{table.source} has the columns {names}, and either may be the {what}."
    return InputError("format", f"{message} Remove or rename the one that is not.")


def _holds_file_names(table: Table, column: str) -> bool:
    if not table.find(column):
        return False
    names = [text for text in table.codes(column)[0] if text]
    return bool(names) and all(map(has_image_suffix, names))


def _determines(table: Table, column: str, other: str) -> bool:
    """Whether rows that agree in one column agree in the other."""
    (values, first), (_, second) = table.codes(column), table.codes(other)
    one_of: Ints = np.zeros(len(values), np.int64)
    one_of[first] = second
    return bool((one_of[first] == second).all())
