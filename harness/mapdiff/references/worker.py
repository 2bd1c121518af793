"""The subprocess in which a real tool runs, with the network shut.

It prints one line of JSON when the tool is loaded, and one for each line of data that it is sent.
"""

import json
import os
import sys
from dataclasses import asdict
from importlib import import_module, metadata
from subprocess import CalledProcessError
from typing import Any

# Starting a program is refused too: tools call curl and pip.
REFUSED = (
    *("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"),
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.startfile"),
)


class ProgramRefused(FileNotFoundError, CalledProcessError):
    """Looks like a program that is missing or that failed: tools go on without it for either."""

    def __str__(self) -> str:
        return str(self.args[0])


def shut_network() -> None:
    def refuse(event: str, _: tuple[Any, ...]) -> None:
        if event in REFUSED:
            kind: Any = ConnectionRefusedError if event.startswith("socket") else ProgramRefused
            raise kind(f"mapdiff allows a reference tool no {event}")

    sys.addaudithook(refuse)


def serve(tool: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever the tool prints

    def reply(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    shut_network()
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
            reply(answer=asdict(adapter.evaluate(*json.loads(line))))
        except Exception as error:
            reply(error=f"{type(error).__name__}: {error}", missing=None)


if __name__ == "__main__":
    serve(sys.argv[1])
