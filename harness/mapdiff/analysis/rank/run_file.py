"""A TOML file that lists data sets, and each model's runs on them.

[datasets]
aquarium = "aquarium/test.json"
pothole = { gt = "pothole/data.yaml", split = "test" }

[models]
base = "base/{dataset}.json"
ours = ["seed0/{dataset}.json", "seed1/{dataset}.json"]
theirs = { aquarium = "fish.json", pothole = "roads.json" }
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from mapdiff.analysis.rank.models import Models
from mapdiff.analysis.rank.runs import refuse_repeated_runs
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.data.nearest import nearest_names
from mapdiff.io.options import Options
from mapdiff.io.parsing.toml_files import read_toml
from mapdiff.loading import load

_PLACEHOLDER = "{dataset}"
_FLAGS = {option.name for option in fields(Options) if option.default is False}
_LISTS = ("sigmas", "class_names", "only_classes", "only_images", "image_sizes")
_MAY_BE_FILES = (*_LISTS, "split", "image_labels", "hierarchy")


@dataclass(frozen=True)
class _Entry:
    ground_truth: Path
    options: dict[str, Any]
    runs: dict[str, list[Path]]  # by model


class _RunFile(Mapping[str, Models]):
    """Loads a data set when it is looked up, so that a hundred need not fit in memory."""

    def __init__(self, entries: dict[str, _Entry]) -> None:
        self._entries = entries

    def __getitem__(self, name: str) -> Models:
        runs = self._entries[name].runs
        return {model: [self._load(name, file) for file in files] for model, files in runs.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _load(self, name: str, file: Path) -> Dataset:
        entry = self._entries[name]
        try:
            return load(entry.ground_truth, file, **entry.options)
        except InputError as error:
            message = f"Data set {name}, {file}: {error.message}"
            if error.repair or error.choices:
                message += f" An option for this data set alone goes under [datasets.{name}]."
            raise InputError(error.code, message, error.repair, error.choices) from None


def read_run_file(file: Path, options: Mapping[str, Any]) -> Mapping[str, Models]:
    """The file's data sets by name. Paths in it are relative to its folder.

    Args:
        file: The TOML file.
        options: Keywords of `mapdiff.load` for every data set. A data set's own win.

    Raises:
        InputError: A key is unknown, a value is of the wrong kind, or a path does not exist.
    """
    content = read_toml(file)
    _refuse_unknown(content, ("datasets", "models"), str(file), "table")
    for key in ("datasets", "models"):
        if not isinstance(content.get(key), dict) or not content[key]:
            raise InputError("malformed", f"{file} needs a table [{key}] with at least one entry.")
    datasets, models = content["datasets"], content["models"]

    entries = {}
    for name, given in datasets.items():
        place = f"{file}, data set {name}"
        table = given if isinstance(given, dict) else {"gt": given}
        table = {key.replace("-", "_"): value for key, value in table.items()}
        _refuse_unknown(table, ["gt", *(option.name for option in fields(Options))], place, "key")
        if "gt" not in table:
            raise InputError("malformed", f"{place}: gt, the path of its labels, is missing.")
        ground_truth = _path(table.pop("gt"), name, file.parent, place)
        own = {key: _option(key, value, file.parent, place) for key, value in table.items()}
        runs = {
            model: _runs(model, listed, name, datasets, file) for model, listed in models.items()
        }
        entries[name] = _Entry(ground_truth, {**options, **own}, runs)
    return _RunFile(entries)


def _runs(
    model: str, listed: object, dataset: str, datasets: Collection[str], file: Path
) -> list[Path]:
    """One model's files on one data set."""
    place = f"{file}, model {model}"
    is_by_dataset = isinstance(listed, dict)
    if isinstance(listed, dict):
        _refuse_unknown(listed, datasets, place, "data set")
        if dataset not in listed:
            raise InputError("malformed", f"{place}: it has no run on {dataset}.")
        listed = listed[dataset]
    texts = listed if isinstance(listed, list) and listed else [listed]
    if len(datasets) > 1 and not is_by_dataset and any(_PLACEHOLDER not in str(t) for t in texts):
        message = f"{place}: each path needs {_PLACEHOLDER}, where the data set's name goes."
        raise InputError("malformed", message)
    paths = [_path(text, dataset, file.parent, place) for text in texts]
    refuse_repeated_runs(place, paths)
    return paths


def _path(text: object, dataset: str, folder: Path, place: str) -> Path:
    if not isinstance(text, str) or not text:
        raise InputError("malformed", f"{place}: {text!r} is not a path.")
    path = folder / os.path.expanduser(text.replace(_PLACEHOLDER, dataset))
    if not os.path.exists(path):
        raise InputError("not-found", f"{place}: {path} does not exist.")
    return path


def _option(key: str, value: object, folder: Path, place: str) -> object:
    """The value as `mapdiff.load` takes it."""
    if key in _FLAGS:
        if not isinstance(value, bool):
            raise InputError("malformed", f"{place}: {key} must be true or false.")
        return value
    if isinstance(value, list) and key in _LISTS:
        return value
    if not isinstance(value, str):
        raise InputError("malformed", f"{place}: {key} must be text in quotes.")
    return str(folder / value) if key in _MAY_BE_FILES and os.path.isfile(folder / value) else value


def _refuse_unknown(keys: Iterable[str], known: Collection[str], place: str, kind: str) -> None:
    for key in keys:
        if key not in known:
            message = f"{place}: there is no {kind} called {key!r}. {nearest_names(key, known)}"
            raise InputError("malformed", message)
