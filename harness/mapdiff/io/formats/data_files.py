"""Files that say where a YOLO data set is: Ultralytics' `data.yaml` and Darknet's `obj.data`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.label_folders import SPLIT_NAME, label_files, label_folder
from mapdiff.io.formats.source import Source
from mapdiff.io.metadata.class_names import YAML_SUFFIXES, Names, names_in, read_yaml
from mapdiff.io.metadata.splits import split_for
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_under, names_under, opening_of, read_text

_YAML_KEY = re.compile(rb'(?im)^[{"\']*(names|train|val|validation)["\']?\s*:')
_LISTED_SPLIT = re.compile(rb"(?im)^(val|validation)\s*:[^#\n]*\.txt\b")
_DARKNET_KEY = re.compile(rb"(?im)^\s*(train|valid)\s*=")
_VALIDATION = ("val", "valid", "validation")
_LONGEST_TAIL = 12


@dataclass
class _Split:
    images: list[Path] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # the paths that lead nowhere


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return not source.is_detections and _data_file_in(source) is not None
    return bool(_YAML_KEY.search(source.opening) or _DARKNET_KEY.search(source.opening))


def read(source: Source) -> Annotations:
    if source.kind == "folder":
        source = replace(source, path=_data_file_in(source) or source.path)
    path = source.path
    splits, names = _yaml_set(path) if _YAML_KEY.search(source.opening) else _darknet_set(path)
    return _read_split(source, splits, (path, names) if names else None)


def _data_file_in(root: Source) -> Path | None:
    """The file that says what a data set's folders cannot: which images each split lists."""
    if darknet := root.files(".data"):
        return darknet[0]
    paths = [path for suffix in YAML_SUFFIXES for path in root.files(suffix)]
    paths = [path for path in paths if _LISTED_SPLIT.search(opening_of(path))]
    if len(paths) != 1 or len(root.label_files) != 1:
        return None
    listed = _yaml_set(paths[0])[0].get("val")
    return paths[0] if listed and listed.images and not listed.missing else None


def _yaml_set(path: Path) -> tuple[dict[str, _Split], list[str] | None]:
    content = read_yaml(path)
    content.setdefault("val", content.get("validation"))
    root = content.get("path")
    splits = {}
    for name in ("val", "test", "train", "minival"):
        entries = content.get(name) or []
        entries = entries if isinstance(entries, list) else [entries]
        if paths := [e for e in entries if isinstance(e, str) and e not in ("null", "~", "None")]:
            splits[name] = _split_at(path.parent, root if isinstance(root, str) else "", paths)
    return splits, names_in(path)


def _darknet_set(path: Path) -> tuple[dict[str, _Split], list[str] | None]:
    lines = (line.partition("=") for line in read_text(path).splitlines())
    content = {key.strip().lower(): value.strip() for key, _, value in lines}
    declared = [name for name in ("valid", "train") if content.get(name)]
    splits = {name: _split_at(path.parent, "", [content[name]]) for name in declared}
    names = _locate(path.parent, "", content["names"]) if content.get("names") else None
    return splits, names_in(names) if names else None


def _read_split(source: Source, splits: dict[str, _Split], names: Names | None) -> Annotations:
    from mapdiff.io.formats import text_folders

    asked = source.options.split
    wanted = _VALIDATION if asked is None or str(asked).lower() in _VALIDATION else (str(asked),)
    lost = next((name for name in wanted if name in splits and splits[name].missing), None)
    usable = {name: s.images for name, s in splits.items() if s.images and not s.missing}
    if lost or not usable:
        is_partly_there = lost is not None and bool(splits[lost].images)
        if not is_partly_there:
            beside = _labels_beside(source, wanted, names, any_split=not lost, alone=not usable)
            if beside:
                return beside
        if not lost:
            raise InputError("not-found", f"No split of {source.path} leads to images or labels.")
        message = (
            f"{source.path}: the split {lost} is at {splits[lost].missing[0]}, which is not there."
        )
        raise InputError("not-found", message, choices=[["--split", name] for name in usable])

    if asked is None:  # a split that repeats another's files is no further choice
        first = {tuple(images): name for name, images in reversed(usable.items())}
        usable = {name: images for name, images in usable.items() if name in first.values()}
    listed = {name: names_under(images) for name, images in usable.items()}
    split, _ = split_for(listed, source.path, source.options, source.detections)
    images = list(dict.fromkeys(usable[split]))
    labels = text_folders.read_labels(_label_paths(images, source.path), images, source, names)
    return replace(labels, split=split if len(usable) > 1 or asked else None)


