"""Finding images and classes by name, where two sources may write a name differently."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.io.annotations import Image, Key, plain
from mapdiff.io.parsing.files import stem_of

UNKNOWN, AMBIGUOUS = -1, -2
Spelling = Callable[[str], Hashable]


def loose_name(name: str) -> str:
    """One form for "Traffic Light", "traffic_light" and "traffic-light"."""
    return re.sub(r"[\s_-]", "", normalize("NFKC", name).casefold())


CLASS_SPELLINGS: tuple[Spelling, ...] = (str, loose_name, plain)


def find_names(
    wanted: Sequence[str | None], known: Sequence[str | None], spellings: Sequence[Spelling]
) -> Ints:
    """Where each wanted name is among the known, by the strictest spelling that finds it."""
    rows = np.full(len(wanted), UNKNOWN)
    pending = {index: name for index, name in enumerate(wanted) if name is not None}
    for spelling in spellings:
        if not pending:
            break
        table: dict[Hashable, int] = {}
        for index, name in enumerate(known):
            if name is not None:
                _enter(table, spelling(name), index)
        rows[list(pending)] = [table.get(spelling(name), UNKNOWN) for name in pending.values()]
        pending = {index: name for index, name in pending.items() if rows[index] == UNKNOWN}
    return rows


def find_ids(wanted: Sequence[Key | None], known: Sequence[Key | None]) -> Ints:
    table = {plain(key): index for index, key in enumerate(known) if key is not None}
    return np.array([UNKNOWN if k is None else table.get(plain(k), UNKNOWN) for k in wanted], int)


def title(image: Image) -> str:
    """What an image goes by: its name, or else its id, which may be a stem."""
    return image.name or str(image.id)


class ImagePath(NamedTuple):
    folders: tuple[str, ...]  # the innermost first
    stem: str
    suffix: str

    def may_be(self, other: "ImagePath") -> bool:
        """Whether the two differ only in what one of them leaves out."""
        return (
            self.stem == other.stem
            and (self.suffix == other.suffix or not (self.suffix and other.suffix))
            and all(a == b for a, b in zip(self.folders, other.folders, strict=False))
        )


def path_of(image: Image) -> ImagePath:
    *folders, base = title(image).strip().replace("\\", "/").split("/")
    stem = stem_of(base)
    inward = (folder.casefold() for folder in reversed(folders) if folder not in ("", ".", ".."))
    return ImagePath(tuple(inward), stem, base[len(stem) :])


def _loose_stem(stem: str) -> Key:
    """Labelling tools write a space as %20 or as an underscore."""
    return plain(normalize("NFKC", stem).casefold().replace("%20", "_").replace(" ", "_"))


def _without_upload_prefix(path: ImagePath) -> Key:
    """Label Studio puts eight hexadecimal digits before the name of an uploaded file."""
    return plain(re.sub("^[0-9a-f]{8}-", "", path.stem))


_FILE_SPELLINGS: tuple[Callable[[ImagePath], Hashable], ...] = (
    lambda path: (path.stem, path.suffix),
    lambda path: path.stem,
    lambda path: _loose_stem(path.stem),
    _without_upload_prefix,
)


def find_images(wanted: Sequence[Image], known: Sequence[Image]) -> Ints:
    """Where each wanted image is among the known, or UNKNOWN, or AMBIGUOUS if several fit.

    Folders count as far up as the two sides have any in common. So `/data/val/day/1.jpg` is
    `day/1.png` and not `night/1.png`, while `images/1.jpg` is `JPEGImages/1.jpg`.
    """
    ours, theirs = list(map(path_of, wanted)), list(map(path_of, known))
    depth = _shared_depth(ours, theirs)
    rows = np.full(len(ours), UNKNOWN)
    for spelling in _FILE_SPELLINGS:
        if not len(pending := np.flatnonzero(rows == UNKNOWN)):
            return rows
        index = _PathIndex()
        for row, path in enumerate(theirs):
            index.add(spelling(path), path.folders[:depth], row)
        rows[pending] = [index.find(spelling(ours[i]), ours[i].folders[:depth]) for i in pending]

    # Ultralytics' save_txt writes the file of day/1.jpg as day_1.txt.
    pending = np.flatnonzero(rows == UNKNOWN)
    flat = [f"{p.folders[0]}_{p.stem}" if p.folders else None for p in theirs]
    rows[pending] = find_names([ours[i].stem for i in pending], flat, [str.casefold])
    return rows


def _shared_depth(ours: list[ImagePath], theirs: list[ImagePath]) -> int:
    """The most folders, counted from the file outward, that a path on each side has in common."""
    own, other = ({path.folders for path in paths} for paths in (ours, theirs))
    depth = 0
    while {f[: depth + 1] for f in own if len(f) > depth} & {f[: depth + 1] for f in other}:
        depth += 1
    return depth


class _PathIndex:
    """Rows by file and folders, where either side may leave out the outer folders."""

    def __init__(self) -> None:
        self._whole: dict[Hashable, int] = {}
        self._shortened: dict[Hashable, int] = {}

    def add(self, file: Hashable, folders: tuple[str, ...], row: int) -> None:
        _enter(self._whole, (file, folders), row)
        for length in range(len(folders)):
            _enter(self._shortened, (file, folders[:length]), row)

    def find(self, file: Hashable, folders: tuple[str, ...]) -> int:
        for length in range(len(folders), -1, -1):
            if (row := self._whole.get((file, folders[:length]))) is not None:
                return row
        return self._shortened.get((file, folders), UNKNOWN)


def _enter(table: dict[Hashable, int], key: Hashable, row: int) -> None:
    table[key] = AMBIGUOUS if key in table else row
