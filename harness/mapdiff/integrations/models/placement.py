"""Where an image sits in the network's input."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats

Size = tuple[int, int]  # width, height


class Placement(NamedTuple):
    image: Size
    resized: Floats
    padding: Floats  # left and top

    def to_image(self, boxes: Floats) -> Floats:
        """Corners in the input's pixels, back in the image's and clipped to it."""
        size = np.tile(self.image, 2)
        return np.clip(
            (boxes - np.tile(self.padding, 2)) * size / np.tile(self.resized, 2), 0, size
        )


def placement(
    image: Size, network: Size, stretch: bool = False, whole_pixels: bool = False
) -> Placement:
    """Letterboxed in the middle, or stretched. Real resizing needs `whole_pixels`."""
    frame = np.array(network, float)
    resized = frame if stretch else np.multiply(image, (frame / image).min())
    if whole_pixels:
        resized = np.maximum(resized.round(), 1)
        return Placement(image, resized, (frame - resized) // 2)
    return Placement(image, resized, (frame - resized) / 2)
