"""The images behind the pictures: finding them, embedding a few, and linking to the rest."""

import hashlib
import io
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset, Images
from mapdiff.data.messages import InputError
from mapdiff.data.reading import UNSIZED_SIDE
from mapdiff.io.parsing.image_files import image_files, open_image
from mapdiff.render.short_names import shared_start

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_EMBEDDED = 60
_MOST_EMBEDDED_BYTES = 5_000_000
_LONGEST_SIDE = 1024


class Embedded(NamedTuple):
    address: str
    width: int  # of the original
    height: int


class Photos:
    """The file of each image that has one, as seen from the report's folder."""

    def __init__(self, images: Images, folder: Path | None, out: Path) -> None:
        found: Sequence[str | Path | None] = images.files or [None] * len(images)
        if folder is not None:
            found = image_files(images.names, folder)
        self.paths = [Path(os.path.abspath(path)) if path else None for path in found]
        self._out = out.resolve()
        self._folder = _common_folder(self.paths)

    def __bool__(self) -> bool:
        return any(self.paths)

    def open(self, image: int) -> "Image | None":
        """The image, or None if it has no file that can be read."""
        if path := self.paths[image]:
            with suppress(InputError):
                photo: Image = open_image(path)
                return photo
        return None

    def embed(self, worst_first: Iterable[int]) -> dict[int, Embedded]:
        """The first of these images as small JPEG files, up to a number and a size in all."""
        embedded: dict[int, Embedded] = {}
        room = _MOST_EMBEDDED_BYTES
        for image in dict.fromkeys(worst_first):
            if len(embedded) == _MOST_EMBEDDED or room <= 0:
                break
            if photo := self.open(image):
                size, content = photo.size, io.BytesIO()
                photo.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                photo.save(content, "JPEG", quality=75)
                address = f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}"
                embedded[image] = Embedded(address, *size)
                room -= len(address)
        return embedded

    def links(self) -> list[str | None]:
        """Each image's address relative to the page."""
        if self._folder is None:
            return [None] * len(self.paths)
        start = (
            self._shortcut() or Path(os.path.relpath(self._folder.resolve(), self._out)).as_posix()
        )
        skipped = len(self._folder.parts)
        return [
            quote(os.fsencode("/".join([start, *path.parts[skipped:]]))) if path else None
            for path in self.paths
        ]

    def make_shortcut(self) -> None:
        """Make the symbolic link that `links` goes through, if any, where the system allows it."""
        if self._folder and (name := self._shortcut()):
            with suppress(OSError):
                (self._out / name).symlink_to(self._folder, target_is_directory=True)

    def _shortcut(self) -> str | None:
        """The name of a link to the images, where a relative path would spell out the absolute."""
        if self._folder is None:
            return None
        folder = self._folder.resolve()
        shared = next(
            (each for each in (folder, *folder.parents) if self._out.is_relative_to(each)), None
        )
        if shared is not None and shared != shared.parent and shared not in Path.home().parents:
            return None
        return f"images-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"


def canvas_sizes(data: Dataset) -> Floats:
    """The images' widths and heights in the boxes' units, which are not pixels if no size is known."""
    size = data.images.size
    return size if data.reading.has_pixels else np.full_like(size, UNSIZED_SIDE)


def _common_folder(paths: list[Path | None]) -> Path | None:
    """The folder that holds all the files, unless that is only the root of a drive."""
    with suppress(ValueError):  # there are none, or they are on several drives
        folder = Path(os.path.commonpath({path.parent for path in paths if path}))
        if folder != folder.parent:
            return folder
    return None


def shareable_names(names: Sequence[str]) -> list[str]:
    """Image names, without the folders that the absolute ones among them have in common."""
    absolute = {
        name: re.split(r"[/\\]", name) for name in names if re.match(r"([A-Za-z]:)?[/\\]", name)
    }
    shared = shared_start([parts[:-1] for parts in absolute.values()])
    if shared <= 1:  # they share only the root, so each keeps its last folder alone
        shared = -2
    return ["/".join(absolute[name][shared:]) if name in absolute else name for name in names]
