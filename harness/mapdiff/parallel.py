"""Threads for independent NumPy work, which releases the GIL. None outlives its call."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Value = TypeVar("Value")

_MOST_WORKERS = 8


def available_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def run_all(tasks: Sequence[Callable[[], Value]], workers: int) -> list[Value]:
    """The tasks' results, in order."""
    if min(workers, len(tasks)) <= 1:
        return [task() for task in tasks]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda task: task(), tasks))
