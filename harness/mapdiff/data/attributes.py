"""The further fields that a source gives its images and annotations, such as `occlusion`."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from mapdiff.data.arrays import Ints

Column = NDArray[Any]
Columns = Mapping[str, Column]


class Attributes(Mapping[str, Column]):
    """Columns by name, with a value for each row.

    A column of numbers is float64, with NaN where a row has no value. Any other column holds
    text, with "" there. Most runs use none, so they may be given as a function that reads them.
    """

    def __init__(self, columns: Columns | Callable[[], Columns] = dict) -> None:
        self._source = columns

    @cached_property
    def _columns(self) -> Columns:
        columns = self._source() if callable(self._source) else self._source
        for column in columns.values():
            column.flags.writeable = False
        return columns

    def take(self, rows: Ints | slice) -> "Attributes":
        """The same columns for some of the rows."""
        return self if self._source is dict else Attributes(_Selection(self, rows))

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


class _Selection:
    """Picks rows when first asked. Unlike a closure, it can be sent to another process."""

    def __init__(self, attributes: Attributes, rows: Ints | slice) -> None:
        self.attributes, self.rows = attributes, rows

    def __call__(self) -> Columns:
        return {name: column[self.rows] for name, column in self.attributes.items()}
