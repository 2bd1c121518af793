"""Where a data set of one text file an image keeps its splits, its labels and its images."""

import os
import re
from pathlib import Path

from mapdiff.io.metadata.class_names import is_name_list
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_in, files_under, folder_named, folders_in

ALL_FOLDERS = "all"  # the split of all the folders under `labels`, where none is named like a split
SPLIT_NAME = re.compile(r"(?<![a-z])(train|(mini)?val|test)", re.IGNORECASE)

# The names of folders of labels, and of the folders of images that go with them.
_IMAGE_FOLDERS = {
    "labels": ("images", "jpegimages"),
    "labeltxt": ("images",),  # DOTA
    "label_2": ("image_2",),  # KITTI
    "annotations": ("images",),  # VisDrone
}


def label_files(folder: Path) -> list[Path]:
    """The text files that belong to images: at any depth in `labels/val`, or else in the folder."""
    paths = files_under(folder, ".txt") if _is_one_tree(folder) else files_in(folder, ".txt")
    return [p for p in paths if not (p.name.lower().startswith("readme") or is_name_list(p))]


def label_folders(root: Path) -> dict[str, list[Path]]:
    """The label files by split, from `labels`, `labels/val`, `val/labels` or the root itself."""
    own_name = root.resolve().name
    labels = _labels_in(root)
    if labels and (splits := _splits_of(labels, own_name)):
        return splits
    inner = {folder.name: _labels_in(folder) for folder in folders_in(root)}
    splits = {name: label_files(folder) for name, folder in inner.items() if folder}
    return {name: paths for name, paths in splits.items() if paths} or _splits_of(root, own_name)


def images_of(labels: list[Path]) -> list[Path]:
    """The pictures that go with label files: in the matching folder of images, or else beside them."""
    folder = Path(os.path.commonpath(list({os.path.dirname(path) or "." for path in labels})))
    # Folders of background images have no labels, so look from the top of the split.
    folder = next((p for p in (folder, *folder.parents) if _is_one_tree(p)), folder)
    list_files = files_under if _is_one_tree(folder) else files_in
    for labels_name, images_names in _IMAGE_FOLDERS.items():
        for images_name in images_names:
            place = _counterpart(folder, labels_name, images_name)
            if place and (images := list_files(place, *IMAGE_SUFFIXES)):
                return images
    return list_files(folder, *IMAGE_SUFFIXES)


def label_folder(images: Path) -> Path:
    """The folder of labels for a folder of images, as Ultralytics and Darknet find it."""
    name = "jpegimages" if images.name.lower() == "jpegimages" else "images"
    return _counterpart(images, name, "labels") or images


def _labels_in(root: Path) -> Path | None:
    folders = {folder.name.lower(): folder for folder in reversed(folders_in(root))}
    return next((folders[name] for name in _IMAGE_FOLDERS if name in folders), None)


def _is_one_tree(folder: Path) -> bool:
    """Whether all that is under a folder is one split, as in `labels/val` and `val/labels`."""
    parts = [part.lower() for part in folder.absolute().parts[-2:]]
    if parts[-1] == "labels":
        return not any(SPLIT_NAME.search(inner.name) for inner in folders_in(folder))
    return parts[0] == "labels" and SPLIT_NAME.search(parts[-1]) is not None


def _splits_of(folder: Path, own_name: str) -> dict[str, list[Path]]:
    paths = label_files(folder)
    is_labels = folder.absolute().name.lower() == "labels"
    if paths and (not is_labels or any(path.parent == folder for path in paths)):
        return {own_name: paths}
    splits = {inner.name: files for inner in folders_in(folder) if (files := label_files(inner))}
    if paths and len(splits) > 1:
        return splits | {ALL_FOLDERS: paths}
    return {own_name: paths} if paths else splits


def _counterpart(folder: Path, old: str, new: str) -> Path | None:
    """The folder that has `new` in place of the last `old` in its path, in any letter case."""
    parts = folder.absolute().parts
    for index in reversed([index for index, part in enumerate(parts) if part.lower() == old]):
        parent = Path(*parts[:index])
        sibling = folder_named(parent, new) if parent.is_dir() else None
        if sibling and (place := sibling.joinpath(*parts[index + 1 :])).is_dir():
            return place
    return None
