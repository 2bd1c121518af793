"""Which files are which model's runs, from words such as `base.json` and `ours=a.json,b.json`."""

import os
from collections.abc import Sequence
from pathlib import Path

from mapdiff.data.messages import InputError


def named_runs(words: Sequence[str]) -> dict[str, list[str]]:
    """Each model's name and files, in the order given.

    A word is a path, or `NAME=` and paths with commas between them. One that exists is a path,
    whatever it holds, so `epoch=3.json` needs no care.

    Raises:
        InputError: A name is given twice, a model has no file, or a run is listed twice.
    """
    paths = [word for word in words if not _has_name(word)]
    stems = iter(model_names(paths))
    runs: dict[str, list[str]] = {}
    for word in words:
        name, files = _name_and_files(word) if _has_name(word) else (next(stems), [word])
        if name in runs:
            message = (
                f"Two models are called {name}. List one model's runs as {name}=a.json,b.json."
            )
            raise InputError("usage", message)
        refuse_repeated_runs(name, files)
        runs[name] = files
    return runs


def refuse_repeated_runs(name: str, files: Sequence[str | Path]) -> None:
    """A file that counted as two runs would make the model look steadier than it is."""
    if len({os.path.realpath(file) for file in files}) < len(files):
        raise InputError("usage", f"{name} has the same file twice among its runs.")


def model_names(paths: Sequence[str]) -> list[str]:
    """The files' stems, with as many folders before them as it takes to tell them apart."""
    parts = [(*path.parent.parts, _stem(path)) for path in (Path(p).absolute() for p in paths)]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        names = ["/".join(part[-depth:]) for part in parts]
        if len(set(names)) == len(paths):
            return names
    return [f"{part[-1]} ({place})" for place, part in enumerate(parts, 1)]


def _stem(path: Path) -> str:
    """A folder keeps its whole name, as in `conf0.25`."""
    return path.name if os.path.isdir(path) else path.stem


def _has_name(word: str) -> bool:
    return "=" in word and not os.path.exists(word)


def _name_and_files(word: str) -> tuple[str, list[str]]:
    """The name may hold `=` too, as in `lr=0.1=a.json`: it ends where files that exist begin."""
    splits = [(word[:at].strip(), word[at + 1 :]) for at, sign in enumerate(word) if sign == "="]
    readings = [(name, _files(listed)) for name, listed in splits]
    existing = [(name, files) for name, files in readings if all(map(os.path.exists, files))]
    name, files = (existing or readings)[0]
    if not name or not all(files):
        raise InputError("usage", f"{word} is no file, and not of the form NAME=a.json,b.json.")
    return name, files


def _files(listed: str) -> list[str]:
    """Shells leave a `~` after `=` or a comma as it is."""
    files = [listed] if os.path.exists(listed) else listed.split(",")
    return [os.path.expanduser(file.strip()) for file in files]
