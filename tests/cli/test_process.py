"""The program among its surroundings: consoles, pipes and signals."""

import io
import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

import mapdiff
from mapdiff.cli import main

PROGRAM = [sys.executable, "-m", "mapdiff"]

# Sends Ctrl-C when a module is first asked for, and reports it as some extension modules do.
INTERRUPTED_IMPORT = """
import signal, sys
class Interrupter:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {error}
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
sys.argv = ["mapdiff", "demo"]
from mapdiff.cli import program
program()
"""


@pytest.mark.parametrize(
    ("module", "error"), [("click", "KeyboardInterrupt"), ("numpy", "ImportError")]
)
def test_ctrl_c_during_start_up_ends_quietly(module, error):
    code = INTERRUPTED_IMPORT.format(module=module, error=error)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_closed_standard_output_gives_no_traceback():
    command = [*PROGRAM, "protocols", "coco"]
    closed = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (closed.returncode, closed.stderr) == (0, b"")

    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert unread.stderr == b""


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_result_prints_on_a_console_without_unicode(monkeypatch, encoding):
    comparison = mapdiff.compare(mapdiff.load(*mapdiff.demo_files()), ["voc07", "voc12"])
    console = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", console)
    print(comparison, flush=True)
    printed = console.buffer.getvalue().decode(encoding)
    assert "dAP50" in printed
    assert "?" not in printed


def test_an_errors_choices_are_listed_in_text_and_in_json(monkeypatch):
    def ambiguous(*sources, **options):
        raise mapdiff.InputError("split", "Which?", choices=[["--split", "a b"], ["--as-is"]])

    monkeypatch.setattr(mapdiff, "load", ambiguous, raising=False)
    result = CliRunner().invoke(main, ["compare", "gt", "dt", "--json"])
    assert json.loads(result.stdout)["error"]["choices"] == [["--split", "a b"], ["--as-is"]]
    assert result.stderr == "Error: Which?\nAdd one of:\n  --split 'a b'\n  --as-is\n"


def test_a_mistyped_command_gets_the_nearest(run):
    assert "Nearest: compare" in run("compaer", code=2)


def test_one_commands_help_imports_neither_numpy_nor_another_command():
    code = (
        "import sys; from mapdiff.cli import main;"
        "main(['compare', '--help'], standalone_mode=False); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    modules = set(done.stdout.splitlines()[-1].split())
    assert "mapdiff.cli.compare" in modules
    assert modules.isdisjoint({"numpy", "mapdiff.cli.check", "mapdiff.cli.rank"})


def test_progress_goes_to_a_terminals_standard_error():
    code = (
        "from mapdiff import progress; progress.shown.set(True);"
        "print(list(progress.track([1, 2], 'Counting', delay=0)))"
    )
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    done = subprocess.run(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=terminal, env=environment
    )
    os.close(terminal)
    assert done.stdout == b"[1, 2]\n"
    assert b"Counting" in os.read(screen, 1 << 16)
