"""The command line: parse, call, render.

`program` is the console script, and `main` the Click group that it runs. Everything is imported
late, so that `--help` is quick and Ctrl-C is handled from the start.
"""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from mapdiff import forking

if TYPE_CHECKING:
    import click

INTERRUPTED = 130  # the exit code that shells give a program ended by Ctrl-C


def __getattr__(name: str) -> "click.Group":
    if name != "main":
        raise AttributeError(f"module 'mapdiff.cli' has no attribute {name!r}")
    from mapdiff.cli.running import main

    return main


def program() -> None:
    """Run `mapdiff` as a process of its own, which may be set up as a library's host must not be."""
    interrupted = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    exit_codes: list[object] = []
    atexit.register(_leave, exit_codes)  # first, so that it runs after all others
    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        _set_up_process()
        from mapdiff.cli.running import main

        main(prog_name="mapdiff")
    except BaseException as end:
        # An interrupted import can surface as any error, such as NumPy's ImportError.
        if not interrupted and not isinstance(end, SystemExit):
            raise
        exit_codes.append(INTERRUPTED if interrupted else getattr(end, "code", None))
        raise SystemExit(exit_codes[0]) from None


def _set_up_process() -> None:
    # OpenBLAS's idle threads would spin, and bar forking.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    _reuse_freed_memory()
    forking.owned.set(True)
    forking.needed_later.append("mapdiff.analysis.compare")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115


def _reuse_freed_memory() -> None:
    """Have glibc keep freed arrays for the next ones, in one pool for all threads."""
    if sys.platform == "linux":
        import ctypes

        mmap_threshold, trim_threshold, most_arenas = -3, -1, -8  # as malloc.h numbers them
        with suppress(AttributeError):  # another C library
            set_option = ctypes.CDLL(None).mallopt
            set_option(mmap_threshold, 16 << 20)
            set_option(trim_threshold, 32 << 20)
            set_option(most_arenas, 1)


def _leave(exit_codes: list[object]) -> None:
    """End without freeing every object in turn, which a short run would notice."""
    if exit_codes and isinstance(exit_codes[0], int):
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(exit_codes[0])
