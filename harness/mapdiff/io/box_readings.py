"""What four numbers mean: their spelling, and the units that they are in."""

import re
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.boxes import Boxes
from mapdiff.data.messages import InputError

SPELLINGS = {
    "xywh": "a corner and a size",
    "xyxy": "two corners",
    "cxcywh": "a centre and a size",
    "yxhw": "a corner and a size, y first",
    "yxyx": "two corners, y first",
}
UNITS = re.compile(
    r"pixels|fractions|(letterbox|stretch|resize|val):([1-9]\d{0,5})(?:x([1-9]\d{0,5}))?"
)


class Reading(NamedTuple):
    spelling: str = "xywh"
    units: str = "pixels"  # or fractions, or a network's pixels: letterbox:640, stretch:640x480

    def boxes(self, numbers: Floats, size: Floats | None = None) -> Boxes:
        """`numbers` has four rows. Units other than pixels need `size`: each box's image's."""
        if self.spelling.startswith("y"):
            numbers = numbers[[1, 0, 3, 2]]
        near, rest, has_corners = numbers[:2], numbers[2:], self.spelling in ("xyxy", "yxyx")
        if self.spelling == "cxcywh":
            near = near - rest / 2
        elif self.units == "pixels":
            return Boxes(numbers, has_corners)
        if self.units != "pixels":
            assert size is not None
            scale, padding = self.to_pixels(size)
            near, rest = (near - padding) * scale, (rest - padding * has_corners) * scale
        return Boxes(np.vstack([near, rest]), has_corners)

    def to_pixels(self, size: Floats) -> tuple[Floats, Floats | float]:
        """The scale, and the padding to take off first."""
        units = UNITS.fullmatch(self.units)
        if not units or not units[1]:
            return size, 0.0
        frame = np.array([[float(units[2])], [float(units[3] or units[2])]])
        if units[1] == "stretch":
            return size / frame, 0.0
        if units[1] == "val":  # pixels, but with x divided by the gain of y
            gain = np.minimum(np.ceil(size * (frame / size.max(axis=0))), frame) / size
            return gain[1] / gain, 0.0
        scale = (size / frame).max(axis=0)
        return scale, (frame - size / scale) / 2 * (units[1] == "letterbox")


def stated(reading: Reading, spelling: str | None, units: str | None) -> Reading:
    """The reading, with whatever the user says of it."""
    spelling, units = (spelling or reading.spelling).lower(), (units or reading.units).lower()
    if spelling not in SPELLINGS:
        raise InputError("usage", f"Boxes are spelled {', '.join(SPELLINGS)}, not {spelling}.")
    if not UNITS.fullmatch(units):
        forms = "pixels, fractions, letterbox:SIZE, resize:SIZE, stretch:SIZE or val:SIZE (640 or 640x480)"
        raise InputError("usage", f"The units are {forms}, not {units}.")
    return Reading(spelling, units)
