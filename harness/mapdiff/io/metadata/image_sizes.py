"""The size of each image, as `--image-sizes` states it or as the pictures were measured."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.names import AMBIGUOUS, ImagePath, find_images, path_of, title
from mapdiff.io.options import Options, cannot_apply
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, read_csv

_COLUMNS = (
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
        return [_sized(str(name), size, f"image_sizes[{name!r}]") for name, size in sizes.items()]
    if not isinstance(sizes, str | PathLike):
        return _sized(None, sizes, "image_sizes")
    if pair := re.fullmatch(r"\s*(\d+)\s*[x×*, ]\s*(\d+)\s*", str(sizes), re.IGNORECASE):
        return _sized(None, pair.groups(), "--image-sizes")
    if str(sizes).isdigit():
        takes = "a CSV file or WIDTHxHEIGHT of the original images"
        raise InputError("image-size", f"--image-sizes takes {takes}, not {sizes}.")
    if not (table := read_csv(Path(sizes), _COLUMNS)):
        raise InputError("malformed", f"{sizes} has no header row with image, width and height.")
    name, width, height = (table.find(*headings) or "" for headings in _COLUMNS)
    rows = zip(table.texts(name), table.numbers(width), table.numbers(height), strict=True)
    if images := [_sized(name, sides, table.place(row)) for row, (name, *sides) in enumerate(rows)]:
        return images
    raise InputError("empty", f"{sizes} has a header and no rows.")


def with_stated_sizes(labels: Annotations, options: Options) -> Annotations:
    """The labels with `--image-sizes`, which is refused if it only contradicts their own sizes."""
    sizes = stated_sizes(options)
    if sizes is not None and labels.images:
        if isinstance(sizes, Image):
            stated = [sizes] * len(labels.images)
        else:
            rows = find_images(labels.images, sizes)
            stated = [sizes[row] if row >= 0 else Image() for row in rows]
        contradicted = [
            own
            for own, other in zip(labels.images, stated, strict=True)
            if _is_sized(other) and (own.width, own.height) != (other.width, other.height)
        ]
        # Labels that do not list their images may gain background images, which need the sizes.
        is_idle = labels.lists_images or len(contradicted) == len(labels.images)
        is_unrelated = not any(map(_is_sized, stated))
        if all(map(_is_sized, labels.images)) and ((contradicted and is_idle) or is_unrelated):
            first = (contradicted or labels.images)[0]
            example = f"{title(first)} is {first.width:g}x{first.height:g}"
            raise cannot_apply("image_sizes", f"{labels.source} gives sizes of its own ({example})")
    return with_sizes(labels, sizes, "--image-sizes")


def with_sizes(
    labels: Annotations, sizes: Sequence[Image] | Image | None, source: str
) -> Annotations:
    """Gives a size to images that have none.

    A list of sizes also says which images there are, if the labels do not.
    """
    if sizes is None:
        return labels
    if isinstance(sizes, Image):
        return replace(labels, images=[_resized(image, sizes) for image in labels.images])
    sizes = _one_each(sizes, source)
    rows = find_images(labels.images, sizes)
    is_needed = not (labels.lists_images and all(map(_is_sized, labels.images)))
    if is_needed and (rows == AMBIGUOUS).any():
        image = labels.images[int(np.argmax(rows == AMBIGUOUS))]
        namesakes = examples(title(i) for i in sizes if path_of(i).stem == path_of(image).stem)
        message = f"The labels of {title(image)} fit several images in {source} ({namesakes})."
        raise InputError("image-ambiguous", f"{message} Give each image a stem of its own.")
    if is_needed and len(rows) and rows.max() < 0:
        theirs, ours = examples(map(title, sizes)), examples(map(title, labels.images))
        message = f"{source} ({theirs}) has none of the images of {labels.source} ({ours})."
        raise InputError("image-size", message)

    pairs = list(zip(labels.images, rows.tolist(), strict=True))
    images = [_resized(image, sizes[row]) if row >= 0 else image for image, row in pairs]
    # One entry that serves day/1 and night/1 gives both a size, but is no list of the images.
    if labels.lists_images or np.bincount(rows[rows >= 0], minlength=1).max() > 1:
        return replace(labels, images=images)
    if absent := [title(image) for image, row in pairs if row < 0]:
        what = f"the labels of {counted(len(absent), 'image')} ({examples(absent)})"
        message = f"Left out: {what}, which {source} does not have."
        labels = labels.with_finding("labels-without-image", message, len(absent))
        labels = replace(labels, source=f"{labels.source} (as far as {source} lists it)")
    labelled = dict(zip(rows.tolist(), images, strict=True))
    listed = [labelled.get(row, size) for row, size in enumerate(sizes)]
    return replace(labels.with_images(listed, rows), lists_images=True)


def _sized(name: str | None, sides: Any, place: str) -> Image:
    """A side under 8 is refused, since 1.000 may stand for a thousand."""
    words = [str(side) for side in np.ravel(sides)]
    pixels = [parse_number(word) or 0 for word in words]
    if len(pixels) != 2 or not all(8 <= side < 1e9 and side == int(side) for side in pixels):
        given = " and ".join(word[:40] for word in words[:4])
        message = f"{place}: expected a width and a height in whole pixels, but found {given}."
        raise InputError("image-size", message)
    return Image(None, name, pixels[0], pixels[1])


def _is_sized(image: Image) -> bool:
    return math.isfinite(image.width + image.height)


def _resized(image: Image, size: Image) -> Image:
    if size.file and not image.file:
        image = image._replace(file=size.file)
    return image if _is_sized(image) else image._replace(width=size.width, height=size.height)


def _one_each(sizes: Sequence[Image], source: str) -> list[Image]:
    """In order of path, and once for an image that is listed again."""
    by_path: dict[ImagePath, Image] = {}
    for image in sizes:
        first = by_path.setdefault(path_of(image), image)
        if (first.width, first.height) != (image.width, image.height):
            raise InputError("image-size", f"{source} gives two sizes for {image.name}.")
    return [by_path[path] for path in sorted(by_path, key=lambda p: (p.folders[::-1], p.stem))]
