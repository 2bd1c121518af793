"""Files of one name a line: `--split FILE`, `--only-images` and `--only-classes`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Image, image_called
from mapdiff.io.options import Options, PathName
from mapdiff.io.parsing.files import read_text

# The `split` of stand-in detections that only carry the images of `--split FILE`.
LISTED = "<listed>"
Name = TypeVar("Name", bound=str | int)


def lines_of(path: PathName) -> list[str]:
    """The names in a file, without blank lines, quotes, or the separator that a spreadsheet adds."""
    lines = (line.strip().rstrip(",;").strip("\"'") for line in read_text(Path(path)).splitlines())
    if names := list(dict.fromkeys(filter(None, lines))):
        return names
    raise InputError("empty", f"{path} is empty.")


def split_images(options: Options) -> list[Image] | None:
    """The images that `--split` lists, or None if it gives no file."""
    split = options.split
    if split is None or not _is_file(split):
        return None
    return [image_called(line) for line in lines_of(split)]


def selection(value: PathName | Iterable[Name] | None) -> Iterable[Name] | list[str] | None:
    """The names that an option gives as a file, between commas, or as a Python collection."""
    if not isinstance(value, str | os.PathLike):
        if value is None or isinstance(value, Iterable):
            return value
        message = f"only_images and only_classes take a list or a file, not {value!r:.60}."
        raise InputError("usage", message)
    if _is_file(value):
        return lines_of(value)
    return [name.strip() for name in str(value).split(",") if name.strip()]


def _is_file(value: PathName) -> bool:
    """Also for a file that is missing, so that it is reported as such."""
    return os.path.isfile(value) or str(value).lower().endswith((".txt", ".csv", ".lst", ".list"))
