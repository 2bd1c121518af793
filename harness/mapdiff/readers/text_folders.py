"""Folders of one text file an image: where the splits, the labels and the images are."""

from pathlib import Path

from mapdiff.core.messages import InputError
from mapdiff.readers import text_boxes, yolo
from mapdiff.readers.class_names import NAME_LISTS
from mapdiff.readers.files import IMAGE_SUFFIXES, files_in, folder_named, folders_in
from mapdiff.readers.image_sizes import measure, stated_sizes, with_sizes
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Sheet
from mapdiff.readers.splits import choose_split
from mapdiff.readers.text_rows import TextRows


def label_files(folder: Path) -> list[Path]:
    paths = files_in(folder, ".txt")
    return [p for p in paths if not p.name.lower().startswith(("readme", *NAME_LISTS))]


def label_folders(root: Path) -> dict[str, Path]:
    """By split: `labels`, `labels/val` or `val/labels` under the root, or the root itself."""
    labels = folder_named(root, "labels")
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


def read_data_set(root: Path, options: Options, found: Sheet | None) -> Sheet:
    folders = label_folders(root)
    if len(folders) == 1 and options.split is None:
        return read_labels(next(iter(folders.values())), options)
    stems = {name: [path.stem for path in label_files(folder)] for name, folder in folders.items()}
    split = choose_split(stems, root, options, found)
    if split is None:
        raise InputError(
            "split", f"{root} has the splits {', '.join(folders)}: pick one with --split."
        )
    sheet = read_labels(folders[split], options)
    if options.split is None:
        sheet.note("split", f"Took the split {split} of {root}.")
    return sheet


def read_labels(folder: Path, options: Options) -> Sheet:
    text = TextRows(label_files(folder))
    if yolo.are_labels(text.rows):
        return with_images(yolo.read_labels(text, folder, options), folder, options)
    return with_images(text_boxes.read_boxes(text, folder, detections=False), folder, options)


def read_detections(root: Path) -> Sheet:
    folder, *others = label_folders(root).values()
    if others:
        raise InputError("format", f"{root} has several folders of text files. Give one: {folder}.")
    return text_boxes.read_boxes(TextRows(label_files(folder)), folder, detections=True)


def with_images(sheet: Sheet, folder: Path, options: Options) -> Sheet:
    """The images are in the labels' folder, or where `images` replaces `labels` in its path."""
    stated = stated_sizes(options)
    if isinstance(stated, list):
        return sheet
    parts = folder.absolute().parts
    places = [folder]
    for index in (index for index, part in enumerate(parts) if part.lower() == "labels"):
        if images := folder_named(Path(*parts[:index]), "images"):
            places.insert(0, images.joinpath(*parts[index + 1 :]))
    for place in filter(Path.is_dir, places):
        if paths := files_in(place, *IMAGE_SUFFIXES):
            listed = [stated._replace(name=p.name) for p in paths] if stated else measure(paths)
            return with_sizes(sheet, listed, str(place))
    return sheet
