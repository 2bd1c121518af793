"""A Document as Markdown or HTML, and a Table as CSV. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from html import escape

from mapdiff.render.document import (
    Cell,
    Document,
    Findings,
    Items,
    Percent,
    Table,
    Text,
    cell_text,
    printable,
)


def _blocks(document: Document) -> Iterator[Table | Text | Items]:
    for block in document:
        block = block.items() if isinstance(block, Findings) else block
        if not isinstance(block, Items) or block.entries:
            yield block


def markdown(document: Document) -> str:
    """The document in GitHub's Markdown."""
    parts = []
    for block in _blocks(document):
        if isinstance(block, Text):
            parts.append(escape_markdown(block.text))
            continue
        if block.title:
            parts.append(f"**{escape_markdown(block.title)}**")
        if isinstance(block, Table):
            rule = ["---:" if block.is_numeric(i) else "---" for i in range(len(block.columns))]
            rows = ([escape_markdown(cell_text(cell)) for cell in row] for row in block.rows)
            lines = [map(escape_markdown, block.columns), rule, *rows]
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
        else:
            parts.append(_markdown_items(block))
    return "\n\n".join(parts) + "\n"


def _markdown_items(items: Items) -> str:
    lines = []
    for label, entry in items.entries:
        text = _code_span(entry) if items.literal else escape_markdown(entry)
        lines.append(f"- {escape_markdown(label)}: {text}" if label else f"- {text}")
    return "\n".join(lines)


def escape_markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#", r"\\\g<0>", printable(text))


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def html(document: Document) -> str:
    """The document as a fragment of HTML, for a notebook."""
    parts = []
    for block in _blocks(document):
        if isinstance(block, Text):
            parts.append(f"<p>{escape(block.text)}</p>")
            continue
        if block.title:
            parts.append(f"<h4>{escape(printable(block.title))}</h4>")
        parts.append(html_table(block) if isinstance(block, Table) else _html_items(block))
    return "\n".join(parts)


def html_table(table: Table) -> str:
    """One table, without its title."""
    sides = ["right" if table.is_numeric(index) else "left" for index in range(len(table.columns))]

    def row(tag: str, cells: Iterable[Cell]) -> str:
        aligned = zip(sides, map(cell_text, cells), strict=True)
        inner = "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for s, c in aligned)
        return f"<tr>{inner}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.columns)}</thead><tbody>{body}</tbody></table>"


def _html_items(items: Items) -> str:
    tag = "code" if items.literal else "span"
    entries = (f"<li><b>{escape(a)}</b> <{tag}>{escape(b)}</{tag}></li>" for a, b in items.entries)
    return f"<ul>{''.join(entries)}</ul>"


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def csv_text(table: Table) -> str:
    """The table as CSV, with its numbers in full."""

    def field(cell: Cell) -> Cell:
        if isinstance(cell, Percent):
            return cell_text(cell)
        if not isinstance(cell, str):
            return float(cell) if isinstance(cell, float) else cell
        return spreadsheet_text(cell)

    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(
        map(field, r) for r in [table.columns, *table.rows]
    )
    return output.getvalue()
