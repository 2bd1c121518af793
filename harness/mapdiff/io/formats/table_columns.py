"""Which columns of a table are the image, the class, the box and the score, by their headings."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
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
CLASS = (
    *CLASS_NAME,
    *("class", "category", "label", "cls", "categoryid", "classid", "labelid", "labels"),
    *("classes", "classlabel", "predclass", "predictedclass", "predlabel", "objectclass"),
)
SCORE = ("score", "confidence", "conf", "scores", "probability", "prob")
FLAGS = {
    "crowd": ("iscrowd", "crowd", "isgroupof"),
    "difficult": ("difficult",),
    "ignore": ("ignore",),
}
_CORNERS = (
    *("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1"),
    *("left top right bottom", "xtl ytl xbr ybr"),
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
    "width height",
)
_PACKED = ("bbox", "xywh", "xyxy", "box")
# The heading with which each way to write a box begins.
BOX = (*(names.split()[0] for ways in (_CORNERS, *_POINTS.values()) for names in ways), *_PACKED)


class BoxColumns(NamedTuple):
    names: list[str]  # four, or one whose cells hold four numbers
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
        open_layouts = {"xywh": ("xywh", "cxcywh"), "box": ("xywh", "xyxy")}.get(packed[0], ())
        return BoxColumns(packed, "xyxy" if packed == ["xyxy"] else "xywh", open_layouts)
    return None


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


def class_column(table: Table) -> str | None:
    """`name` is the class only where it is alone, or spells out a column of numbers as in YOLOv5."""
    column = table.find(*CLASS)
    if not table.find("name") or _holds_file_names(table, "name"):
        return column
    if column is None:
        return "name"
    are_numbers = all(is_number(text) for text in table.codes(column)[0] if text)
    return "name" if are_numbers and _determines(table, column, "name") else column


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
