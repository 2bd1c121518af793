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

RULED = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def show(document: Document) -> None:
    draw(document, console.Console(highlight=False, width=None if sys.stdout.isatty() else 100))


def plain_text(document: Document) -> str:
    output = io.StringIO()
    draw(document, console.Console(file=output, width=100, force_jupyter=False, color_system=None))
    return output.getvalue().rstrip()


def draw(document: Document, screen: console.Console) -> None:
    blocks = [b.items(MOST_FINDINGS) if isinstance(b, Findings) else b for b in document]
    blocks = [block for block in blocks if not isinstance(block, Items) or block.entries]
    for index, block in enumerate(blocks):
        title = "" if isinstance(block, Text) else block.title
        if index and (title or isinstance(block, Table) or isinstance(blocks[index - 1], Items)):
            screen.print()
        if title:
            screen.print(text.Text(printable(title), "bold"))
        if isinstance(block, Table):
            for part in fitted(block, screen.width):
                screen.print(grid(part))
        elif isinstance(block, Items):
            draw_items(block, screen)
        else:
            caption = index and isinstance(blocks[index - 1], Table)
            screen.print(
                text.Text(printable(block.text), "dim" if caption else ""),
                soft_wrap=not screen.is_terminal,
            )


def fitted(content: Table, width: int) -> list[Table]:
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


def grid(content: Table) -> table.Table:
    drawn = table.Table(box=RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(content.columns):
        numeric = content.is_numeric(index)
        justify: console.JustifyMethod = "right" if numeric else "left"
        drawn.add_column(
            text.Text(printable(name)), justify=justify, no_wrap=numeric, overflow="fold"
        )
    for row in content.rows:
        drawn.add_row(*(text.Text(cell_text(cell)) for cell in row))
    return drawn


def draw_items(items: Items, screen: console.Console) -> None:
    width = max(len(label) for label, _ in items.entries)
    for label, entry in items.entries:
        label, entry = printable(label), printable(entry)
        if items.literal:
            line = text.Text.assemble(
                f"  {label:{min(width, 24)}}" + "  " * bool(width), (entry, "dim")
            )
            screen.print(line, soft_wrap=True)
        else:
            line = text.Text.assemble((f"{label}: " if label else "", "yellow"), entry)
            if screen.is_terminal:
                screen.print(padding.Padding(line, (0, 0, 0, 2), expand=False))
            else:
                screen.print(text.Text("  ") + line, soft_wrap=True)
