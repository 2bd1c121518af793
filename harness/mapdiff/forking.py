"""Work that holds the GIL, shared among forked processes.

Forking is safe only from a process that is mapdiff's own and has one thread. Anywhere else, as in a
program that imports mapdiff, the same work is done in that process.
"""

import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import TypeVar

from mapdiff.parallel import available_workers, run_all
from mapdiff.progress import track

Value = TypeVar("Value")

owned = ContextVar("owned", default=False)  # set by the `mapdiff` program, and by nothing else
needed_later: list[str] = []  # modules for that program to import while its children work

_MOST_TICKETS = 256  # a ticket is one byte


def may_fork() -> bool:
    return owned.get() and hasattr(os, "memfd_create") and len(os.listdir("/proc/self/task")) == 1


def run_in_processes(
    tasks: Sequence[Callable[[], Value]], doing: str = "", threads: int = 1
) -> list[Value]:
    """The tasks' values, which must be picklable. Each process takes the next task when it is free.

    The first task always runs in this process. One that fails is run again here, in its turn, so
    errors are raised as if nothing had forked.

    Args:
        tasks: Functions that change nothing, unless it is the first.
        doing: The label of a progress bar, if they need one.
        threads: How many threads to use where forking is not safe.
    """
    workers = min(available_workers(), len(tasks))
    if workers < 2 or not may_fork():
        return run_all(tasks, threads, doing)
    with ExitStack() as stack:
        tickets = stack.enter_context(_tickets(min(len(tasks) - 1, _MOST_TICKETS)))

        def work() -> Iterator[tuple[int, Value]]:
            with suppress(Exception):
                while ticket := os.read(tickets, 1):
                    for index in range(1 + ticket[0], len(tasks), _MOST_TICKETS):
                        yield index, tasks[index]()
            os.read(tickets, _MOST_TICKETS)  # after a failure, the others need not go on

        children = []
        with suppress(OSError):  # the system has no more processes to give
            for _ in range(1, workers):
                children.append(stack.enter_context(_forked(work())))
        values = {0: tasks[0]()}
        while needed_later:
            import_module(needed_later.pop())
        values.update(track(work(), doing, len(tasks) // workers) if doing else work())
        for child in children:
            values.update(child)
    return [values[index] if index in values else task() for index, task in enumerate(tasks)]


@contextmanager
def _tickets(count: int) -> Iterator[int]:
    """A pipe that holds the bytes from 0, each of which only one process can read."""
    reading, writing = os.pipe()
    os.write(writing, bytes(range(count)))
    os.close(writing)
    try:
        yield reading
    finally:
        os.close(reading)


@contextmanager
def _forked(items: Iterable[Value]) -> Iterator[Iterator[Value]]:
    """Go through the items in a child process. They come back once it ends, or none if it is killed."""
    with open(os.memfd_create("mapdiff"), "w+b") as file:
        if not (child := os.fork()):
            try:
                for item in items:
                    pickle.dump(item, file, protocol=5)
                file.flush()
                os._exit(0)
            finally:
                os._exit(1)

        def received() -> Iterator[Value]:
            ended = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            size = file.seek(0, os.SEEK_END) if ended and not ended.si_status else 0
            file.seek(0)
            while file.tell() < size:
                yield pickle.load(file)

        try:
            yield received()
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
