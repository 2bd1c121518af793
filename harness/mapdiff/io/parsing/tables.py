"""Tables: CSV files as spreadsheets save them, Parquet files, DataFrames and lists of records."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import read_text, reading

if TYPE_CHECKING:
    from mapdiff.io.parsing.cells import Cells

IMAGE_HEADINGS = (
    *("image", "filename", "file", "imagename", "imagepath", "filepath", "path", "imageid"),
    "stem",
)
_SEPARATORS = ",;\t| "
_MOST_TITLE_ROWS = 30
_SAMPLED_CHARACTERS = 1 << 16

_IsRow = Callable[[list[str]], bool]


def heading(cell: object) -> str:
    """The one form that stands for "File Name", "file_name" and "filename (px)"."""
    return re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", str(cell).lower())


@dataclass(frozen=True)
class Table:
    """Columns are asked for by their heading in the form that `heading` gives it."""

    source: str
    headings: Sequence[str]  # as written
    column: Callable[[int], Any]  # Cells, a list of text, or a NumPy array
    place: Callable[[int], str]
    _codes: dict[str, tuple[list[str], Ints]] = field(default_factory=dict)

    @cached_property
    def header(self) -> list[str]:
        return list(map(heading, self.headings))

    def written(self, name: str) -> str:
        return self.headings[self.header.index(name)].strip()

    def find(self, *headings: str) -> str | None:
        """The first of these headings that the table has."""
        return next((name for name in headings if name in self.header), None)

    def text_cells(self, name: str) -> "Cells":
        """A column as text, without surrounding space. A missing value is empty."""
        from mapdiff.io.parsing.cells import Cells

        cells = self.column(self._index(name))
        if isinstance(cells, np.ndarray):
            cells = list(map(_as_text, cells.tolist()))
        return (cells if isinstance(cells, Cells) else Cells.of(cells)).stripped()

    def texts(self, name: str) -> list[str]:
        cells = self.column(self._index(name))
        if isinstance(cells, list):
            return [cell.strip() for cell in cells]
        return self.text_cells(name).tolist()

    def codes(self, name: str) -> tuple[list[str], Ints]:
        """The different texts of a column, and each row's place among them."""
        if name not in self._codes:
            cells = self.column(self._index(name))
            if _is_numeric(cells):
                values, codes = np.unique(cells, return_inverse=True)
                self._codes[name] = list(map(_as_text, values.tolist())), codes
            else:
                self._codes[name] = self.text_cells(name).codes()
        return self._codes[name]

    def filled(self, name: str) -> Flags:
        texts, codes = self.codes(name)
        return np.array(list(map(bool, texts)), bool)[codes]

    def numbers(self, name: str) -> Floats:
        """A column as numbers. An empty cell is NaN."""
        cells = self.column(self._index(name))
        if _is_numeric(cells):
            return cells.astype(np.float64)  # type: ignore[no-any-return]
        return self.text_cells(name).numbers(self.place, name)

    def take(self, rows: Ints) -> "Table":
        def column(index: int) -> Any:
            cells = self.column(index)
            return [cells[row] for row in rows] if isinstance(cells, list) else cells.take(rows)

        return Table(self.source, self.headings, column, lambda row: self.place(rows[row]))

    def _index(self, name: str) -> int:
        if self.header.count(name) > 1:
            raise InputError("malformed", f"{self.source} has two columns called {name}.")
        return self.header.index(name)


def _is_numeric(cells: Any) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "iufb"


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | tuple):
        return " ".join(map(str, cell))
    return "" if cell is None or cell != cell else str(cell)


def from_frame(frame: Any, source: str) -> Table:
    """A pandas DataFrame. A named index is a column too."""
    frame = frame.reset_index() if any(frame.index.names) else frame

    def column(index: int) -> Any:
        series = frame.iloc[:, index]
        if series.dtype.kind in "iufb" and not series.hasnans:
            return series.to_numpy()
        return series.to_numpy(object, na_value=None)

    return Table(source, list(map(str, frame.columns)), column, lambda row: f"{source}, row {row}")


