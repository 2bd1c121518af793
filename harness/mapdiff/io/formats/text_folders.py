"""Folders of one text file an image: where the splits, the labels and the images are."""

from dataclasses import replace
from pathlib import Path

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.formats import dota, text_boxes, yolo, yolo_poses
from mapdiff.io.formats.source import Source
from mapdiff.io.geometries import stated_geometry
from mapdiff.io.metadata.class_names import NAME_LISTS, Names, names_near, stated_names
from mapdiff.io.metadata.image_sizes import stated_sizes, with_sizes
from mapdiff.io.metadata.splits import split_for
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_in, folder_named, folders_in
from mapdiff.io.parsing.image_files import measure
from mapdiff.io.parsing.text_rows import TextRows


def claims(source: Source) -> bool:
    return bool(label_folders(source.path))


def read(source: Source) -> Annotations:
    if source.is_detections:
        return read_detections(source.path, source.options)
    return read_data_set(source.path, source.options, source.detections)


def label_files(folder: Path) -> list[Path]:
    paths = files_in(folder, ".txt")
    return [p for p in paths if not p.name.lower().startswith(("readme", *NAME_LISTS))]


def label_folders(root: Path) -> dict[str, Path]:
    """By split: `labels`, `labels/val` or `val/labels` under the root, or the root itself."""
    labels = folder_named(root, "labels") or folder_named(root, "labeltxt")
    inner = {split.name: folder_named(split, "labels") for split in folders_in(root)}
    for folders in (
        {root.resolve().name: labels},
        {split.name: split for split in folders_in(labels)} if labels else {},
        inner,
        {root.resolve().name: root},
        {split.name: split for split in folders_in(root)},
    ):
        if found := {name: path for name, path in folders.items() if path and label_files(path)}:
            return found
    return {}


def counterpart(folder: Path, own: str, other: str) -> Path:
    """The folder that has `other` for the last `own` in its path, or else the folder itself."""
    parts = folder.absolute().parts
    for index in reversed([index for index, part in enumerate(parts) if part.lower() == own]):
        parent = Path(*parts[:index])
        found = folder_named(parent, other) if parent.is_dir() else None
        if found and (place := found.joinpath(*parts[index + 1 :])).is_dir():
            return place
    return folder


def label_folder(images: Path) -> Path:
    return counterpart(
        images, "jpegimages" if images.name.lower() == "jpegimages" else "images", "labels"
    )


def label_path(image: Path) -> Path:
    return label_folder(image.parent) / f"{image.stem}.txt"


def read_data_set(
    root: Path, options: Options, found: Annotations | None, names: Names | None = None
) -> Annotations:
    folders = label_folders(root)
    paths = {name: label_files(folder) for name, folder in folders.items()}
    split, notes = split_for(
        {n: [path.stem for path in paths[n]] for n in paths}, root, options, found
    )
    folder = folders[split]
    places = (
        counterpart(folder, "labels", "images"),
        counterpart(folder, "labels", "jpegimages"),
        counterpart(folder, "labeltxt", "images"),
        folder,
    )
    images = next(filter(None, (files_in(place, *IMAGE_SUFFIXES) for place in places)), [])
    annotations = read_labels(paths[split], images, folder, options, names)
    named_split = split if len(folders) > 1 or options.split else None
    return replace(annotations, split=named_split, findings=(*annotations.findings, *notes))


def read_listed(
    images: list[Path], source: Path, options: Options, names: Names | None
) -> Annotations:
    folders = {folder: label_folder(folder) for folder in {image.parent for image in images}}
    files = {
        folder: {path.stem: path for path in label_files(labels)} if labels.is_dir() else {}
        for folder, labels in folders.items()
    }
    labels = [files[i.parent][i.stem] for i in dict.fromkeys(images) if i.stem in files[i.parent]]
    if not labels:
        raise InputError(
            "not-found", f"{source} lists images, but no labels: {label_path(images[0])}."
        )
    return read_labels(labels, images, source, options, names)


def read_labels(
    paths: list[Path], images: list[Path], source: Path, options: Options, names: Names | None
) -> Annotations:
    text, stated = TextRows(paths), stated_names(options)
    if dota.are_labels(text.rows):
        annotations = dota.read_labels(text, source)
    elif yolo.are_labels(text.rows):
        names = (
            names
            or names_near(paths[0].parent, stated)
            or (stated and ("--class-names", stated))
            or None
        )
        annotations = yolo_poses.read_labels(text, source, names, stated_geometry(options))
    else:
        annotations = text_boxes.read_boxes(text, source, detections=False)
    sizes = stated_sizes(options)
    if not images or (isinstance(sizes, list) and source.is_dir()):
        return annotations
    listed = (
        [Image(name=path.name) for path in images]
        if sizes or not images[0].exists()
        else measure(images)
    )
    return with_sizes(annotations, listed, f"the images of {source}")


def read_detections(root: Path, options: Options) -> Annotations:
    folder, *others = label_folders(root).values()
    if others:
        raise InputError("format", f"{root} has several folders of text files. Give one: {folder}.")
    text = TextRows(label_files(folder))
    if yolo_poses.are_predictions(text.rows, geometry := stated_geometry(options)):
        return yolo_poses.read_predictions(text, folder, geometry)
    if yolo.are_polygon_predictions(text.rows):
        return yolo.read_predictions(text, folder)
    return text_boxes.read_boxes(text, folder, detections=True)
