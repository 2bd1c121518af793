"""Files that say where a YOLO data set is: Ultralytics' `data.yaml` and Darknet's `obj.data`."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import text_folders
from mapdiff.io.formats.source import Source
from mapdiff.io.metadata.class_names import names_in, read_yaml
from mapdiff.io.metadata.splits import split_for
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_in, folders_in, read_text


def claims(source: Source) -> bool:
    if source.kind == "folder":
        return not source.is_detections and bool(files_in(source.path, ".data"))
    return _is_yaml(source) or bool(re.search(rb"(?im)^\s*(train|valid)\s*=", source.opening))


def read(source: Source) -> Annotations:
    if source.kind == "folder":
        source = replace(source, path=files_in(source.path, ".data")[0])
    read_set = read_yaml_set if _is_yaml(source) else read_darknet_set
    return read_set(source.path, source.options, source.detections)


def _is_yaml(source: Source) -> bool:
    return bool(re.search(rb'(?im)^[{"\']*(names|train|val)["\']?\s*:', source.opening))


def read_yaml_set(path: Path, options: Options, found: Annotations | None) -> Annotations:
    content, splits = read_yaml(path), {}
    root = content.get("path")
    for split in ("val", "test", "train"):
        entries = content.get(split) or []
        entries = [
            entry
            for entry in (entries if isinstance(entries, list) else [entries])
            if isinstance(entry, str)
        ]
        splits[split] = [image for entry in entries for image in images_at(path, root, entry)]
    return read_splits(path, splits, names_in(path), options, found)


def read_darknet_set(path: Path, options: Options, found: Annotations | None) -> Annotations:
    lines = (line.partition("=") for line in read_text(path).splitlines())
    content = {key.strip().lower(): value.strip() for key, _, value in lines}
    splits = {
        name: images_at(path, None, content[name])
        for name in ("valid", "train")
        if content.get(name)
    }
    names = locate(path.parent, content["names"]) if content.get("names") else None
    return read_splits(path, splits, names_in(names) if names else None, options, found)


def read_splits(
    path: Path,
    splits: dict[str, list[Path]],
    names: list[str] | None,
    options: Options,
    found: Annotations | None,
) -> Annotations:
    """Where the file's own paths lead nowhere, the labels are looked for beside it."""
    named = (path, names) if names else None
    splits = {name: images for name, images in splits.items() if images}
    if not splits and text_folders.label_folders(path.parent):
        return text_folders.read_data_set(path.parent, options, found, named)
    if not splits:
        raise InputError("not-found", f"No split of {path} leads to images or labels.")
    stems = {name: [image.stem for image in images] for name, images in splits.items()}
    split, notes = split_for(stems, path, options, found)
    annotations = text_folders.read_listed(splits[split], path, options, named)
    return replace(annotations, split=split, findings=(*annotations.findings, *notes))


def locate(start: Path, entry: str) -> Path | None:
    """Paths in these files are relative to wherever training was run. Try ever shorter tails."""
    parts = PurePosixPath(entry.replace("\\", "/").replace("\0", "")).parts
    for length in range(min(len(parts), 12), 0, -1):
        for base in (start, *start.absolute().parents[:2]):
            place = base.joinpath(*parts[-length:])
            if exists(place) or (len(place.suffix) > 1 and exists(text_folders.label_path(place))):
                return place
            if base == start and exists(text_folders.label_folder(place)):
                return place
            if length == 1:
                break
    return None


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def images_at(owner: Path, root: object, entry: str) -> list[Path]:
    """The images of a folder or of a list. They need not exist, as long as their labels do."""
    place = locate(
        owner.parent, f"{root}/{entry}" if isinstance(root, str) and entry[:1] != "/" else entry
    )
    if place is None:
        return []
    if place.is_file():
        lines = [
            PurePosixPath(line.strip().replace("\\", "/"))
            for line in read_text(place).splitlines()
            if line.strip()
        ]
        folders: dict[PurePosixPath, Path] = {}
        for line in lines:
            if line.parent not in folders and (image := locate(place.parent, str(line))):
                folders[line.parent] = image.parent
        return [folders[line.parent] / line.name for line in lines if line.parent in folders]
    if place.is_dir() and (
        images := [p for f in (place, *folders_in(place)) for p in files_in(f, *IMAGE_SUFFIXES)]
    ):
        return images
    labels = text_folders.label_folder(place)
    return (
        [place / f"{p.stem}.jpg" for p in text_folders.label_files(labels)]
        if labels.is_dir()
        else []
    )
