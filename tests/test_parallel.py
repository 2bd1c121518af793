"""Tasks in threads and in forked processes give what they would give in turn."""

import subprocess
import sys
import threading

import pytest

from mapdiff.parallel import run_all

# There are more tasks than tickets. Each child is killed at its first task, or two tasks fail.
FORKING = """
import os
from functools import partial
from mapdiff import forking
forking.owned.set(True)
forking.available_workers, parent = lambda: 3, os.getpid()
started, start = os.pipe()

def task(fault, index):
    if index == 0:
        os.read(started, 1)  # wait until a child has a task
    elif os.getpid() != parent:
        os.write(start, b"!")
        if fault == "killed":
            os._exit(9)
    if fault == "raised" and index in (3, 257):
        raise ValueError(index)
    return index, os.getpid()

try:
    indices, pids = zip(*forking.run_in_processes([partial(task, FAULT, n) for n in range(600)]))
    print("in order" * (indices == tuple(range(600))), "alone" if len(set(pids)) == 1 else "shared")
except ValueError as error:
    print("failed at", error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="mapdiff forks only on Linux")
@pytest.mark.parametrize(
    ("fault", "outcome"),
    [("none", "in order shared"), ("killed", "in order alone"), ("raised", "failed at 3")],
)
def test_whatever_befalls_a_process(fault, outcome):
    command = [sys.executable, "-c", f"FAULT = {fault!r}{FORKING}"]
    assert subprocess.check_output(command, text=True, timeout=60).strip() == outcome


def test_threads_raise_the_first_tasks_error():
    second_failed = threading.Event()

    def first():
        second_failed.wait(5)
        raise KeyError

    def second():
        second_failed.set()
        raise ValueError

    with pytest.raises(KeyError):
        run_all([first, second], 2)
