"""CSV files as spreadsheets save them: any usual separator, and anything above the header."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mapdiff.core.messages import InputError
from mapdiff.readers.files import read_text

SEPARATORS = ",;\t| "
MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def heading(cell: str) -> str:
    """One spelling for "File Name", "file_name" and "filename (px)"."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower())


def rows_of(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError("malformed", f"{path}, line {reader.line_num}: {error}.") from None


def read_table(
    path: Path, headings: Mapping[str, Collection[str]], required: Collection[str]
) -> Table:
    """The columns named in `headings`, each under the first of its headings that the file has."""
    text = read_text(path)
    for separator in SEPARATORS:
        rows = rows_of(text, separator, path)
        for _, cells in islice(rows, MOST_TITLE_ROWS):
            header = [heading(cell) for cell in cells]
            found = {
                name: header.index(present[0])
                for name, spellings in headings.items()
                if (present := [spelling for spelling in spellings if spelling in header])
            }
            if all(name in found for name in required):
                return table_of(path, [row for row in rows if row[1] != cells], found, len(cells))
    message = f"{path} has no header row that names the columns {', '.join(required)}."
    raise InputError("malformed", message)


def table_of(
    path: Path, rows: list[tuple[int, list[str]]], found: dict[str, int], width: int
) -> Table:
    for line, cells in rows:
        if any(cells[width:]):
            message = f"{path}, line {line} has {len(cells)} fields, but the header has {width}."
            raise InputError("malformed", message)
        cells += [""] * (width - len(cells))
    columns = {name: [cells[index] for _, cells in rows] for name, index in found.items()}
    return Table(path, columns, [line for line, _ in rows])