def _labels_beside(
    source: Source, wanted: tuple[str, ...], names: Names | None, *, any_split: bool, alone: bool
) -> Annotations | None:
    """A data set that was moved often keeps paths that lead nowhere, and its labels beside the file.

    Args:
        wanted: The names that the split's folder may have.
        any_split: The file declares no such split, so the usual rules may pick among the folders.
        alone: No path in the file leads anywhere, so a sole folder that is not for training serves.
    """
    from mapdiff.io.formats import text_folders

    beside = replace(source, path=source.path.parent)
    folders = list(beside.label_files)
    is_sole = alone and len(folders) == 1 and "train" not in folders[0].lower()
    if named := [name for name in folders if name.lower() in wanted]:
        beside = replace(beside, options=replace(source.options, split=named[0]))
    elif not folders or not (any_split or is_sole):
        return None
    labels = text_folders.read_data_set(beside, names)
    return labels if source.options.split or len(folders) > 1 else replace(labels, split=None)


def _label_paths(images: list[Path], source: Path) -> list[Path]:
    """The label files that there are for the images."""
    folders = {parent: label_folder(parent) for parent in {image.parent for image in images}}
    files = {
        parent: {p.stem: p for p in label_files(labels) if p.parent == labels}
        for parent, labels in folders.items()
        if labels.is_dir()
    }
    paths = [files.get(image.parent, {}).get(image.stem) for image in images]
    if not any(paths):
        example = folders[images[0].parent] / f"{images[0].stem}.txt"
        raise InputError("not-found", f"{source} lists images, but no labels: {example}.")
    return list(dict.fromkeys(filter(None, paths)))


def _split_at(start: Path, root: str, entries: list[str]) -> _Split:
    """The images of folders or of lists. They need not exist, as long as their labels do."""
    split = _Split()
    for entry in entries:
        place = _locate(start, root, entry)
        if place and place.is_file():
            _add_listed(split, place)
        elif place and (images := _images_under(place)):
            split.images += images
        else:
            split.missing.append(entry)
    return split


def _images_under(folder: Path) -> list[Path]:
    if folder.is_dir() and (images := files_under(folder, *IMAGE_SUFFIXES)):
        return images
    labels = label_folder(folder)
    paths = label_files(labels) if labels.is_dir() else []
    return [folder / path.relative_to(labels).with_suffix(".jpg") for path in paths]


def _add_listed(split: _Split, listing: Path) -> None:
    folders: dict[PurePosixPath, Path] = {}
    waiting = []
    for line in filter(None, map(str.strip, read_text(listing).splitlines())):
        waiting.append(written := PurePosixPath(line.replace("\\", "/")))
        if written.parent not in folders and (image := _locate(listing.parent, "", line)):
            folders[written.parent] = image.parent
    split.images += [folders[p.parent] / p.name for p in waiting if p.parent in folders]
    split.missing += [str(path) for path in waiting if path.parent not in folders]


def _locate(start: Path, root: str, entry: str) -> Path | None:
    """Where a path in a data file leads, or would lead if the images were there with their labels."""
    for place in _candidates(start, _posix(root), _posix(entry)):
        try:
            if place.exists() or label_folder(place).is_dir():
                return place
            if place.suffix and (label_folder(place.parent) / f"{place.stem}.txt").exists():
                return place
        except (OSError, InputError):
            continue
    return None


def _candidates(start: Path, root: PurePosixPath, entry: PurePosixPath) -> Iterator[Path]:
    """First where Ultralytics looks. Then, for a data set that was moved, ever shorter tails."""
    above = start.absolute().parents[:2]
    if root.parts:
        homes = (Path(), start, start.absolute().parent)
        roots = [Path(root), start / root, *(home / "datasets" / root for home in homes)]
    else:
        roots = [start]
    for base in roots:
        yield base / entry
        if entry.parts[:1] == ("..",):  # Roboflow writes ../valid/images for valid/images
            yield base.joinpath(*entry.parts[1:])
    parts = [part for part in (root / entry).parts if part not in ("/", "..")]
    # A tail keeps the name of its split, so that it cannot lead to another's folder.
    named = [len(parts) - index for index, part in enumerate(parts) if SPLIT_NAME.match(part)]
    shortest = named[-1] if named and named[-1] <= 3 else 1
    for length in range(min(len(parts), _LONGEST_TAIL), shortest - 1, -1):
        for base in (start, *above) if length > 1 else (start,):
            yield base.joinpath(*parts[-length:])


def _posix(text: str) -> PurePosixPath:
    return PurePosixPath(text.replace("\\", "/").replace("\0", ""))
