"""Tables: CSV files as spreadsheets save them, Parquet files and DataFrames."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import read_text, reading
from mapdiff.io.parsing.numbers import parse_column

SEPARATORS = ",;\t| "
MOST_TITLE_ROWS = 30
IMAGE_HEADINGS = (
    "image",
    "filename",
    "file",
    "imagename",
    "imagepath",
    "filepath",
    "path",
    "imageid",
    "stem",
)


def heading(cell: object) -> str:
    """One spelling for "File Name", "file_name" and "filename (px)"."""
    return re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", str(cell).lower())


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]
    column: Callable[[int], Any]  # a sequence of text or an array
    place: Callable[[int], str]

    def find(self, *headings: str) -> str | None:
        """The first of these headings that the table has."""
        name = next((name for name in headings if name in self.header), None)
        if name and self.header.count(name) > 1:
            raise InputError("malformed", f"{self.source} has two columns called {name}.")
        return name

    def cells(self, name: str) -> Any:
        return self.column(self.header.index(name))

    def texts(self, name: str) -> list[str]:
        """An empty cell is ""."""
        cells = self.cells(name)
        if isinstance(cells, np.ndarray):
            return ["" if cell is None or cell != cell else str(cell) for cell in cells.tolist()]
        return [cell.strip() for cell in cells]

    def numbers(self, name: str) -> Floats:
        """An empty cell is NaN."""
        cells = self.cells(name)
        if not isinstance(cells, np.ndarray):
            return parse_column(cells, self.place, name)
        if cells.dtype.kind in "iufb":
            return cells.astype(np.float64)
        return parse_column(self.texts(name), self.place, name)


def from_frame(frame: Any, source: str) -> Table:
    """A pandas DataFrame. A named index is a column too."""
    frame = frame.reset_index() if any(frame.index.names) else frame

    def column(index: int) -> Any:
        series = frame.iloc[:, index]
        return (
            series.to_numpy()
            if series.dtype.kind in "iufb" and not series.hasnans
            else series.to_numpy(object, na_value=None)
        )

    return Table(
        source, list(map(heading, frame.columns)), column, lambda row: f"{source}, row {row}"
    )


def read_parquet(path: Path) -> Table:
    import pandas as pd
    from pyarrow import ArrowException

    try:
        with reading(path), path.open("rb") as file:
            return from_frame(pd.read_parquet(file), str(path))
    except InputError:
        raise
    except (ArrowException, ValueError, KeyError, TypeError) as error:
        raise InputError("malformed", f"{path} is not a sound Parquet file ({error}).") from None


def rows_of(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if "".join(cells).strip())
    except csv.Error as error:
        raise InputError("malformed", f"{path}, line {reader.line_num}: {error}.") from None


def has_header(path: Path, needed: Sequence[Collection[str]]) -> bool:
    return _from_header(path, needed) is not None


def read_csv(path: Path, needed: Sequence[Collection[str]]) -> Table | None:
    """The header is the first row that has one of each collection of headings."""
    if (start := _from_header(path, needed)) is None:
        return None
    cells, rows = start
    return table_of(path, list(map(heading, cells)), [row for row in rows if row[1] != cells])


def _from_header(
    path: Path, needed: Sequence[Collection[str]]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]] | None:
    """The header's cells, and the rows after it."""
    text = read_text(path)
    for separator in SEPARATORS:
        rows = rows_of(text, separator, path)
        for _, cells in islice(rows, MOST_TITLE_ROWS):
            header = set(map(heading, cells))
            if all(not header.isdisjoint(headings) for headings in needed):
                return cells, rows
    return None


def table_of(path: Path, header: list[str], rows: list[tuple[int, list[str]]]) -> Table:
    for line, cells in rows:
        if len(cells) != len(header):
            if "".join(cells[len(header) :]).strip():
                message = f"{path}, line {line} has {len(cells)} fields, but the header has {len(header)}."
                raise InputError("malformed", message)
            cells += [""] * (len(header) - len(cells))
    return Table(
        str(path),
        header,
        lambda index: [cells[index] for _, cells in rows],
        lambda row: f"{path}, line {rows[row][0]}",
    )