def from_records(records: Sequence[Mapping[str, Any]], source: str) -> Table:
    """Flat JSON objects, as pandas writes a table with `orient="records"`."""
    keys = list(dict.fromkeys(key for record in records for key in record))

    def column(index: int) -> list[str]:
        return [_as_text(record.get(keys[index])) for record in records]

    return Table(source, keys, cache(column), lambda row: f"{source}, at [{row}]")


@contextmanager
def parquet_file(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with reading(path), path.open("rb") as file:
            yield ParquetFile(file)
    except InputError:
        raise
    except (ArrowException, ValueError, KeyError, TypeError) as error:
        raise InputError("malformed", f"{path} is not a valid Parquet file ({error}).") from None


def read_parquet(path: Path) -> Table:
    with parquet_file(path) as file:
        return from_frame(file.read().to_pandas(), str(path))


class _FirstRow(NamedTuple):
    separator: str
    line: int  # from 1
    cells: list[str]


def first_row(lines: Sequence[str], is_row: _IsRow) -> _FirstRow | None:
    """The first line that passes a test under some separator. A title may stand above it."""
    for separator in _SEPARATORS:
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        for number, line in islice(filled, _MOST_TITLE_ROWS):
            line = line[:_SAMPLED_CHARACTERS].replace("\0", "")
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if is_row(cells):
                return _FirstRow(separator, number, cells)
    return None


def has_header(lines: Sequence[str], needed: Iterable[Collection[str]]) -> bool:
    return first_row(lines, partial(_is_header, needed)) is not None


def read_csv(path: Path, needed: Iterable[Collection[str]], in_bulk: bool = True) -> Table | None:
    """The header is the first row that has one of each collection of headings.

    A file with only a row for each image is not read `in_bulk`: importing Arrow would take longer.
    """
    text = read_text(path)
    if (header := first_row(_first_lines(text), partial(_is_header, needed))) is None:
        return None
    return _table_of(path, text, header.separator, header.cells, header.line, in_bulk)


def read_headless_csv(path: Path, headings: list[str], is_row: _IsRow) -> Table | None:
    """A file whose format says what the columns are. Only lines of words above its rows are titles."""
    text = read_text(path)
    lines = _first_lines(text)
    if (first := first_row(lines, is_row)) is None:
        return None
    begun = re.compile(rf"{re.escape(first.separator)}\s*-?\d")
    above = next(
        (n for n, line in enumerate(lines[: first.line]) if begun.search(line)), first.line - 1
    )
    return _table_of(path, text, first.separator, headings, lines_above=above)


def _first_lines(text: str) -> list[str]:
    return text[: 4 * _SAMPLED_CHARACTERS].split("\n")


def _is_header(needed: Iterable[Collection[str]], cells: list[str]) -> bool:
    header = set(map(heading, cells))
    return all(not header.isdisjoint(headings) for headings in needed)


def _table_of(
    path: Path,
    text: str,
    separator: str,
    headings: list[str],
    lines_above: int,
    in_bulk: bool = True,
) -> Table:
    """The table that starts below some lines. Empty rows, code fences and further headers go."""
    body = "".join(text.split("\n", lines_above)[lines_above:])

    @cache
    def rows() -> list[tuple[int, list[str]]]:
        return list(_rows_of(path, body, separator, headings, lines_above))

    def place(row: int) -> str:
        return f"{path}, line {rows()[row][0]}"

    if in_bulk:
        from mapdiff.io.parsing.cells import csv_columns

        if (columns := csv_columns(body, separator, headings)) is not None:
            return Table(str(path), headings, columns.__getitem__, place)
    return Table(str(path), headings, lambda index: [row[index] for _, row in rows()], place)


def _rows_of(
    path: Path, body: str, separator: str, headings: list[str], lines_above: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line. A row may stop short of the last columns."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(body), 2**31 - 1)))
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
    width = len(headings)
    try:
        for cells in reader:
            line = lines_above + reader.line_num
            if "".join(cells[width:]).strip():
                message = f"{path}, line {line} has {len(cells)} fields, but the table has {width} columns."
                raise InputError("malformed", message)
            if "".join(cells).strip(" \t`") and cells != headings:
                yield line, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise InputError(
            "malformed", f"{path}, line {lines_above + reader.line_num}: {error}."
        ) from None
