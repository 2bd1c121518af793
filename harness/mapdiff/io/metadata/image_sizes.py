"""The size of each image, as `--image-sizes` states it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.names import find_images, title
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import stem_of
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, read_csv

COLUMNS = (
    (*IMAGE_HEADINGS, "name", "id"),
    ("width", "w", "imagewidth", "imgwidth"),
    ("height", "h", "imageheight", "imgheight"),
)


def stated_sizes(options: Options) -> list[Image] | Image | None:
    """Each image with its size, or one nameless image with the size of all."""
    sizes = options.image_sizes
    if sizes is None:
        return None
    if isinstance(sizes, Mapping):
        return [
            sized(str(name), *size, place=f"image_sizes[{name!r}]") for name, size in sizes.items()
        ]
    if not isinstance(sizes, str | PathLike):
        return sized(None, *sizes, place="image_sizes")
    if pair := re.fullmatch(r"\s*(\d+)\s*[x×*, ]\s*(\d+)\s*", str(sizes), re.IGNORECASE):
        return sized(None, pair[1], pair[2], place="--image-sizes")
    if str(sizes).isdigit():
        message = (
            f"--image-sizes takes a CSV file or WIDTHxHEIGHT of the original images, not {sizes}."
        )
        raise InputError("image-size", message)
    if not (table := read_csv(Path(sizes), COLUMNS)):
        raise InputError("malformed", f"{sizes} has no header row with image, width and height.")
    name, width, height = (table.find(*headings) or "" for headings in COLUMNS)
    rows = zip(table.texts(name), table.numbers(width), table.numbers(height), strict=True)
    return [sized(*row, place=table.place(index)) for index, row in enumerate(rows)]


def sized(name: str | None, *sides: Any, place: str) -> Image:
    """A side under 8 is refused, since 1.000 may stand for a thousand."""
    pixels = [parse_number(str(side)) or 0 for side in sides]
    if len(pixels) != 2 or not all(8 <= side < 1e9 and side == int(side) for side in pixels):
        found = " and ".join(str(side)[:40] for side in sides)
        message = f"{place}: expected a width and a height in whole pixels, but found {found}."
        raise InputError("image-size", message)
    return Image(None, name, *pixels)


def with_sizes(
    annotations: Annotations, sizes: list[Image] | Image | None, source: str
) -> Annotations:
    """Give images their sizes. A list of sizes also says which images there are, if nothing has."""
    if sizes is None:
        return annotations
    if isinstance(sizes, Image):
        return replace(annotations, images=[resized(image, sizes) for image in annotations.images])
    sizes = one_each(sizes, source)
    row = find_images(annotations.images, sizes).tolist()
    if (
        annotations.images
        and max(row) < 0
        and (not annotations.lists_images or any(np.isinf(i.width) for i in annotations.images))
    ):
        theirs, ours = examples(map(title, sizes)), examples(map(title, annotations.images))
        message = f"{source} ({theirs}) has none of the images of {annotations.source} ({ours})."
        raise InputError("image-size", message)
    images = [
        resized(i, sizes[r]) if r >= 0 else i for i, r in zip(annotations.images, row, strict=True)
    ]
    if annotations.lists_images:
        return replace(annotations, images=images)

    if absent := [image.name for image, r in zip(images, row, strict=True) if r < 0]:
        what = f"the labels of {counted(len(absent), 'image')} ({examples(absent)})"
        annotations = annotations.with_finding(
            "labels-without-image", f"Left out: {what}, which {source} does not have."
        )
    labelled = dict(zip(row, images, strict=True))
    images = [labelled.get(index, size) for index, size in enumerate(sizes)]
    source = f"{annotations.source} (as far as {source} lists it)" if absent else annotations.source
    return replace(
        annotations.with_images(images, np.array(row, int)), source=source, lists_images=True
    )


def resized(image: Image, size: Image) -> Image:
    """A size that the labels state is kept."""
    known = np.isfinite(image.width + image.height)
    image = image._replace(file=image.file or size.file)
    return image if known else image._replace(width=size.width, height=size.height)


def one_each(sizes: list[Image], source: str) -> list[Image]:
    by_stem: dict[str, Image] = {}
    for image in sizes:
        if by_stem.setdefault(stem_of(image.name or ""), image)[2:4] != image[2:4]:
            raise InputError("image-size", f"{source} gives two sizes for {image.name}.")
    return [by_stem[stem] for stem in sorted(by_stem)]
