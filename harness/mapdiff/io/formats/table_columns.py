"""Which columns of a table are the image, the class, the box and the score, by their headings."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints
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
_PREDICTED_CLASS = tuple(
    verb + noun
    for noun in ("classname", "labelname", "name", "class", "label", "cls", "category", "classid")
    for verb in ("pred", "predicted")
)
_CLASS_NUMBER = ("classid", "categoryid", "labelid", "class", "label", "cls", "category")
CLASS = (
    *CLASS_NAME,
    *("class", "category", "label", "cls", "categoryid", "classid", "labelid", "labels"),
    *("classes", "classlabel", *_PREDICTED_CLASS, "objectclass", "detectionclasses"),
)
SCORE = (
    *("score", "confidence", "conf", "scores", "probability", "prob"),
    *("confidencescore", "confscore", "predscore", "detectionscore", "detectionscores"),
)
_LIKE_A_SCORE = re.compile("score|conf|prob")
_OTHER_SCORE = re.compile("(det|pred|box)(score|conf|confidence|prob)")
_FACTOR_OF_SCORE = re.compile("(class|cls|obj|object)(score|conf|confidence|prob)")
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
    if is_detections and (predicted := _first_filled(table, _PREDICTED_CLASS)):
        return predicted  # a `label` beside it is the true class
    column = _first_filled(table, CLASS)
    has_names = table.find("name") and not _holds_file_names(table, "name")
    if column is None:
        return "name" if has_names else None
    are_numbers = all(is_number(text) for text in table.codes(column)[0] if text)
    if has_names and are_numbers and _determines(table, column, "name"):
        return "name"
    rivals = [other for other in CLASS if other not in _PREDICTED_CLASS]
    if is_detections:
        rivals += ["pred", "prediction"]
    if has_names and _determines(table, "name", column) and _repeats_across_images(table, "name"):
        rivals.append("name")
    for other in rivals:
        if table.find(other) and _splits_classes(table, column, other):
            raise _either(table, column, other, "class")
    return column


def class_number_column(table: Table, names: str) -> str | None:
    """A column that gives each of the classes' names a number of its own."""
    for column in _CLASS_NUMBER:
        is_numbers = column != names and table.find(column) and _holds_numbers(table, column)
        if is_numbers and _determines(table, names, column) and _determines(table, column, names):
            return column
    return None


def _splits_classes(table: Table, column: str, other: str) -> bool:
    are_namesakes = column in CLASS_NAME and other.endswith("id")
    if are_namesakes or _determines(table, column, other):
        return False
    return bool((table.filled(other) == table.filled(column)).all())


def _repeats_across_images(table: Table, column: str) -> bool:
    """As a class does, and the name of an image or of one object does not."""
    return not all(_determines(table, column, image) for image in image_columns(table))


def score_column(table: Table, is_detections: bool) -> str | None:
    """The score's column, unless another is as likely to be it."""
    column = _first_filled(table, SCORE)
    if not column or not is_detections:
        return column if column and _holds_numbers(table, column) else None
    for other in dict.fromkeys(table.header):
        is_candidate = other != column and _LIKE_A_SCORE.search(other)
        if is_candidate and _holds_numbers(table, other) and _is_rival_score(table, column, other):
            raise _either(table, column, other, "score")
    return column


def _is_rival_score(table: Table, column: str, other: str) -> bool:
    own, others = table.numbers(column), table.numbers(other)
    if not _varies(others):
        return False
    if not _varies(own):
        return True
    if _FACTOR_OF_SCORE.fullmatch(other):
        may_be_it = bool((own > others + 1e-3).any())  # a product of factors is under each of them
    else:
        may_be_it = other in SCORE or bool(_OTHER_SCORE.fullmatch(other))
    ranks_otherwise = (np.diff(others[np.lexsort((others, own))]) < 0).any()
    return bool(may_be_it and ranks_otherwise)


def _varies(numbers: Floats) -> bool:
    given = numbers[~np.isnan(numbers)]
    return bool((given != given[:1]).any())


def _first_filled(table: Table, headings: Collection[str]) -> str | None:
    """The first of these columns that has anything in it, or else the first that there is."""
    present = [name for name in headings if table.find(name)]
    if len(present) < 2:
        return table.find(*headings)
    return next((name for name in present if table.filled(name).any()), present[0])


def _holds_numbers(table: Table, column: str) -> bool:
    try:
        table.numbers(column)
    except InputError:
        return False
    return True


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
