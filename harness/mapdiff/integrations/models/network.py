"""A network as `predict` sees it: a function of images, and what it declares about its use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.integrations.models.decode import Layout
from mapdiff.integrations.models.nms import IOU
from mapdiff.integrations.models.placement import Size

Forward = Callable[[Any], Any]

_BATCH = 8
_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601, by which OpenCV and Pillow turn RGB into grey


@dataclass(frozen=True)
class Declared:
    """How a model is meant to be run. The defaults are YOLOv3's, for a model that says nothing."""

    input_size: Size | None = None
    names: list[str] | None = None
    layout: Layout | None = None  # None: the output's shape must tell
    stretch: bool = False
    grey: int = 128  # around a letterboxed image
    antialias: bool = True  # when an image is shrunk
    nms_iou: float = IOU
    clip_before_nms: bool = True


@dataclass(frozen=True)
class Network:
    forward: Forward  # takes N x height x width x 3 bytes, in RGB
    declared: Declared = Declared()
    batch: int = _BATCH


def network_of(function: Forward) -> Network:
    """Wrap a user's function, which takes N x height x width x 3 floats from 0 to 1."""
    if hasattr(function, "ckpt_path"):
        message = "Give an Ultralytics model as the path of its file, such as model.ckpt_path."
        raise InputError("model", message)
    return Network(lambda images: function(images.astype(np.float32) / 255))


def fitted_to_input(forward: Forward, shape: Any, dtype: str, declared: Declared) -> Network:
    """Wrap a framework's model so that it gets the axes, channels and number type that it takes.

    In `shape`, an axis of free length is anything but a positive integer.
    """
    batch, *axes = [axis if isinstance(axis, int) and axis > 0 else None for axis in shape]
    if len(axes) != 3 or not {axes[0], axes[2]} & {1, 3}:
        message = f"The model takes {tuple(shape)}, not a batch of RGB or grey images."
        raise InputError("model", message)
    if dtype not in ("uint8", "float16", "float32", "float64"):
        raise InputError("model", f"The model takes {dtype}, and predict gives floats or uint8.")
    channels_first = axes[2] not in (1, 3)
    channels, height, width = axes if channels_first else (axes[2], axes[0], axes[1])

    def run(images: Any) -> Any:
        if channels == 1:
            images = np.rint(images @ _LUMA)[..., None]
        if dtype != "uint8":
            images = images.astype(np.float32) / 255
        if batch:
            images = np.pad(images, [(0, batch - len(images)), (0, 0), (0, 0), (0, 0)])
        if channels_first:
            images = images.transpose(0, 3, 1, 2)
        return forward(np.ascontiguousarray(images, dtype))

    if width and height:
        declared = replace(declared, input_size=(width, height))
    return Network(run, declared, batch or _BATCH)
