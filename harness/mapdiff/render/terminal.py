"""A Document in a terminal."""

import io
import sys

from rich import box, console, padding, table, text

from mapdiff.render.document import (
    MOST_FINDINGS,
    Document,
    Findings,
    Items,
    Table,
    Text,
    cell_text,
    printable,
)

_RULED = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_WIDEST_LABEL = 24  # that a list's other labels are padded to

# What stands in for a sign on a console that lacks it, such as one in cp1252.
_PLAIN_SIGNS = {
    "─": "-",
    "Δ": "d",
    "…": "~",
    "±": "~",
    "×": "x",
    "→": ">",
    "−": "-",
    "█": "#",
    "·": ".",
}


def show(document: Document) -> None:
    """Print the document to standard output."""
    if sys.stdout.isatty():
        _draw(document, console.Console(highlight=False))
    else:
        print(console_text(document), flush=True)


def console_text(document: Document) -> str:
    """The document as text that standard output is able to encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {s: plain for s, plain in _PLAIN_SIGNS.items() if not s.encode(encoding, "ignore")}
    legible = plain_text(document).translate(str.maketrans(lacking))
    return legible.encode(encoding, "replace").decode(encoding)


def plain_text(document: Document) -> str:
    """The document as text, 100 columns wide."""
    output = io.StringIO()
    _draw(document, console.Console(file=output, width=100, force_jupyter=False, color_system=None))
    return "\n".join(line.rstrip() for line in output.getvalue().rstrip().split("\n"))


def _draw(document: Document, screen: console.Console) -> None:
    blocks = [b.items(MOST_FINDINGS) if isinstance(b, Findings) else b for b in document]
    blocks = [block for block in blocks if not isinstance(block, Items) or block.entries]
    for index, block in enumerate(blocks):
        title = "" if isinstance(block, Text) else block.title
        previous = blocks[index - 1] if index else None
        if previous and (title or isinstance(block, Table) or isinstance(previous, Items)):
            screen.print()
        if title:
            screen.print(text.Text(printable(title), "bold"))
        if isinstance(block, Table):
            for number, part in enumerate(_fitted(block, screen.width)):
                if number:
                    screen.print()
                screen.print(_grid(part))
        elif isinstance(block, Items):
            _draw_items(block, screen)
        else:
            style = "dim" if isinstance(previous, Table) else ""  # a caption
            screen.print(text.Text(printable(block.text), style), soft_wrap=not screen.is_terminal)


def _fitted(content: Table, width: int) -> list[Table]:
    """A table of numbers that is too wide goes on below, with its first column repeated."""
    if not all(map(content.is_numeric, range(1, len(content.columns)))):
        return [content]
    cells = zip(content.columns, *content.rows, strict=True)
    widths = [max(len(cell_text(cell)) for cell in column) + 2 for column in cells]
    room = width + 2 - min(widths[0], width // 2)
    groups: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        if groups[-1] and sum(widths[index] for index in [*groups[-1], column]) > room:
            groups.append([])
        groups[-1].append(column)
    return [
        Table(
            [content.columns[index] for index in [0, *group]],
            [[row[index] for index in [0, *group]] for row in content.rows],
        )
        for group in groups
    ]


def _grid(content: Table) -> table.Table:
    drawn = table.Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(content.columns):
        numeric = content.is_numeric(index)
        justify: console.JustifyMethod = "right" if numeric else "left"
        drawn.add_column(
            text.Text(printable(name)), justify=justify, no_wrap=numeric, overflow="fold"
        )
    for row in content.rows:
        drawn.add_row(*(text.Text(cell_text(cell)) for cell in row))
    return drawn


def _draw_items(items: Items, screen: console.Console) -> None:
    width = min(max(len(label) for label, _ in items.entries), _WIDEST_LABEL)
    for label, entry in items.entries:
        label, entry = printable(label), printable(entry)
        if items.literal:
            start = f"  {label:{width}}  " if width else "  "
            screen.print(text.Text.assemble(start, (entry, "dim")), soft_wrap=True)
            continue
        line = text.Text.assemble((f"{label}: " if label else "", "yellow"), entry)
        if screen.is_terminal:
            screen.print(padding.Padding(line, (0, 0, 0, 2), expand=False))
        else:  # a log keeps each entry on one line, for grep
            screen.print(text.Text("  ") + line, soft_wrap=True)
