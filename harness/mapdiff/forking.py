"""Work that holds the GIL, shared among forked processes.

Forking is safe only from a process that is mapdiff's own and has one thread. Anywhere else, as in a
program that imports mapdiff, the same work is done in turn.
"""

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")

owned = ContextVar("owned", default=False)  # set by the `mapdiff` program, and by nothing else


def may_fork() -> bool:
    return owned.get() and hasattr(os, "memfd_create") and len(os.listdir("/proc/self/task")) == 1


def run_in_processes(tasks: Sequence[Callable[[], Value]]) -> list[Value]:
    """The tasks' values, which must be picklable. The first task always runs in this process.

    A task that fails elsewhere is run again here, so errors are raised as if nothing had forked.
    """
    if len(tasks) < 2 or not may_fork():
        return [task() for task in tasks]
    with ExitStack() as stack:
        waits = list(tasks)
        with suppress(OSError):  # the system has no more processes to give
            for index in range(1, len(tasks)):
                waits[index] = stack.enter_context(_forked(tasks[index]))
        return [wait() for wait in waits]


@contextmanager
def _forked(task: Callable[[], Value]) -> Iterator[Callable[[], Value]]:
    """Start the task in a child process, and give a function that waits for its value."""
    with open(os.memfd_create("mapdiff"), "w+b") as file:
        if not (child := os.fork()):
            try:
                pickle.dump(task(), file, protocol=5)
                file.flush()
                os._exit(0)
            finally:
                os._exit(1)

        def value() -> Value:
            ended = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            file.seek(0)
            result: Value = pickle.load(file) if ended and not ended.si_status else task()
            return result

        try:
            yield value
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
