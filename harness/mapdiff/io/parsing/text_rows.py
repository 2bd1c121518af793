"""Text files with one box a line, whichever way the fields are separated."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import read_text
from mapdiff.io.parsing.numbers import is_number, parse_number, with_point
from mapdiff.progress import track

PUNCTUATED = re.compile(r'[,;"|#]')
FEWEST_FIELDS = 5


def fields_of(line: str) -> list[str]:
    if line.lstrip().startswith("#"):
        return []
    words = line.split()
    if mark := next((mark for mark in ";|" if mark in line), None):
        words = line.split(mark)
    elif len(words) < FEWEST_FIELDS or any(word.endswith(",") for word in words):
        words = line.split(",") if "," in line else words
    elif not any(is_number(word.strip('"')) for word in words[-2:]):
        words = line.split(",")  # the spaces are in a name
    return [with_point(word) for word in (word.strip().strip('"') for word in words) if word]


class TextRows:
    """The rows of several files, end to end, without blank lines, comments and titles."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.rows: list[list[str]] = []
        self.starts = [0]
        for path in track(paths, "Reading text files"):
            self.rows += filter(None, self.lines(path))
            self.starts.append(len(self.rows))

    @staticmethod
    def lines(path: Path) -> list[list[str]]:
        text = read_text(path)
        lines = list(map(fields_of if PUNCTUATED.search(text) else str.split, text.split("\n")))
        first = next((i for i, line in enumerate(lines) if sum(map(is_number, line)) > 1), 0)
        if first and sum(map(is_number, lines[first])) >= 4:
            lines[:first] = [[]] * first
        return lines

    def file_of_rows(self) -> Ints:
        return np.repeat(np.arange(len(self.paths)), np.diff(self.starts))

    def place(self, row: int) -> str:
        file = bisect_right(self.starts, row) - 1
        filled = [number for number, line in enumerate(self.lines(self.paths[file]), 1) if line]
        return f"{self.paths[file]}, line {filled[row - self.starts[file]]}"

    def refuse(self, row: int, expected: str) -> InputError:
        found = " ".join(self.rows[row])[:80]
        return InputError(
            "malformed", f"{self.place(row)}: expected {expected}, but found {found!r}."
        )

    def numbers(self, fields: list[list[str]], expected: str) -> Floats:
        """The given fields of every row, end to end."""
        try:
            return np.fromiter(map(float, chain.from_iterable(fields)), np.float64)
        except ValueError:
            for row, part in enumerate(fields):
                if not all(map(is_number, part)):
                    raise self.refuse(row, expected) from None
        return np.array(list(map(parse_number, chain.from_iterable(fields))), np.float64)

    def named_numbers(self, count: int, expected: str) -> tuple[list[str], Floats]:
        """Rows of a name, which may hold spaces, and `count` numbers."""
        for row, fields in enumerate(self.rows):
            if len(fields) <= count or (len(fields) > count + 1 and is_number(fields[0])):
                raise self.refuse(row, expected)
        numbers = self.numbers([fields[-count:] for fields in self.rows], expected)
        return [" ".join(fields[:-count]) for fields in self.rows], numbers.reshape(-1, count)
