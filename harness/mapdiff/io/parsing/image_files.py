"""Image files: finding them, measuring them and opening them, always upright."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Image
from mapdiff.io.names import find_images
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_in, folders_in
from mapdiff.progress import track

EXIF_ORIENTATION = 274
QUARTER_TURNS = (5, 6, 7, 8)


def image_files(names: Sequence[str], folder: Path) -> list[Path | None]:
    """Each image's file, in the folder or one level below. Names are never opened as paths."""
    paths = [
        path for place in (folder, *folders_in(folder)) for path in files_in(place, *IMAGE_SUFFIXES)
    ]
    known = [Image(name=path.relative_to(folder).as_posix()) for path in paths]
    rows = find_images([Image(name=name) for name in names], known).tolist()
    if max(rows, default=0) < 0:
        raise InputError("not-found", f"{folder} has none of the images, such as {names[0]}.")
    return [paths[row] if row >= 0 else None for row in rows]


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import PIL.Image

    try:
        with PIL.Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, ImportError, PIL.Image.DecompressionBombError):
        raise InputError("unreadable", f"{path} cannot be read as an image.") from None


def open_image(path: Path) -> Any:
    """In RGB."""
    from PIL import ImageOps

    with opened(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def measure(paths: list[Path]) -> list[Image]:
    images = []
    for path in track(paths, "Measuring images"):
        with opened(path) as image:
            # Asking a PNG without an EXIF header for one would decode the whole picture.
            turned = "exif" in image.info and image.getexif().get(EXIF_ORIENTATION) in QUARTER_TURNS
            images.append(Image(None, path.name, *image.size[:: -1 if turned else 1], str(path)))
    return images
