"""The size of each image: from `--image-sizes`, or from the image files."""

import re
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from mapdiff.core.messages import InputError, counted, examples
from mapdiff.progress import track
from mapdiff.readers.files import stem_of
from mapdiff.readers.names import find_images, title
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Image, Sheet
from mapdiff.readers.tables import read_table

IMAGE_HEADINGS = ("image", "filename", "file", "imagename", "imagepath", "path", "imageid", "stem")
HEADINGS = {
    "image": (*IMAGE_HEADINGS, "name", "id"),
    "width": ("width", "w", "imagewidth", "imgwidth"),
    "height": ("height", "h", "imageheight", "imgheight"),
}
EXIF_ORIENTATION = 274
QUARTER_TURNS = (5, 6, 7, 8)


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
    table = read_table(Path(sizes), HEADINGS, list(HEADINGS))
    rows = zip(*table.columns.values(), strict=True)
    return [sized(*row, place=table.place(index)) for index, row in enumerate(rows)]


def sized(name: str | None, *sides: object, place: str) -> Image:
    # "1.000" is refused: it may be 1 or 1000.
    numbers = [re.fullmatch(r"(?!\d\d?[.,]000$)(\d{1,9})([.,]0*)?( ?px)?", str(s)) for s in sides]
    pixels = [int(number[1]) for number in numbers if number]
    if len(pixels) != 2 or not all(pixels):
        found = " and ".join(repr(str(side)[:40]) for side in sides)
        message = f"{place}: expected a width and a height in whole pixels, but found {found}."
        raise InputError("image-size", message)
    return Image(None, name, *pixels)


def measure(paths: list[Path]) -> list[Image]:
    """Each image's size as it is shown, that is, after any rotation that its EXIF asks for."""
    import PIL.Image

    images = []
    for path in track(paths, "Measuring images"):
        try:
            with PIL.Image.open(path) as image:
                width, height = image.size
                # Asking a PNG without an EXIF header for one would decode the whole picture.
                if "exif" in image.info and image.getexif().get(EXIF_ORIENTATION) in QUARTER_TURNS:
                    width, height = height, width
        except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError):
            message = f"{path} cannot be read as an image. Mend it, or give --image-sizes."
            raise InputError("unreadable", message) from None
        images.append(Image(None, path.name, width, height))
    return images


def with_sizes(sheet: Sheet, sizes: list[Image] | Image | None, source: str) -> Sheet:
    """Give images their sizes. A list of sizes also says which images there are, if nothing has."""
    if sizes is None:
        return sheet
    if isinstance(sizes, Image):
        return replace(sheet, images=[resized(image, sizes) for image in sheet.images])
    sizes = one_each(sizes, source)
    row = find_images(sheet.images, sizes).tolist()
    if sheet.images and max(row) < 0:
        theirs, ours = examples(map(title, sizes)), examples(map(title, sheet.images))
        message = f"{source} ({theirs}) has none of the images of {sheet.source} ({ours})."
        raise InputError("image-size", message)
    images = [resized(i, sizes[r]) if r >= 0 else i for i, r in zip(sheet.images, row, strict=True)]
    if sheet.lists_images:
        return replace(sheet, images=images)

    if absent := [image.name for image, r in zip(images, row, strict=True) if r < 0]:
        what = f"the labels of {counted(len(absent), 'image')} ({examples(absent)})"
        sheet.note("labels-without-image", f"Left out: {what}, which {source} does not have.")
    labelled = dict(zip(row, images, strict=True))
    images = [labelled.get(index, size) for index, size in enumerate(sizes)]
    image = np.array([*row, -1])[sheet.image]
    return replace(sheet, images=images, image=image, lists_images=True)


def resized(image: Image, size: Image) -> Image:
    """A size that the labels state is kept."""
    known = np.isfinite(image.width + image.height)
    return image if known else image._replace(width=size.width, height=size.height)


def one_each(sizes: list[Image], source: str) -> list[Image]:
    by_stem: dict[str, Image] = {}
    for image in sizes:
        if by_stem.setdefault(stem_of(image.name or ""), image)[2:] != image[2:]:
            raise InputError("image-size", f"{source} gives two sizes for {image.name}.")
    return [by_stem[stem] for stem in sorted(by_stem)]
