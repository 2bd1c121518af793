"""The names behind class indices: from `--class-names`, a `data.yaml`, or a file of one name a line."""

import re
from collections.abc import Iterable, Mapping, Set
from os import PathLike
from pathlib import Path
from typing import Any

from mapdiff.data.messages import InputError, examples
from mapdiff.io.options import Options
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import files_in, opening_of, read_text

YAML_SUFFIXES = (".yaml", ".yml")
NAME_LISTS = ("classes.txt", ".names", ".labels")
_MAYBE_NAME_LISTS = ("labels.txt", "labelmap.txt", "label_list.txt", "names.txt", "class_names.txt")
FOLDERS_SEARCHED = 4  # the labels' own, as in dataset/labels/val, and those above it
Names = tuple[object, list[str]]  # where they are from, and the names


def stated_names(options: Options) -> list[str] | None:
    names = options.class_names
    if names is None:
        return None
    if isinstance(names, str | PathLike):
        if found := names_in(Path(names)):
            return found
        raise InputError("class-names", f"{names} holds no class names.")
    listed = _by_index(names) if isinstance(names, Mapping) else names
    if not isinstance(listed, Iterable) or isinstance(listed, Set):
        wanted = "a list of names, a dict from index to name, or a file"
        raise InputError("usage", f"class_names takes {wanted}, not {names!r:.60}.")
    return [str(name) for name in listed]


def _by_index(names: Mapping[Any, Any]) -> list[Any] | None:
    """The names in order, with its index for any that is left out. None if a key is no index."""
    if not all(str(key).isdecimal() and len(str(key)) < 7 for key in names):
        return None
    by_index = {int(key): name for key, name in names.items()}
    return [by_index.get(i, str(i)) for i in range(max(by_index, default=-1) + 1)]


def read_yaml(path: Path) -> dict[str, Any]:
    """Every value stays text, so that a class called `no` or `07` keeps its name."""
    import yaml

    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError("malformed", f"{place}: this is not valid YAML.") from None
    except RecursionError:
        raise InputError("limit", f"{path} nests deeper than any data set file does.") from None
    return (
        {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    )


def names_in(path: Path) -> list[str] | None:
    """The names in a `data.yaml`, a JSON file or a file of one a line, if it has any."""
    if path.suffix.lower() == ".json":
        names: Any = json_files.decode(path, object)
        if isinstance(names, dict):  # a Transformers config, or the mapping by itself
            names = names.get("id2label", names.get("names", names))
    elif path.suffix.lower() in YAML_SUFFIXES:
        names = read_yaml(path).get("names")
    else:
        return [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if isinstance(names, dict) and (listed := _by_index(names)) is not None:
        names = listed
    if not names:
        return None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(
            "class-names", f"{path}: the names must be a list, or map indices to names."
        )
    return names


def is_name_list(path: Path) -> bool:
    """Whether a file lists class names. One called labels.txt may hold an image's boxes instead."""
    name = path.name.lower()
    if name in _MAYBE_NAME_LISTS:
        return not re.search(rb"([\s,][\d.]+){4}", opening_of(path))
    return name.endswith(NAME_LISTS)


def names_for(folder: Path, options: Options) -> Names | None:
    """The names of the classes of labels in a folder: those near them, or else the stated ones."""
    stated = stated_names(options)
    return _names_near(folder, stated) or (("--class-names", stated) if stated else None)


def _names_near(folder: Path, stated: list[str] | None) -> Names | None:
    """The nearest file of class names, in the folder or above it.

    Stated names are the model's, in its order. They only tell which files are about these classes.
    """
    for parent in [folder.resolve(), *folder.resolve().parents][:FOLDERS_SEARCHED]:
        try:
            paths = files_in(parent, *YAML_SUFFIXES, *NAME_LISTS, *_MAYBE_NAME_LISTS)
        except InputError:
            return None
        paths = [p for p in paths if p.suffix.lower() in YAML_SUFFIXES or is_name_list(p)]
        paths = [path for path in paths if path.stem.lower() == "data"] or paths
        found = {path: names for path in paths if (names := _names_if_meant(path))}
        if stated:
            found = {path: names for path, names in found.items() if set(stated) & set(names)}
            found = {path: names for path, names in found.items() if names == stated} or found
        if len({tuple(names) for names in found.values()}) > 1:
            message = (
                f"{examples(found)} name the classes differently. Pick one with --class-names."
            )
            raise InputError("class-names", message)
        if found:
            return next(iter(found.items()))
    return None


def _names_if_meant(path: Path) -> list[str] | None:
    """A fault in some other program's YAML file is none of our business."""
    try:
        return names_in(path)
    except InputError:
        if path.stem.lower() in ("data", "dataset") or path.suffix.lower() not in YAML_SUFFIXES:
            raise
        return None
