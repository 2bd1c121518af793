"""Threads for independent NumPy work, which releases the GIL. None outlives its call."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mapdiff.progress import track

Value = TypeVar("Value")

_MOST_WORKERS = 8


def available_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def run_all(tasks: Sequence[Callable[[], Value]], workers: int, doing: str = "") -> list[Value]:
    """The tasks' results, in order. `doing` is the label of a progress bar, if they need one."""
    if min(workers, len(tasks)) <= 1:
        return [task() for task in (track(tasks, doing) if doing else tasks)]
    with ThreadPoolExecutor(workers) as pool:
        results = pool.map(lambda task: task(), tasks)
        try:
            return list(track(results, doing, len(tasks)) if doing else results)
        finally:
            pool.shutdown(cancel_futures=True)
