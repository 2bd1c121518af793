"""A file or folder that is to be read, and what its format may need to know."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar, cast

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations
from mapdiff.io.options import Options
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import (
    LEADING_BLANKS,
    entries,
    is_blank,
    is_folder,
    opening_of,
    plain_name,
)

Kind = Literal["folder", "json", "xml", "parquet", "mat", "text"]
Record = TypeVar("Record")

_SAMPLED_LINES = 40
_SAMPLED_FILES = 3
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".odgt")

_UNREADABLE = {
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF": "a picture",
    rb"PK\x03\x04": "a zip archive, a workbook or a model. Unpack or export it first",
    rb"\x80[\x02-\x05]": "a pickle, which mapdiff never opens. Load it in Python and pass the values",
    rb"\x93NUMPY": "a NumPy file. Load it in Python and pass the array",
    rb"%PDF": "a PDF document",
}


@dataclass(frozen=True)
class Source:
    path: Path
    is_detections: bool
    options: Options
    geometry: Geometry | None = None  # what is to be scored, or None for whatever the source holds
    detections: Annotations | None = None  # for labels: the other side, whose images tell the split

    @cached_property
    def kind(self) -> Kind:
        """Judged by the content, so that only the formats of this kind need to be imported."""
        if is_folder(self.path):
            return "folder"
        suffix = plain_name(self.path).suffix.lower()
        if self.opening.startswith(b"PAR1"):
            return "parquet"
        if self.opening.startswith(b"MATLAB "):
            return "mat"
        if self.opening.startswith(b"<"):
            return "xml"
        if suffix in _JSON_SUFFIXES and re.search(rb"(?m)^\s*[\[{]", self.opening[:1024]):
            return "json"  # with a comment above it too, so that the error is about that line
        looks_like_json = re.match(rb'\[\s*([\[{\]]|$)|\{\s*(["}]|$)', self.opening)
        return "json" if looks_like_json and suffix not in (".yaml", ".yml") else "text"

    @cached_property
    def opening(self) -> bytes:
        """The first 64 KiB of a file, unpacked, without a byte order mark or leading space."""
        opening = opening_of(self.path)
        for magic, what in _UNREADABLE.items():
            if re.match(magic, opening):
                raise InputError("format", f"{self.path} is {what}.")
        text = opening.replace(b"\0", b"").lstrip(LEADING_BLANKS)
        if not text:
            raise InputError("empty", f"{self.path} is empty.")
        return text

    @cached_property
    def keys(self) -> set[str]:
        """The keys in the opening of a JSON file, at any depth."""
        return {key.decode() for key in set(re.findall(rb'"(\w+)"\s*:', self.opening))}

    def has_key(self, *keys: str) -> bool:
        return not self.keys.isdisjoint(keys)

    @property
    def is_json_lines(self) -> bool:
        return re.match(rb"\{[^\n]*\}[ \t\r]*\n\s*\{", self.opening) is not None

    def records(self, shape: type[Record]) -> list[Record]:
        """The records of a JSON file: an array of them, one a line, or a single one."""
        if not self.opening.startswith(b"{"):
            chunks = json_files.decode_in_chunks(self.path, shape)
        elif self.is_json_lines or b"\n" not in self.opening.rstrip():
            chunks = json_files.decode_lines(self.path, shape)
        else:
            return [json_files.decode(self.path, shape)]
        return list(chain.from_iterable(chunks))

    @cached_property
    def lines(self) -> list[str]:
        """The first lines of a text file that are not blank."""
        lines = self.opening.decode(errors="replace").splitlines()
        return [line for line in lines if line.strip()][:_SAMPLED_LINES]

    def has_rows_of_numbers(self, is_row: Callable[[list[float]], bool]) -> bool:
        """Whether most of a text file's first rows of numbers pass a test.

        Such rows say little, so a header or a file name that says what they are comes first.
        """
        from mapdiff.io.parsing.numbers import parse_number
        from mapdiff.io.parsing.text_rows import fields_of

        if self.kind != "text":
            return False
        parsed = (list(map(parse_number, fields_of(line))) for line in self.lines)
        rows = [cast(list[float], row) for row in parsed if row and None not in row]
        if 2 * sum(map(is_row, rows)) <= len(rows):
            return False

        from mapdiff.io.formats import box_table, dota, voc_results

        return not (box_table.claims(self) or dota.claims(self) or voc_results.claims(self))

    @property
    def folder(self) -> Path:
        """The folder itself, or the one that holds the file."""
        return self.path if self.kind == "folder" else self.path.parent

    def files(self, suffix: str) -> list[Path]:
        """A folder's files with a suffix. Of a file, the file itself, whatever it is called."""
        if self.kind != "folder":
            return [self.path]
        return [self.path / name for name in self._names_ending(suffix)]

    def first_files(self, suffix: str) -> list[Path]:
        """A few of a folder's files, to tell its format by. One damaged file does not hide the rest."""
        return [self.path / name for name in self._names_ending(suffix)[:_SAMPLED_FILES]]

    def files_named(self, pattern: re.Pattern[str]) -> dict[Path, re.Match[str]]:
        """The file itself, or a folder's files, whose whole name fits the pattern."""
        names = self._file_names if self.kind == "folder" else [self.path.name]
        matches = filter(None, map(pattern.fullmatch, names))
        return {self.folder / match.string: match for match in matches}

    def parts(self, suffix: str) -> list["Source"]:
        """The files that `files` gives, each as a source."""
        if self.kind != "folder":
            return [self]
        return [replace(self, path=path) for path in self.files(suffix)]

    def holds_json_files(self, claims: Callable[["Source"], bool], at_least: int = 2) -> bool:
        """Whether a folder has that many JSON files, and a format claims one of the first."""
        paths = self.first_files(".json")
        parts = (replace(self, path=path) for path in paths if not is_blank(path))
        return len(paths) >= at_least and any(
            part.kind == "json" and claims(part) for part in parts
        )

    @cached_property
    def label_files(self) -> dict[str, list[Path]]:
        """A folder's text files of one image each, by split."""
        from mapdiff.io.formats.label_folders import label_folders

        return label_folders(self.path)

    @cached_property
    def _file_names(self) -> list[str]:
        return [entry.name for entry in entries(self.path) if not entry.is_dir()]

    def _names_ending(self, suffix: str) -> list[str]:
        return [name for name in self._file_names if name.lower().endswith(suffix)]
