"""What a result has to show, apart from the format that it is shown in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from mapdiff.data.messages import Finding, in_points

if TYPE_CHECKING:
    import pandas as pd

MOST_FINDINGS = 6


class Points(float):
    """A difference between fractions, shown in signed points."""


class Percent(float):
    """A fraction that is shown as papers print it: 0.5275 as 52.8."""


class Exact(float):
    """A number that is never rounded, such as a score threshold that a user will copy."""


class Figures(str):
    """Numbers that are already text, such as `52.8 ± 0.3`. They are aligned as numbers are."""

    __slots__ = ()


class Joined(Figures):
    """Two fractions in one cell, as in `0.5275 ± 0.0031`. They are kept for `in_percent`."""

    first: float
    sign: str
    second: float

    def __new__(cls, first: float, sign: str, second: float) -> "Joined":
        joined = super().__new__(cls, f"{cell_text(first)} {sign} {cell_text(second)}")
        joined.first, joined.sign, joined.second = first, sign, second
        return joined


Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    """Rows of cells. An empty string is a blank cell, and None an undefined value."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""

    def to_pandas(self) -> "pd.DataFrame":
        """With the first column as the index."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=list(self.columns)).set_index(self.columns[0])

    def is_numeric(self, column: int) -> bool:
        """Whether the column holds no text, and so is aligned to the right."""
        cells = (row[column] for row in self.rows)
        return not any(isinstance(c, str) and c and not isinstance(c, Figures) for c in cells)


@dataclass(frozen=True)
class Text:
    """A paragraph, or a caption if it follows a table."""

    text: str


@dataclass(frozen=True)
class Items:
    """A list of labelled entries. Literal ones are for copying, and are never wrapped."""

    title: str
    entries: Sequence[tuple[str, str]]
    literal: bool = False


@dataclass(frozen=True)
class Findings:
    """Findings about the input, of which a terminal shows the first few."""

    findings: Sequence[Finding]

    def items(self, most: int | None = None) -> Items:
        """The findings as a list, with only the codes of those after the first `most`."""
        # What a subset left out is never among those that are cut.
        findings = sorted(self.findings, key=lambda finding: finding.code != "subset")
        entries = [(finding.code, finding.message) for finding in findings]
        if most and len(entries) > most + 1:
            codes = dict.fromkeys(finding.code for finding in findings[most:])
            entries[most:] = [("more", f"{', '.join(codes)} (see --json)")]
        return Items("Findings", entries)


Document = list[Table | Text | Items | Findings]


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal or break a line."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]", " ", text
    )


def in_percent(document: Document) -> Document:
    """The document with the fractions in its tables shown as percentages."""
    return [percent_table(block) if isinstance(block, Table) else block for block in document]


def percent_table(table: Table) -> Table:
    """The table with its fractions shown as percentages."""

    def converted(cell: Cell) -> Cell:
        if isinstance(cell, Joined):
            return Joined(Percent(cell.first), cell.sign, Percent(cell.second))
        is_fraction = isinstance(cell, float) and not isinstance(cell, Points | Exact)
        return Percent(cast(float, cell)) if is_fraction else cell

    return replace(table, rows=[[converted(cell) for cell in row] for row in table.rows])


def cell_text(cell: Cell) -> str:
    """How every format but CSV prints a cell. An undefined value is a dash."""
    if isinstance(cell, Points):
        return in_points(cell)
    if isinstance(cell, Exact):
        return str(cell)
    if isinstance(cell, Percent):
        return f"{100 * cell:.1f}"
    if isinstance(cell, float):
        return f"{cell:.4f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else printable(cell)
