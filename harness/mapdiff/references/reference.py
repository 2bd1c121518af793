"""A real tool, running in a subprocess for as long as it is needed."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from mapdiff.references.releases import cache_folder, release_folder
from mapdiff.references.tools import Answer, Json


class NotInstalled(Exception):
    pass


class ToolFailed(Exception):
    pass


def is_installed(tool: str, release: str) -> bool:
    try:
        return f"{metadata.version(tool)}.".startswith(f"{release}.")
    except metadata.PackageNotFoundError:
        return False


class Reference:
    """Use it in a `with` block. Loading a tool can take seconds; each evaluation is then quick."""

    def __init__(self, tool: str, release: str | None = None) -> None:
        """With a release, that one: from the cache, or else if it is the one installed."""
        self.tool = tool
        self.cached = None
        if release and not is_installed(tool, release):
            self.cached = release_folder(tool, ".".join([*release.split("."), "0", "0"][:3]))

    @property
    def is_missing(self) -> bool:
        return self.cached is not None and not self.cached.is_dir()

    def __enter__(self) -> "Reference":
        if self.cached and self.is_missing:
            release = self.cached.name.rpartition("-")[2]
            how = "mapdiff install {}@{}" if self.tool == "ultralytics" else "pip install {}=={}"
            raise NotInstalled(f"To check against it: {how.format(self.tool, release)}")
        with ExitStack() as stack:
            scratch = stack.enter_context(TemporaryDirectory(prefix="mapdiff-"))
            self.log = Path(scratch, "log")
            self.process = stack.enter_context(
                subprocess.Popen(
                    [
                        sys.executable,
                        "-m",
                        "mapdiff.references.worker",
                        self.tool.replace("-", "_"),
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=stack.enter_context(self.log.open("wb")),
                    cwd=scratch,
                    env=self.environment(scratch),
                )
            )
            stack.callback(self.process.kill)
            self.version = str(self.receive()["version"])
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(BrokenPipeError):
            self.stack.close()

    def environment(self, scratch: str) -> dict[str, str]:
        """The worker finds the packages that this process finds, and keeps no settings."""
        paths = [os.path.abspath(path) for path in [self.cached, *sys.path[1:]] if path]
        paths.append(str(Path(__file__).parents[2]))
        offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": scratch}
        own = {
            "PYTHONPATH": os.pathsep.join(paths),
            "MPLCONFIGDIR": str(cache_folder() / "matplotlib"),
        }
        return {**os.environ, **offline, **own}

    def evaluate(self, dataset: Json, results: list[Json]) -> Answer:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(msgspec.json.encode([dataset, results]) + b"\n")
            self.process.stdin.flush()
        return Answer(**self.receive()["answer"])

    def receive(self) -> Any:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ToolFailed(f"It ended with status {self.process.wait()}. {last_words}".strip())
        message = msgspec.json.decode(line)
        if message.get("missing") in (self.tool.replace("-", "_"), "torch", "cv2"):
            raise NotInstalled(f"To check against it: pip install {self.tool}")
        if "error" in message:
            raise ToolFailed(f"It raised {message['error']}")
        return message
