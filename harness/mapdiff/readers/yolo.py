"""YOLO labels: one text file an image, with rows of a class index and a box or a polygon.

All coordinates are fractions of the image size, and a box is its centre, width and height.
"""

from pathlib import Path

import numpy as np

from mapdiff.core.arrays import Floats, Ints, offsets, ranges
from mapdiff.core.messages import InputError, counted
from mapdiff.readers.class_names import MOST_CLASSES, NAME_LISTS, names_near, stated_names
from mapdiff.readers.files import IMAGE_SUFFIXES, files_in, folder_named, folders_in
from mapdiff.readers.image_sizes import measure, stated_sizes, with_sizes
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Category, Codes, Image, Sheet, boxes_from
from mapdiff.readers.splits import choose_split
from mapdiff.readers.text_rows import TextRows

ROW = "a class index, then centre x, centre y, width and height (or a polygon's points)"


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
    width = np.array([len(row) for row in text.rows], int)
    if len(width) and (width == 6).all():
        message = f"{text.place(0)}: rows of six numbers are predictions. Give the labels first."
        raise InputError("swapped", message)
    for row in np.flatnonzero((width < 5) | (width % 2 == 0))[:1]:
        raise text.refuse(row, ROW)
    numbers, start = text.numbers(text.rows, ROW), offsets(width)[:-1]
    index = numbers[start]
    for row in np.flatnonzero(~((index >= 0) & (index < MOST_CLASSES) & (index == index.round())))[
        :1
    ]:
        raise text.refuse(row, ROW)

    polygon = np.flatnonzero(width > 5)
    boxes = numbers[start[:, None] + np.arange(1, 5)]
    boxes[polygon] = around_polygons(numbers, start[polygon] + 1, width[polygon] // 2)
    for row in np.flatnonzero(np.isfinite(boxes).all(axis=1) & (boxes > 2).any(axis=1))[:1]:
        raise text.refuse(row, "fractions of the image size, as YOLO labels have")
    outline = np.zeros(len(width), int)
    outline[polygon] = 1 + Codes[bytes]().of(
        numbers[start[row] : start[row] + width[row]].tobytes() for row in polygon
    )

    sheet = Sheet(
        str(folder),
        [Image(name=path.stem) for path in text.paths],
        [],
        text.file_of_rows(),
        index.astype(int),
        boxes_from(boxes, "cxcywh"),
        text.place,
        columns={"outline": outline},
        relative=True,
        lists_images=False,
    )
    name_classes(sheet, folder, options)
    note_rejected_files(sheet, boxes, width)
    return with_images(sheet, folder, options)


def around_polygons(numbers: Floats, start: Ints, points: Ints) -> Floats:
    corners = numbers[ranges(start, 2 * points)].reshape(-1, 2)
    first = offsets(points)[:-1]
    low, high = np.minimum.reduceat(corners, first), np.maximum.reduceat(corners, first)
    with np.errstate(invalid="ignore"):
        return np.hstack([(low + high) / 2, high - low])


def name_classes(sheet: Sheet, folder: Path, options: Options) -> None:
    stated = stated_names(options)
    origin, names = names_near(folder, stated) or ("--class-names", stated)
    if names is None:
        sheet.classes, sheet.lists_classes = [Category()] * (sheet.label.max(initial=-1) + 1), False
        return
    for row in np.flatnonzero(sheet.label >= len(names))[:1]:
        known = f"{origin} names only classes 0 to {len(names) - 1}"
        raise InputError(
            "class-names", f"{sheet.place(row)}: class {sheet.label[row]}, but {known}."
        )
    sheet.classes = [Category(name=name) for name in names]


def note_rejected_files(sheet: Sheet, boxes: Floats, width: Ints) -> None:
    outside = ((boxes > 1.01) | (boxes < -0.01)).any(axis=1)
    mixed = (width == 5) & np.isin(sheet.image, sheet.image[width > 5])
    if len(rows := np.flatnonzero(outside | mixed)):
        files = counted(len(set(sheet.image[rows].tolist())), "label file")
        sheet.note(
            "labels-rejected",
            f"Ultralytics skips or misreads {files} with values outside 0 to 1, or with both boxes"
            f" and polygons (first: {sheet.place(rows[0])}). They are scored here as written.",
        )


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
