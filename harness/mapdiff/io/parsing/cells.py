"""Many short pieces of text, held by Arrow so that they become numbers or codes in bulk.

Arrays cross between NumPy and Arrow as plain buffers, since `pyarrow.array` and `to_numpy` import
pandas, which takes longer than reading most files.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapdiff.data.arrays import Flags, Floats, Ints, offsets
from mapdiff.io.parsing.numbers import parse_column


@dataclass(frozen=True)
class Cells:
    array: Any  # an Arrow array of strings, with no nulls

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Cells":
        contents = [text.encode(errors="replace") for text in texts]
        starts = offsets(np.fromiter(map(len, contents), np.int64, len(contents)))
        buffers = [None, pa.py_buffer(starts.astype(np.int64)), pa.py_buffer(b"".join(contents))]
        return cls(pa.Array.from_buffers(pa.large_string(), len(contents), buffers))

    def __len__(self) -> int:
        return len(self.array)

    def tolist(self) -> list[str]:
        return self.array.to_pylist()  # type: ignore[no-any-return]

    def take(self, rows: Ints) -> "Cells":
        buffers = [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))]
        return Cells(self.array.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers)))

    def stripped(self) -> "Cells":
        return Cells(pc.utf8_trim_whitespace(self.array))

    def replaced(self, pattern: str, replacement: str) -> "Cells":
        return Cells(pc.replace_substring_regex(self.array, pattern, replacement))

    def lengths(self) -> Ints:
        return _to_numpy(pc.binary_length(self.array), np.int64)  # type: ignore[no-any-return]

    def matching(self, pattern: str) -> Flags:
        """Which cells hold the regular expression, in RE2's syntax."""
        return _to_numpy(pc.match_substring_regex(self.array, pattern), np.int8) > 0  # type: ignore[no-any-return]

    def words(self) -> tuple["Words", Ints]:
        """The words of all cells end to end, and how many each cell has."""
        return Words.of_lines([text.replace("\n", " ").encode() for text in self.tolist()])

    def codes(self) -> tuple[list[str], Ints]:
        """The different texts in order of appearance, and each cell's place among them."""
        coded = self.array.dictionary_encode()
        return coded.dictionary.to_pylist(), _to_numpy(coded.indices, np.int64)

    def numbers(self, place: Callable[[int], str], name: str) -> Floats:
        """What `parse_column` gives. Plain numbers, which leave it nothing to decide, skip it."""
        filled = np.flatnonzero(self.lengths())
        cells = self if len(filled) == len(self) else self.take(filled)
        try:
            values = _to_numpy(cells.array, np.float64)
        except pa.ArrowInvalid:
            return parse_column(self.tolist(), place, name)
        if cells._may_group_thousands(values):
            return parse_column(self.tolist(), place, name)
        numbers = np.full(len(self), np.nan)
        numbers[filled] = values
        return numbers

    def _may_group_thousands(self, values: Floats) -> bool:
        """Whether whole numbers stand beside others that all look like 1.234."""
        large = values[np.abs(values) >= 100]
        if not (values >= 10).any() or (large != large.round()).any():
            return False
        pointed = _to_numpy(pc.match_substring(self.array, "."), np.int8) > 0
        return bool(pointed.any() and not pointed.all() and (np.abs(values[pointed]) >= 1).all())


@dataclass(frozen=True)
class Words:
    """Words in order. They stay where they are in the text, so every other cell is the gap after one."""

    _cells: Cells

    @classmethod
    def of(cls, words: Iterable[str]) -> "Words":
        return cls(Cells.of([cell for word in words for cell in (word, "")]))

    @classmethod
    def of_lines(cls, contents: Sequence[bytes]) -> tuple["Words", Ints]:
        """The words of pieces of valid UTF-8 end to end, and how many each of their lines has."""
        text = b"\n".join([b"", *contents, b""])
        characters = np.frombuffer(text, np.uint8)
        in_word = characters > ord(" ")
        edges = np.flatnonzero(in_word[1:] != in_word[:-1]).astype(np.int64, copy=False)
        line_ends = np.flatnonzero(characters == ord("\n"))
        counts = np.diff(np.searchsorted(edges, line_ends)) // 2
        if not len(edges):
            return cls.of([]), counts
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(text).slice(1)]
        return cls(Cells(pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers))), counts

    def __len__(self) -> int:
        return (len(self._cells) + 1) // 2

    def take(self, places: Ints) -> Cells:
        return self._cells.take(2 * places)


def csv_columns(body: str, separator: str, headings: Sequence[str]) -> list[Cells] | None:
    """The columns of CSV rows, or None if some row is short, long, blank or a repeated header."""
    from pyarrow import csv

    if separator == " " or ' "' in body:  # Arrow would not skip the spaces before a cell
        return None
    names = [str(index) for index in range(len(headings))]
    try:
        table = csv.read_csv(
            pa.py_buffer(body.encode()),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [Cells(column.combine_chunks()) for column in table.columns]
    is_blank = np.all([column.stripped().lengths() == 0 for column in columns], axis=0)
    last_heading = pc.match_substring(columns[-1].array, headings[-1])
    is_header = (columns[-1].lengths() == len(headings[-1].encode())) & (
        _to_numpy(last_heading, np.int8) > 0
    )
    return None if (is_blank | is_header).any() else columns


def _to_numpy(array: Any, dtype: Any) -> Any:
    if not len(array):
        return np.zeros(0, dtype)
    array = array.cast(pa.from_numpy_dtype(dtype))
    skipped = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array), skipped)
