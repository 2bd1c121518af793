"""The subprocess in which a real tool runs, with the network shut.

It prints one line of JSON when the tool is loaded, and one for each line of data that it is sent.
"""

import json
import os
import sys
from dataclasses import asdict
from importlib import import_module
from typing import Any

# Starting a program is refused too: tools call curl and pip.
REFUSED = (
    *("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"),
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.startfile"),
)


def shut_network() -> None:
    def refuse(event: str, _: tuple[Any, ...]) -> None:
        if event in REFUSED:
            kind = ConnectionRefusedError if event.startswith("socket") else FileNotFoundError
            raise kind(f"mapdiff allows a reference tool no {event}")

    sys.addaudithook(refuse)


def serve(adapter_name: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever the tool prints

    def reply(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    shut_network()
    adapter = import_module(f"mapdiff.references.tools.{adapter_name}")
    try:
        reply(version=adapter.version())
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        reply(error=f"{type(error).__name__}: {error}", missing=missing)
        return
    for line in sys.stdin.buffer:
        try:
            reply(answer=asdict(adapter.evaluate(*json.loads(line))))
        except Exception as error:
            reply(error=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    serve(sys.argv[1])
