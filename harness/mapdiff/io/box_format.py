"""What the four numbers of a box mean: their layout, and the units that they are in."""

import math
import re
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.boxes import Boxes
from mapdiff.data.messages import InputError
from mapdiff.data.reading import UNSIZED_SIDE

LAYOUTS = {
    "xywh": "a corner and a size",
    "xyxy": "two corners",
    "cxcywh": "a centre and a size",
    "yxhw": "a corner and a size, y first",
    "yxyx": "two corners, y first",
    "xyhw": "a corner, a height and a width",
}
# What `--angles` takes, each with its factor to radians that turn clockwise on the screen.
ANGLE_UNITS = {
    "radians": 1.0,
    "degrees": math.pi / 180,
    "radians-ccw": -1.0,
    "degrees-ccw": -math.pi / 180,
}
_NETWORK_UNITS = re.compile(r"(letterbox|stretch|resize|val):([1-9]\d{0,5})(?:x([1-9]\d{0,5}))?")


class BoxFormat(NamedTuple):
    """A layout from LAYOUTS, and units.

    The units are `pixels`, `fractions` of the image, `swapped` (pixels of the image stretched so
    that its width and height are exchanged), or a network's pixels, as in `letterbox:640`.
    `unsized` is fractions of an image whose size is unknown, and is no option's value.
    """

    layout: str = "xywh"
    units: str = "pixels"

    def boxes(self, numbers: Floats, size: Floats | None = None) -> Boxes:
        """Boxes in pixels from 4 x N numbers. Other units need `size`: 2 x N, each box's image's."""
        if self.layout.startswith("y"):
            numbers = numbers[[1, 0, 3, 2]]
        elif self.layout == "xyhw":
            numbers = numbers[[0, 1, 3, 2]]
        near, rest, has_corners = numbers[:2], numbers[2:], self.layout in ("xyxy", "yxyx")
        if self.layout == "cxcywh":
            near = near - rest / 2
        elif self.units == "pixels":
            return Boxes(numbers, has_corners)
        if self.units != "pixels":
            assert size is not None or self.units == "unsized"
            scale, padding = self.to_pixels(np.ones((2, 1)) if size is None else size)
            near = (near - padding) * scale
            rest = (rest - padding if has_corners else rest) * scale
        return Boxes(np.vstack([near, rest]), has_corners)

    def to_pixels(self, size: Floats) -> tuple[Floats, Floats | float]:
        """The scale from these units to pixels, and the padding to take off first: 2 x N each."""
        if self.units == "unsized":
            return np.full_like(size, UNSIZED_SIDE), 0.0
        if self.units == "swapped":
            return size / size[::-1], 0.0
        network = _NETWORK_UNITS.fullmatch(self.units)
        if not network:
            return size, 0.0
        kind, width, height = network.groups()
        frame = np.array([[float(width)], [float(height or width)]])
        if kind == "stretch":
            return size / frame, 0.0
        if kind == "val":  # pixels, but with x divided by the gain of y
            gain = np.minimum(np.ceil(size * (frame / size.max(axis=0))), frame) / size
            return gain[1] / gain, 0.0
        scale = np.broadcast_to((size / frame).max(axis=0), size.shape)
        return scale, (frame - size / scale) / 2 if kind == "letterbox" else 0.0

    def overridden(self, layout: str | None, units: str | None) -> "BoxFormat":
        """This format with whatever the user says of it."""
        layout, units = (layout or self.layout).lower(), (units or self.units).lower()
        if layout not in LAYOUTS:
            raise InputError("usage", f"A box layout is one of {', '.join(LAYOUTS)}, not {layout}.")
        if units not in ("pixels", "fractions", "swapped") and not _NETWORK_UNITS.fullmatch(units):
            raise InputError(
                "usage",
                "The units are pixels, fractions, swapped, letterbox:SIZE, resize:SIZE,"
                f" stretch:SIZE or val:SIZE (640 or 640x480), not {units}.",
            )
        return BoxFormat(layout, units)
