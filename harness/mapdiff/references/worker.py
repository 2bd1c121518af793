"""The subprocess in which a real tool runs, with the network shut.

It prints one line of JSON when the tool is loaded, and one for each request that it is sent:
a line of JSON with the name of one of the adapter's functions, and its arguments.
"""

import json
import os
import sys
from dataclasses import asdict
from importlib import import_module, metadata
from subprocess import CalledProcessError
from typing import Any

# Starting a program is refused too: tools call curl and pip.
_REFUSED = (
    *("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"),
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.startfile"),
)


class _ProgramRefused(FileNotFoundError, CalledProcessError):
    """Looks like a program that is missing or that failed: tools go on without it for either."""

    def __str__(self) -> str:
        return str(self.args[0])


def _shut_network() -> None:
    def refuse(event: str, _: tuple[Any, ...]) -> None:
        if event in _REFUSED:
            kind: Any = ConnectionRefusedError if event.startswith("socket") else _ProgramRefused
            raise kind(f"mapdiff allows a reference tool no {event}")

    sys.addaudithook(refuse)


def _forget_stand_ins() -> None:
    """A start-up file may have put mapdiff, or a rewrite, in the place of pycocotools."""
    for name in list(sys.modules):
        if name.partition(".")[0] == "pycocotools":
            del sys.modules[name]


def _serve(tool: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever the tool prints

    def reply(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    _shut_network()
    _forget_stand_ins()
    adapter = import_module(f"mapdiff.references.tools.{tool}")
    try:
        if hasattr(adapter, "set_up"):
            adapter.set_up()
        version = getattr(import_module(tool), "__version__", None)
        reply(version=version or metadata.version(tool))
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        reply(error=f"{type(error).__name__}: {error}", missing=missing)
        return
    for line in sys.stdin.buffer:
        try:
            function, arguments = json.loads(line)
            reply(answer=asdict(getattr(adapter, function)(*arguments)))
        except Exception as error:
            reply(error=f"{type(error).__name__}: {error}", missing=None)


if __name__ == "__main__":
    _serve(sys.argv[1])
