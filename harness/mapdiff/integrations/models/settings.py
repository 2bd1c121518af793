"""How a model is run: the user's options first, then what the model declares, then the defaults."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.integrations.models.decode import MIN_SCORE, WITHOUT_NMS, Layout
from mapdiff.integrations.models.placement import Size
from mapdiff.io.options import PathName

Anchors = PathName | Sequence[Sequence[float]] | Floats
SizeLike = int | str | tuple[int, int]


@dataclass(frozen=True)
class ModelOptions:
    """The keywords of `predict` and `sweep` that are about the model."""

    images: PathName | None = None
    anchors: Anchors | None = None
    input_size: SizeLike | None = None
    stretch: bool = False
    softmax: bool = False
    single_label: bool = False
    across_classes: bool = False
    min_score: float = MIN_SCORE

    def refuse_unused(self, layout: Layout, has_nms: bool) -> None:
        """Raise if an option was given that means nothing for this kind of output."""
        unused = {
            "--anchors": self.anchors is not None and layout != "heads",
            "--softmax": self.softmax and layout != "heads",
            "--single-label": self.single_label and layout in WITHOUT_NMS,
            "--across-classes without --nms": self.across_classes and not has_nms,
        }
        for option, is_unused in unused.items():
            if is_unused:
                message = f"{option} does not apply: the model's output is {_ABOUT[layout]}."
                raise InputError("usage", message)


_ABOUT: dict[Layout, str] = {
    "heads": "raw YOLOv3 heads",
    "yolov5": "YOLOv5's rows",
    "yolov8": "YOLOv8's columns",
    "final": "final boxes",
    "rt-detr": "RT-DETR's final boxes",
}


@dataclass(frozen=True)
class Settings:
    """What a run really used. `str()` gives it in one line."""

    input_size: Size
    stretch: bool
    layout: Layout
    min_score: float
    nms: float | None  # None if there was no NMS
    across_classes: bool
    classes_by: str

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"input_size": list(self.input_size)}

    def __str__(self) -> str:
        width, height = self.input_size
        nms = "no NMS" if self.nms is None else f"NMS at {self.nms:g}"
        if self.across_classes:
            nms += " across classes"
        return (
            f"{width}x{height} {'stretched' if self.stretch else 'letterboxed'},"
            f" {_ABOUT[self.layout]}, scores from {self.min_score:g}, {nms},"
            f" classes by {self.classes_by}"
        )


def size_from(size: SizeLike | None) -> Size | None:
    """Read 416, "416", "608x352" or a pair as a width and a height."""
    if size is None:
        return None
    match = re.fullmatch(r"[([]?(\d{1,5})(?: ?[x×,] ?(\d{1,5}))?[])]?", str(size).lower())
    if match:
        width, height = int(match[1]), int(match[2] or match[1])
        if min(width, height) >= 8 and max(width, height) <= 16384:
            return width, height
    message = f"The input size is a side or WIDTHxHEIGHT, such as 416 or 608x352, not {size}."
    raise InputError("usage", message)
