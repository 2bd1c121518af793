"""A real tool, running in a subprocess for as long as it is needed."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from mapdiff.references.releases import cache_folder, release_folder
from mapdiff.references.tools import Answer, Json


class NotInstalled(Exception):
    """The tool, or the release asked for, is not here. The message says how to get it."""


class ToolFailed(Exception):
    """The tool raised an exception or ended, and so gave no number."""


def _is_installed(tool: str, release: str) -> bool:
    """Whether this release is the installed one. "8.3" stands for any 8.3.x."""
    try:
        return SpecifierSet(f"=={release}.*").contains(metadata.version(tool), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


class Reference:
    """Use it in a `with` block. Loading a tool can take seconds; each evaluation is then quick."""

    def __init__(self, tool: str, release: str | None = None) -> None:
        """A release that is not the installed one is looked for in mapdiff's cache."""
        self.tool = tool
        self.cached: Path | None = None
        self._module = tool.replace("-", "_")
        if release and not _is_installed(tool, release):
            version = Version(release)
            self.cached = release_folder(tool, f"{version.major}.{version.minor}.{version.micro}")

    @property
    def identity(self) -> tuple[str, Path | None]:
        """Equal for two references that would run the same code."""
        return self.tool, self.cached

    @property
    def reads_files(self) -> bool:
        """Whether its adapter can hand it a user's COCO files untouched."""
        return hasattr(import_module(f"mapdiff.references.tools.{self._module}"), "evaluate_files")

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
            self._log = Path(scratch, "log")
            self._process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "mapdiff.references.worker", self._module],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=stack.enter_context(self._log.open("wb")),
                    cwd=scratch,
                    env=self._environment(scratch),
                )
            )
            stack.callback(self._process.kill)
            self.version = str(self._receive()["version"])
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(BrokenPipeError):
            self._stack.close()

    def _environment(self, scratch: str) -> dict[str, str]:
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
        """Score a COCO data set and its results."""
        return self._call("evaluate", dataset, results)

    def evaluate_files(self, labels: Path, detections: Path, info: Json) -> Answer:
        """Score two COCO files, which the tool opens itself. `info` has the geometry and sigmas."""
        return self._call(
            "evaluate_files", str(labels.absolute()), str(detections.absolute()), info
        )

    def _call(self, function: str, *arguments: object) -> Answer:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode([function, arguments]) + b"\n")
            self._process.stdin.flush()
        return Answer(**self._receive()["answer"])

    def _receive(self) -> Any:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ToolFailed(f"It ended with status {self._process.wait()}. {last_words}".strip())
        message = msgspec.json.decode(line)
        if message.get("missing") in (self._module, "torch", "cv2"):
            raise NotInstalled(f"To check against it: pip install {self.tool}")
        if "error" in message:
            raise ToolFailed(f"It raised {message['error']}")
        return message
