"""The command line: parse, call, render. Commands import their work late, to keep --help quick."""

import atexit
import gc
import os
import sys
from contextlib import suppress

import click

from mapdiff import __version__, forking
from mapdiff.cli.running import Program


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mapdiff")
def main() -> None:
    """Score object detections under every evaluator's exact rules, side by side."""


def program() -> None:
    """`mapdiff` as a process of its own, which can be set up as a library's host must not be."""
    # OpenBLAS's idle threads would spin, and bar forking.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    bytes(30 << 20)  # freeing one large block makes glibc keep smaller ones for reuse
    forking.owned.set(True)
    status: list[object] = []
    atexit.register(leave, status)  # first, so that it runs after all others
    try:
        main(prog_name="mapdiff")
    except SystemExit as end:
        status.append(end.code)
        raise


def leave(status: list[object]) -> None:
    """End without freeing every object in turn, which a short run would notice."""
    if status and isinstance(status[0], int):
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status[0])
