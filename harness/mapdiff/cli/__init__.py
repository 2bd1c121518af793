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
_POOL_BYTES = 256 << 20  # of addresses; only what is used takes memory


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
    """Have glibc keep freed arrays for the next ones, in one pool of huge pages for all threads.

    Otherwise, a fifth of a run goes to fetching memory from the system, 4 kB at a time.
    """
    if sys.platform == "linux":
        import ctypes
        import mmap

        mmap_threshold, top_pad, most_arenas = -3, -2, -8  # as malloc.h numbers them
        with suppress(AttributeError):  # another C library
            libc = ctypes.CDLL(None)
            libc.mallopt(mmap_threshold, 16 << 20)
            libc.mallopt(top_pad, _POOL_BYTES)
            libc.mallopt(most_arenas, 1)
            libc.sbrk.restype = ctypes.c_void_p
            pool = libc.sbrk(0) // mmap.PAGESIZE * mmap.PAGESIZE
            bytearray(1 << 20)  # the heap grows for this, by the whole pool
            libc.madvise(ctypes.c_void_p(pool), _POOL_BYTES, mmap.MADV_HUGEPAGE)


def _leave(exit_codes: list[object]) -> None:
    """End without freeing every object in turn, which a short run would notice."""
    if exit_codes and isinstance(exit_codes[0], int):
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(exit_codes[0])
