"""Ultralytics releases installed side by side, each in a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from mapdiff.data.messages import InputError


def cache_folder() -> Path:
    return Path(os.environ.get("MAPDIFF_CACHE") or user_cache_path("mapdiff")).absolute()


def release_folder(tool: str, release: str) -> Path:
    return cache_folder() / f"{tool}-{release}"


def install(name: str) -> Path:
    """Fetch a release such as "ultralytics@8.3.0" with pip, and return its folder in the cache.

    Only the release itself is fetched. It borrows torch and the rest from this environment.
    """
    if not (match := re.fullmatch(r"(ultralytics)(?:@|==)(\d+\.\d+\.\d+)", name.lower())):
        message = (
            f"Give a release such as ultralytics@8.3.0, not {name}. Other tools come from pip."
        )
        raise InputError("usage", message)
    folder = release_folder(*match.groups())
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            target = Path(scratch, "release")
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--only-binary=:all:"]
            command = [*pip, "--target", str(target), "==".join(match.groups())]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                reason = done.stderr.strip().rpartition("\n")[2]
                raise InputError("install", f"pip could not install {name}. {reason}")
            if not folder.is_dir():
                target.rename(folder)
    except OSError as error:
        raise InputError("install", f"{folder} cannot be written: {error.strerror}.") from None
    return folder
