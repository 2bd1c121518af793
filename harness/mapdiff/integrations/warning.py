"""Inside a training loop, what would stop a command is a Python warning."""

import sys
import warnings
from types import FrameType

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError, InputWarning
from mapdiff.doctor import objection_to
from mapdiff.io.annotations import in_fractions

_FEWEST_OBJECTS = 8  # that say anything about a format
_MOST_INVERTED = 0.1  # the share of objects that careless labelling may leave inside out


def warn(message: str) -> None:
    """Give an InputWarning that points at the caller's own line, the first outside mapdiff."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("mapdiff."):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"mapdiff: {message}", InputWarning, stacklevel=level)


def misreading_of(data: Dataset, about_boxes: str) -> str | None:
    """A warning's text, ending in its code, if the doctor would stop this data.

    `about_boxes` is added if the boxes may be the cause.
    """
    objection = _padding(data) or _misread_targets(data) or objection_to(data)
    if objection is None:
        return None
    hint = f" {about_boxes}" if objection.code.startswith(("box-", "no-fit")) else ""
    return f"{objection.message}{hint} [{objection.code}]"


def _padding(data: Dataset) -> InputError | None:
    """Rows that fill a batch's targets to one length are scored as a class that is never found."""
    if "-1" not in data.classes:
        return None
    is_padding = (data.objects.label == data.classes.index("-1")) & (data.objects.boxes.area == 0)
    if not is_padding.any():
        return None
    message = "Some targets have the label -1 and no size, as padding does. They lower every mean."
    return InputError("padding", f"{message} Leave such rows out.")


def _misread_targets(data: Dataset) -> InputError | None:
    """The mistakes that a loop makes on both sides at once, so that the boxes may still fit."""
    boxes = data.objects.boxes
    if data.geometry != "box" or len(data.objects) < _FEWEST_OBJECTS:
        return None
    if in_fractions(boxes.values):
        return InputError(
            "box-normalised",
            "The ground truth's boxes look like fractions of the image, since no number is above 2."
            " Every object then counts as small, and rules that add a pixel give a wrong AP.",
        )
    inverted = (boxes.sides < 0).any(axis=0).mean()
    if inverted > _MOST_INVERTED:
        return InputError(
            "box-xywh",
            f"{inverted:.0%} of the ground truth's boxes have a negative width or height, as when"
            " xywh or cxcywh is read as corners.",
        )
    return None
