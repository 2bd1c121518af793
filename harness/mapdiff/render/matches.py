"""The match table: its counts for the terminal, and its rows as a file."""

from typing import TYPE_CHECKING

import numpy as np

from mapdiff.analysis.match_rows import COUNTED
from mapdiff.analysis.matches import Matches
from mapdiff.matching.status import Status
from mapdiff.render.document import Cell, Document, Findings, Table, Text
from mapdiff.render.markup import spreadsheet_text

if TYPE_CHECKING:
    import pyarrow as pa

_WORST_IMAGES = 10
_HEADINGS = ["TP", "FP", "FN", "ignored", "dropped"]


def matches_document(matches: Matches) -> Document:
    measure = "OKS" if matches.data.geometry == "keypoints" else "IoU"
    title = f"Under {matches.named.name}, at {measure} {matches.named.protocol.iou[0]:g}"
    if matches.threshold is not None:
        title += f", from the score {matches.threshold} up"
    totals = {"all": matches.counts}.items()
    rows: list[list[Cell]] = [
        [name, *counts.values()] for name, counts in [*totals, *matches.counts_by_slice.items()]
    ]
    document: Document = [Text(f"{matches.data}."), Table(["images", *_HEADINGS], rows, title)]

    counts = matches.counts_by_image
    mistakes = counts[:, Status.FP] + counts[:, Status.FN]
    worst = np.argsort(-mistakes, kind="stable")[:_WORST_IMAGES]
    names = matches.data.images.names
    rows = [[names[image], *counts[image, COUNTED].tolist()] for image in worst if mistakes[image]]
    if rows:
        document.append(Table(["image", *_HEADINGS[:3]], rows, "The most mistakes"))
    return [*document, Findings(matches.findings)]


def file_content(matches: Matches, table: "pa.Table", suffix: str) -> bytes:
    """One of the result's tables as CSV or Parquet."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    file = pa.BufferOutputStream()
    if suffix == ".parquet":
        parquet.write_table(table, file)
    else:
        columns = [_as_text(each) if each.type == pa.string() else each for each in table.columns]
        csv.write_csv(pa.table(columns, table.column_names), file)
    return file.getvalue().to_pybytes()


def _as_text(column: "pa.ChunkedArray") -> "pa.Array":
    """The column with no cell that a spreadsheet would run as a formula."""
    import pyarrow as pa

    coded = column.combine_chunks().dictionary_encode()
    words = [spreadsheet_text(word) for word in coded.dictionary.to_pylist()]
    return pa.array(words, pa.string()).take(coded.indices)
