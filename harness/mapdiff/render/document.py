"""What a result has to show, apart from the format that it is shown in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mapdiff.data.messages import Finding, in_points

if TYPE_CHECKING:
    import pandas as pd

MOST_FINDINGS = 6


class Points(float):
    """A difference between fractions, shown in signed points."""


Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""

    def to_pandas(self) -> "pd.DataFrame":
        """With the first column as the index."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=list(self.columns)).set_index(self.columns[0])

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str) and row[column] for row in self.rows)


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Items:
    """A list of labelled entries. Literal ones are for copying, and are never wrapped."""

    title: str
    entries: Sequence[tuple[str, str]]
    literal: bool = False


@dataclass(frozen=True)
class Findings:
    findings: Sequence[Finding]

    def items(self, most: int | None = None) -> Items:
        entries = [(finding.code, finding.message) for finding in self.findings]
        if most and len(entries) > most + 1:
            entries[most:] = [
                ("more", ", ".join(code for code, _ in entries[most:]) + " (see --json)")
            ]
        return Items("Findings", entries)


Document = list[Table | Text | Items | Findings]


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal or break a line."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]", " ", text
    )


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Points):
        return in_points(cell)
    if isinstance(cell, float):
        return f"{cell:.4f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else printable(cell)
