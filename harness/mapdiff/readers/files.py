"""Files and folders, with errors that name them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mapdiff.core.messages import InputError

IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp dng gif heic heif jfif jp2 jpeg jpg mpo pfm png tif tiff webp".split()
)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError("not-found", f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(
            "unreadable", f"{path} cannot be read: {error.strerror or error}."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        raise InputError("encoding", message) from None


def read_bytes(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """By name, without the hidden files that operating systems leave."""
    with reading(folder), os.scandir(folder) as found:
        return sorted((e for e in found if not e.name.startswith(".")), key=lambda e: e.name)


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    named = (entry for entry in entries(folder) if entry.name.lower().endswith(suffixes))
    return [folder / entry.name for entry in named if not entry.is_dir()]


def folders_in(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in entries(folder) if entry.is_dir()]


def folder_named(parent: Path, *names: str) -> Path | None:
    """The folder `parent/name/name/...`, in any letter case."""
    found = (folder for folder in folders_in(parent) if folder.name.lower() == names[0])
    folder = next(found, None)
    return folder_named(folder, *names[1:]) if folder and names[1:] else folder


def base_name(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2].strip()


def stem_of(name: str) -> str:
    """An image's name without its folder and suffix. Other dots belong to the stem."""
    base = base_name(name)
    stem, dot, suffix = base.rpartition(".")
    return stem if dot + suffix.lower() in IMAGE_SUFFIXES else base
