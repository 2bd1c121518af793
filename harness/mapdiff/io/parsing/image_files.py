"""Image files: finding them, measuring them and opening them, always upright."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Image
from mapdiff.io.names import find_images
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_under, names_under
from mapdiff.progress import track

_TIFF_WIDTH, _TIFF_HEIGHT, _EXIF_ORIENTATION = 256, 257, 274
_QUARTER_TURNS = (5, 6, 7, 8)


def image_files(names: Sequence[str], folder: Path) -> list[Path | None]:
    """Each image's file, at any depth under the folder. Names are never opened as paths."""
    paths = files_under(folder, *IMAGE_SUFFIXES)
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
    """The picture as a Pillow image, upright and in RGB."""
    from PIL import ImageOps

    with opened(path) as image:
        if image.format == "TIFF":
            # Pillow rotates a TIFF as it loads it, and Pillow 10.0 would then do it a second time.
            return image.convert("RGB")
        return ImageOps.exif_transpose(image).convert("RGB")


def measure(paths: Sequence[Path]) -> list[Image]:
    """Each picture with its upright size, named by its path below the folder that holds them all."""
    named = zip(track(paths, "Measuring images"), names_under(paths), strict=True)
    return [_measured(path, name) for path, name in named]


def measure_readable(paths: Sequence[Path]) -> tuple[list[Image], list[Path]]:
    """The pictures that can be measured, and the files that cannot. One must be a picture."""
    images, corrupt = [], []
    for path, name in zip(track(paths, "Measuring images"), names_under(paths), strict=True):
        try:
            images.append(_measured(path, name))
        except InputError:
            corrupt.append(path)
            if len(corrupt) == len(paths):
                raise
    return images, corrupt


def _measured(path: Path, name: str) -> Image:
    with opened(path) as image:
        if image.format == "TIFF":
            # Only some releases of Pillow turn a TIFF's size on opening. Its tags stay as stored.
            size = image.tag_v2[_TIFF_WIDTH], image.tag_v2[_TIFF_HEIGHT]
            orientation = image.tag_v2.get(_EXIF_ORIENTATION)
        else:
            # Asking a PNG without an EXIF header for one would decode the whole picture.
            size = image.size
            orientation = image.getexif().get(_EXIF_ORIENTATION) if "exif" in image.info else None
    width, height = size[::-1] if orientation in _QUARTER_TURNS else size
    return Image(None, name, width, height, str(path))
