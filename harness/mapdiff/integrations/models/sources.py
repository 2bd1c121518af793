"""Each image's network output, from a forward pass or from a file."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.integrations.models.frameworks import Network
from mapdiff.integrations.models.placement import Placement, Size, placement
from mapdiff.integrations.models.saved_heads import saved_heads
from mapdiff.io.annotations import Image
from mapdiff.io.names import find_ids, find_images, title
from mapdiff.io.parsing.image_files import image_files, open_image
from mapdiff.io.python_shapes import as_array


class Output(NamedTuple):
    image: int
    arrays: list[Floats]
    placement: Placement | None  # None where it is to be worked out from the heads


class Stopwatch(Counter[str]):
    """Seconds by stage."""

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] += time.perf_counter() - start  # type: ignore[assignment]


def size_from(size: Any) -> Size | None:
    """From 416, "416", "608x352" or a width and a height."""
    if size is None:
        return None
    sides = [int(side) for side in re.findall(r"\d+", str(size)[:40])]
    if (
        not re.fullmatch(r"[([]?\d+( ?[x×,] ?\d+)?[])]?", str(size).lower())
        or not 8 <= min(sides) <= max(sides) <= 16384
    ):
        raise InputError(
            "usage",
            f"The input size is a side or WIDTHxHEIGHT, such as 416 or 608x352, not {size}.",
        )
    return sides[0], sides[-1]


def forward_passes(
    network: Network,
    images: Sequence[Image],
    folder: Path,
    size: Size,
    stretch: bool,
    watch: Stopwatch,
) -> Iterator[Output]:
    paths = image_files([title(image) for image in images], folder)
    if absent := [title(image) for image, path in zip(images, paths, strict=True) if not path]:
        raise InputError(
            "not-found", f"{folder} lacks {counted(len(absent), 'image')} ({examples(absent)})."
        )
    for start in range(0, len(paths), network.batch):
        with watch.timing("load"):
            batch = [
                placed(path, size, stretch, network.padding)
                for path in paths[start : start + network.batch]
                if path
            ]
            pixels = np.stack([array for array, _ in batch]).astype(np.float32) / 255
        with watch.timing("forward"):
            try:
                result = network.forward(pixels)
            except Exception as error:
                reason = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
                raise InputError(
                    "model", f"The model fails on a batch of {pixels.shape} ({reason})."
                ) from error
            arrays = result.values() if isinstance(result, Mapping) else result
            arrays = [
                as_array(a)
                for a in (arrays if isinstance(result, Mapping | list | tuple) else [result])
            ]
        if not arrays or any(array.ndim < 3 or len(array) < len(batch) for array in arrays):
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise InputError(
                "head-shape",
                f"For a batch of {pixels.shape} the model gives {shapes}: no detector's output.",
            )
        for offset, (_, where) in enumerate(batch):
            yield Output(start + offset, [array[offset] for array in arrays], where)


def placed(path: Path, size: Size, stretch: bool, grey: int) -> tuple[Any, Placement]:
    image = open_image(path)
    where = placement(image.size, size, stretch, whole_pixels=True)
    (width, height), (left, top) = (
        where.resized.astype(int).tolist(),
        where.padding.astype(int).tolist(),
    )
    canvas = PIL.Image.new("RGB", size, (grey,) * 3)
    canvas.paste(image.resize((width, height), PIL.Image.Resampling.BILINEAR), (left, top))
    return np.asarray(canvas), where


def stored_outputs(
    path: Path, images: Sequence[Image], watch: Stopwatch
) -> tuple[int, Iterator[Output]]:
    """How many there are, and the outputs."""
    stream = saved_heads(path)
    ids = next(stream)
    rows = find_ids(ids, [image.id for image in images])
    rows = (
        rows
        if (rows >= 0).all()
        else np.maximum(rows, find_images([Image(key) for key in ids], images))
    )
    if unknown := [key for key, row in zip(ids, rows, strict=True) if row < 0]:
        what = f"{counted(len(unknown), 'image')} ({examples(unknown)})"
        raise InputError(
            "image-unknown", f"{path} has heads for {what} that the ground truth lacks."
        )
    if len(set(rows.tolist())) < len(rows):
        raise InputError("id-repeated", f"{path} has heads for an image more than once.")

    def outputs() -> Iterator[Output]:
        for row in rows.tolist():
            with watch.timing("load"):
                heads = next(stream)
            yield Output(row, heads, None)

    return len(ids), outputs()
