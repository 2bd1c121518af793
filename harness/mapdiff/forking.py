"""Work in a forked process. That is safe only from a process that is mapdiff's own and has one thread."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

owned = ContextVar("owned", default=False)  # set by the `mapdiff` program, and by nothing else


def may_fork() -> bool:
    return owned.get() and hasattr(os, "memfd_create") and len(os.listdir("/proc/self/task")) == 1


@contextmanager
def forked(task: Callable[[], Any]) -> Iterator[Callable[[], Any]]:
    """Gives a function that waits for the task's value. That is None if the task failed."""
    with open(os.memfd_create("mapdiff"), "w+b") as file:
        if not (child := os.fork()):
            try:
                pickle.dump(task(), file, protocol=5)
                file.flush()
                os._exit(0)
            finally:
                os._exit(1)

        def value() -> Any:
            ended = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            file.seek(0)
            return pickle.load(file) if ended and not ended.si_status else None

        try:
            yield value
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
