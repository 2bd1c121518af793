"""Each image's network output, from a forward pass or from a file."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.integrations.models.network import Declared, Network
from mapdiff.integrations.models.placement import Placement, Size, placement
from mapdiff.integrations.models.saved_heads import saved_heads
from mapdiff.io.annotations import Image
from mapdiff.io.names import find_ids, find_images, title
from mapdiff.io.options import PathName
from mapdiff.io.parsing.image_files import image_files, open_image
from mapdiff.io.python_shapes import as_array


class Output(NamedTuple):
    image: int  # its place among the ground truth's images
    arrays: list[Floats]
    placement: Placement | None  # None for saved heads


class Stopwatch(defaultdict[str, float]):
    """The seconds spent in each stage of a run."""

    def __missing__(self, stage: str) -> float:
        return 0.0

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] += time.perf_counter() - start


def find_image_files(images: Sequence[Image], folder: PathName | None) -> list[Path]:
    """Find each image in the folder if one is given, or else where the labels' reader found it."""
    if folder:
        paths = image_files([title(image) for image in images], Path(folder))
    else:
        paths = [Path(image.file) if image.file else None for image in images]
    if absent := [title(image) for image, path in zip(images, paths, strict=True) if not path]:
        which = f"{counted(len(absent), 'image')} ({examples(absent)})"
        if folder:
            raise InputError("not-found", f"{folder} lacks {which}.")
        message = f"The labels do not lead to {which}. Give the images' folder with --images."
        raise InputError("usage", message)
    return [path for path in paths if path]


def forward_passes(
    network: Network, paths: Sequence[Path], size: Size, stretch: bool, watch: Stopwatch
) -> Iterator[Output]:
    """Run the network over the images, with one batch in memory at a time."""
    for start in range(0, len(paths), network.batch):
        with watch.timing("load"):
            images = [open_image(path) for path in paths[start : start + network.batch]]
            places = [placement(image.size, size, stretch, whole_pixels=True) for image in images]
            batch = np.stack(
                [
                    _on_canvas(image, where, size, network.declared)
                    for image, where in zip(images, places, strict=True)
                ]
            )
        with watch.timing("forward"):
            arrays = _forward(network, batch)
        for offset, where in enumerate(places):
            yield Output(start + offset, [array[offset] for array in arrays], where)


def _on_canvas(image: Any, where: Placement, size: Size, declared: Declared) -> Any:
    width, height = where.resized.astype(int).tolist()
    bilinear = PIL.Image.Resampling.BILINEAR
    if declared.antialias:
        resized = image.resize((width, height), bilinear)
    else:
        # A transform reads four pixels for each one that it makes, as OpenCV's resize does.
        # It works on floats here, since it would round bytes down.
        extent, whole = PIL.Image.Transform.EXTENT, (0, 0, *image.size)
        bands = [
            band.convert("F").transform((width, height), extent, whole, bilinear)
            for band in image.split()
        ]
        resized = PIL.Image.fromarray((np.dstack(bands) + 0.5).astype(np.uint8))
    canvas = PIL.Image.new("RGB", size, (declared.grey,) * 3)
    canvas.paste(resized, tuple(where.padding.astype(int).tolist()))
    return np.asarray(canvas)


def _forward(network: Network, batch: Any) -> list[Floats]:
    try:
        result = network.forward(batch)
    except Exception as error:
        reason = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        message = f"The model fails on a batch of {batch.shape} ({reason})."
        raise InputError("model", message) from error
    if isinstance(result, Mapping):
        result = list(result.values())
    arrays = [as_array(part) for part in (result if isinstance(result, list | tuple) else [result])]
    if not arrays or any(array.ndim < 3 or len(array) < len(batch) for array in arrays):
        shapes = ", ".join(str(array.shape) for array in arrays)
        message = f"For a batch of {batch.shape} the model gives {shapes}: no detector's output."
        raise InputError("head-shape", message)
    return arrays


def stored_outputs(
    path: Path, images: Sequence[Image], watch: Stopwatch
) -> tuple[int, Iterator[Output]]:
    """Return how many images an .npz file has heads for, and those heads, an image at a time."""
    stream = saved_heads(path)
    ids = next(stream)
    rows = find_ids(ids, [image.id for image in images])
    if (rows < 0).any():
        rows = np.maximum(rows, find_images([Image(key) for key in ids], images))
    if unknown := [key for key, row in zip(ids, rows, strict=True) if row < 0]:
        which = f"{counted(len(unknown), 'image')} ({examples(unknown)})"
        message = f"{path} has heads for {which} that the ground truth lacks."
        raise InputError("image-unknown", message)
    if len(set(rows.tolist())) < len(rows):
        raise InputError("id-repeated", f"{path} has heads for an image more than once.")

    def outputs() -> Iterator[Output]:
        for row in rows.tolist():
            with watch.timing("load"):
                heads = next(stream)
            yield Output(row, heads, None)

    return len(ids), outputs()
