"""Threads for independent NumPy work, which releases the GIL. None outlives its call."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from threading import Thread
from typing import TypeVar

from mapdiff.progress import track

Value = TypeVar("Value")

_MOST_WORKERS = 8


def available_workers() -> int:
    """The cores that this process may use, up to eight."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def run_all(tasks: Sequence[Callable[[], Value]], workers: int, doing: str = "") -> list[Value]:
    """The tasks' values, in order. If some fail, the error is that of the first.

    The calling thread is one of the workers, since it has memory at hand that a new one must fetch.
    `doing` is the label of a progress bar, if they need one.
    """
    workers, waiting = max(min(workers, len(tasks)), 1), deque(enumerate(tasks))
    values: dict[int, Value] = {}
    errors: dict[int, Exception] = {}

    def taken() -> Iterator[tuple[int, Callable[[], Value]]]:
        with suppress(IndexError):  # none is left
            while not errors:
                yield waiting.popleft()

    def work(label: str = "") -> None:
        for index, task in track(taken(), label, len(tasks) // workers) if label else taken():
            try:
                values[index] = task()
            except Exception as error:
                errors[index] = error

    helpers = [Thread(target=work) for _ in range(1, workers)]
    for helper in helpers:
        helper.start()
    try:
        work(doing)
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [values[index] for index in range(len(tasks))]
