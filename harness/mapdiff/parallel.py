"""Threads for independent NumPy work, which releases the GIL. None outlives its call."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Value = TypeVar("Value")

MOST_WORKERS = 8


def available_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_WORKERS)


def run_all(tasks: Sequence[Callable[[], Value]], workers: int) -> list[Value]:
    if min(workers, len(tasks)) <= 1:
        return [task() for task in tasks]
    # Freeing one large block makes glibc keep smaller ones for reuse. Otherwise every temporary array
    # is mapped and faulted in afresh, and threads queue for that in the kernel.
    np.empty(30 << 20, np.uint8)
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda task: task(), tasks))
