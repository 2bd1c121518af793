"""Progress on long work. The library only reports it; the command line draws it."""

import time
from collections.abc import Generator, Iterable, Sequence
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

shown = ContextVar("shown", default=False)


def track(
    items: Iterable[Item], doing: str, total: int | None = None, delay: float = 0.4
) -> Generator[Item, None, None]:
    """Yield the items, with a bar on standard error once they have taken `delay` seconds."""
    total = len(items) if isinstance(items, Sequence) else total
    remaining, done, start = iter(items), 0, time.monotonic()
    if not shown.get():
        yield from remaining
        return
    while time.monotonic() - start < delay:
        if not (head := list(islice(remaining, 1))):
            return
        yield head[0]
        done += 1

    from rich.console import Console
    from rich.progress import Progress

    shown.set(False)  # one bar at a time
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(doing, total=total, completed=done)
            for item in remaining:
                yield item
                bar.advance(task)
    finally:
        shown.set(True)
