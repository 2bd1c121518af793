"""Where an image sits in the network's input."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats

Size = tuple[int, int]  # width, height


class Placement(NamedTuple):
    """An image's own size, its size in the input, and the padding to its left and above it."""

    image: Size
    resized: Floats
    padding: Floats

    def to_image(self, boxes: Floats) -> Floats:
        """Move rows of corners from the input's pixels to the image's, and clip them to it."""
        size = np.tile(self.image, 2)
        unpadded = boxes - np.tile(self.padding, 2)
        return np.clip(unpadded * size / np.tile(self.resized, 2), 0, size)


def placement(
    image: Size, network: Size, stretch: bool = False, whole_pixels: bool = False
) -> Placement:
    """Work out where an image goes in a network's input.

    Args:
        image: The image's width and height.
        network: The input's width and height.
        stretch: The image fills the input. By default it is letterboxed in the middle.
        whole_pixels: Round the size and the padding, as resizing a real image must.

    Returns:
        The placement, whose `to_image` undoes it for boxes.

    Example:
        >>> placement(image=(640, 480), network=(64, 64)).padding.tolist()
        [0.0, 8.0]
    """
    frame = np.array(network, float)
    resized = frame if stretch else np.multiply(image, (frame / image).min())
    if whole_pixels:
        resized = np.maximum(resized.round(), 1)
        return Placement(image, resized, (frame - resized) // 2)
    return Placement(image, resized, (frame - resized) / 2)
