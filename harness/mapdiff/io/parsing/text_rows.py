"""Text files with one box a line, whichever way the fields are separated."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, offsets, ranges, run_starts
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.cells import Cells, Words
from mapdiff.io.parsing.files import read_many, read_text
from mapdiff.io.parsing.numbers import is_number, with_point

_FEWEST_FIELDS = 5
_SAMPLED_ROWS = 100
# A spreadsheet's error in the first cell, such as #REF! or #N/A, does not begin a comment.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")


def fields_of(line: str) -> list[str]:
    """The fields of a line. A comment has none."""
    if _COMMENT.match(line):
        return []
    line = line.rstrip(", \t")
    words = line.split()
    if mark := next((mark for mark in ";|" if mark in line), None):
        words = line.split(mark)
    elif len(words) < _FEWEST_FIELDS or any(word.endswith(",") for word in words):
        words = line.split(",") if "," in line else words
    elif "," in line and not any(is_number(word.strip('"')) for word in words[-2:]):
        words = line.split(",")  # the spaces are in a name
    return [with_point(word) for word in (word.strip().strip('"') for word in words) if word]


@dataclass(frozen=True, eq=False)
class TextRows:
    """The rows of several files, end to end, without blank lines and comments."""

    paths: Sequence[Path]
    fields: Words  # of all rows, end to end
    start: Ints  # by row, into `fields`
    width: Ints  # by row, the number of fields
    file: Ints  # by row, into `paths`
    line: Ints  # by row, from 1

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "TextRows":
        """The rows of the files, without the titles and headings above them."""
        return cls.read_all(paths).without_titles()

    @classmethod
    def read_all(cls, paths: Sequence[Path]) -> "TextRows":
        contents = [_with_newlines(*pair) for pair in zip(paths, read_many(paths), strict=True)]
        if (spaced := _separated_by_spaces(contents)) is not None:
            fields, width = Words.of_lines(spaced)
        else:
            rows = [
                fields_of(line) for content in contents for line in content.decode().split("\n")
            ]
            fields = Words.of(chain.from_iterable(rows))
            width = np.fromiter(map(len, rows), np.int64, len(rows))
        lines_in_file = np.array([content.count(b"\n") + 1 for content in contents], np.int64)
        file = np.repeat(np.arange(len(paths)), lines_in_file)
        line = np.arange(len(file)) - offsets(lines_in_file)[file] + 1
        return cls(paths, fields, offsets(width)[:-1], width, file, line).only(width > 0)

    def __len__(self) -> int:
        return len(self.start)

    def only(self, keep: Flags) -> "TextRows":
        if keep.all():
            return self
        start, width, file, line = (c[keep] for c in (self.start, self.width, self.file, self.line))
        return TextRows(self.paths, self.fields, start, width, file, line)

    def shortened(self, count: Ints | int) -> "TextRows":
        """The rows without their last `count` fields."""
        return replace(self, width=self.width - count)

    def row(self, index: int) -> list[str]:
        return self.fields.take(self.start[index] + np.arange(self.width[index])).tolist()

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows, to recognise a format by."""
        return [self.row(index) for index in range(min(len(self), _SAMPLED_ROWS))]

    def place(self, row: int) -> str:
        return f"{self.paths[self.file[row]]}, line {self.line[row]}"

    def require(self, holds: Flags, expected: str) -> None:
        """Refuses the first row for which something does not hold."""
        if not holds.all():
            row = int(holds.argmin())
            written = " ".join(self.row(row))[:80]
            message = f"{self.place(row)}: expected {expected}, but found {written!r}."
            raise InputError("malformed", message)

    def column(self, index: int) -> Cells:
        """One field of every row. A negative index counts from the row's end."""
        return self.fields.take(self.start + (index if index >= 0 else self.width + index))

    def number(self, index: int, name: str) -> Floats:
        return self.column(index).numbers(self.place, name)

    def numbers(self, first: int, count: int, name: str) -> Floats:
        """Neighbouring fields of every row, as `count` x rows."""
        return np.array([self.number(first + n, name) for n in range(count)]).reshape(count, -1)

    def whole_number(self, index: int, low: float, high: float, name: str) -> Ints:
        values = self.number(index, name)
        expected = f"{name} to be a whole number from {low:,} to {high:,}"
        self.require((values >= low) & (values <= high) & (values == values.round()), expected)
        return values.astype(np.int64)

    def numbers_from(self, first: int, name: str) -> Floats:
        """The fields of all rows from an index on, end to end."""
        count = self.width - first
        ends = np.cumsum(count)

        def place(field: int) -> str:
            return self.place(int(np.searchsorted(ends, field, side="right")))

        return self.fields.take(ranges(self.start + first, count)).numbers(place, name)

    def names_before(self, count: int, expected: str) -> tuple[list[str], Ints]:
        """The names that stand before the last `count` fields, and each row's. They may hold spaces."""
        self.require(self.width > count, expected)
        names, name_of = self.column(0).codes()
        longer = self.width > count + 1
        if not longer.any():
            return names, name_of
        self.require(~(longer & np.array(list(map(is_number, names)))[name_of]), expected)
        words = self.fields.take(ranges(self.start, self.width - count)).tolist()
        bounds = offsets(self.width - count).tolist()
        return Cells.of([" ".join(words[a:b]) for a, b in pairwise(bounds)]).codes()

    def without_titles(self) -> "TextRows":
        """The rows without the lines above each file's first box, unless those look like a damaged box.

        A file with no box loses only the lines that other files have as titles.
        """
        firsts = np.flatnonzero(run_starts(self.file))
        second_field = self.fields.take(self.start[firsts] + np.minimum(self.width[firsts] - 1, 1))
        plainly_rows = (self.width[firsts] >= _FEWEST_FIELDS) & second_field.matching(r"^-?[\d.]+$")
        if plainly_rows.all():
            return self
        above: dict[int, list[str]] = {}
        alone: dict[int, list[str]] = {}  # in files with no row
        ends = np.append(firsts[1:], len(self))
        for first, end in zip(firsts[~plainly_rows], ends[~plainly_rows], strict=True):
            lines: dict[int, list[str]] = {}
            for index in range(first, end):
                if sum(map(is_number, row := self.row(index))) >= 4:
                    above |= lines
                    break
                lines[index] = row
            else:
                alone |= lines
        keep = np.ones(len(self), bool)
        keep[[*above, *alone]] = False
        names = set(self.only(keep).column(0).codes()[0])
        titles = {tuple(row) for row in above.values() if not _begins_a_row(row, names)}
        keep[[i for i, row in (above | alone).items() if tuple(row) not in titles]] = True
        return self.only(keep)


def _begins_a_row(words: list[str], first_fields: set[str]) -> bool:
    numeric = list(map(is_number, words))
    if sum(numeric) > 1 and numeric[-1] and numeric[-2]:
        return True
    if words[0] in first_fields and not numeric[0]:
        return len(words) <= 2 or numeric[-1]
    return len(words) <= 2 and numeric[-1]


def _with_newlines(path: Path, content: bytes) -> bytes:
    content = content.removeprefix(codecs.BOM_UTF8)
    if not content.isascii():
        return read_text(path).encode()
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _separated_by_spaces(contents: list[bytes]) -> list[bytes] | None:
    """The files with spaces between their fields, or None if `fields_of` must look at each line."""
    whole = b"\n".join(contents)
    if not whole.isascii() or any(mark in whole for mark in (b";", b'"', b"|", b"#", b"\0")):
        return None
    if b"," not in whole:
        return contents
    if b"\t" in whole or (b" " in whole and re.search(rb" (?<!, )", whole)):
        return None
    return [content.replace(b",", b" ") for content in contents]
