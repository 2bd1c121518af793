"""Folders of one text file an image. Their rows say whose they are: YOLO's, KITTI's, DOTA's and so on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.formats import dota_labels, kitti, text_boxes, visdrone, yolo, yolo_poses
from mapdiff.io.formats.label_folders import ALL_FOLDERS, SPLIT_NAME, images_of
from mapdiff.io.formats.source import Source
from mapdiff.io.formats.unrecognised import unknown_rows
from mapdiff.io.metadata.class_names import Names, names_for
from mapdiff.io.metadata.image_sizes import stated_sizes, with_sizes
from mapdiff.io.metadata.splits import choose_split, split_for
from mapdiff.io.parsing.files import files_in, folder_named, names_under, read_text, stem_of
from mapdiff.io.parsing.image_files import measure_readable
from mapdiff.io.parsing.text_rows import TextRows


def claims(source: Source) -> bool:
    return bool(source.label_files)


def read(source: Source) -> Annotations:
    return _read_detections(source) if source.is_detections else read_data_set(source)


def read_data_set(source: Source, names: Names | None = None) -> Annotations:
    """The labels of one split under a folder."""
    splits = source.label_files
    stems = {name: names_under(paths) for name, paths in splits.items()}
    stems = {name: [file[: -len(".txt")] for file in files] for name, files in stems.items()}
    if len(splits) == 1 and (listed := _read_listed_split(source, names)):
        return listed
    if ALL_FOLDERS in splits and source.detections is None and source.options.split is None:
        split = ALL_FOLDERS
    else:
        split, _ = split_for(stems, source.path, source.options, source.detections)
    labels = read_labels(splits[split], images_of(splits[split]), source, names)
    return replace(labels, split=split if len(splits) > 1 or source.options.split else None)


def read_labels(
    paths: list[Path], images: list[Path], source: Source, names: Names | None
) -> Annotations:
    """Label files, with the images that they are for. The pictures need not exist."""
    labels = _read_label_rows(paths, source, names)
    sizes = stated_sizes(source.options)
    if not images or (isinstance(sizes, list) and source.kind == "folder"):
        return labels
    if not images[0].exists():
        listed = [Image(name=name) for name in names_under(images)]
    elif sizes:
        named = zip(names_under(images), images, strict=True)
        listed = [Image(name=name, file=str(path)) for name, path in named]
    else:
        listed, corrupt = measure_readable(images)
        if corrupt:
            what = f"{counted(len(corrupt), 'image')} that cannot be read ({examples(corrupt)})"
            message = f"Left out, as Ultralytics does: {what}."
            labels = labels.with_finding("corrupt-images", message, len(corrupt))
    return with_sizes(labels, listed, f"the images of {source.path}")


def _read_listed_split(source: Source, names: Names | None) -> Annotations | None:
    """KITTI keeps all labels in `training/label_2`, and lists the splits in `ImageSets`."""
    (paths,) = source.label_files.values()
    folder = paths[0].absolute().parent
    if folder.name.lower() != "label_2":
        return None
    lists = next(filter(None, (folder_named(p, "imagesets") for p in folder.parents[:2])), None)
    if lists is None:
        return None
    by_stem = {path.stem: path for path in paths}
    splits = {
        path.stem: [stem for stem in map(stem_of, read_text(path).split()) if stem in by_stem]
        for path in files_in(lists, ".txt")
        if path.stem != "test"  # its numbers are those of other images, whose labels are withheld
    }
    splits = {name: stems for name, stems in splits.items() if stems}
    if (split := choose_split(splits, source.path, source.options, source.detections)) is None:
        return None
    stems = dict.fromkeys(splits[split])
    images = [image for image in images_of(paths) if image.stem in stems]
    labels = read_labels([by_stem[stem] for stem in stems], images, source, names)
    return replace(labels, split=split, lists_images=True)


def _read_label_rows(paths: list[Path], source: Source, names: Names | None) -> Annotations:
    lines = TextRows.read_all(paths)
    is_header = lines.column(0).matching(dota_labels.HEADER)
    text = lines.only(~is_header).without_titles()
    if is_header.any() or _mostly(text, dota_labels.is_row):
        return dota_labels.read_rows(text, lines.only(is_header), source.path)
    if benchmark := _read_benchmark_rows(text, source):
        return benchmark
    if not len(text) or _mostly(text, lambda row: len(row) != 6 and yolo.is_row(row)):
        names = names or names_for(paths[0].parent, source.options)
        return yolo_poses.read_labels(text, source.path, names, source.geometry)
    if _mostly(text, text_boxes.is_row):
        return text_boxes.read_rows(text, source.path, is_detections=False)
    raise unknown_rows(text.place(0), text.row(0), is_detections=False)


def _read_detections(source: Source) -> Annotations:
    splits = source.label_files
    if len(splits) > 1 and ALL_FOLDERS not in splits and _are_parts_of_one_run(splits):
        splits = {ALL_FOLDERS: [path for paths in splits.values() for path in paths]}
    if len(splits) > 1 and ALL_FOLDERS not in splits:
        example = next(iter(splits.values()))[0].parent
        message = f"{source.path} has several folders of text files. Give one: {example}."
        raise InputError("format", message)
    text = TextRows.read(splits.get(ALL_FOLDERS) or next(iter(splits.values())))
    if benchmark := _read_benchmark_rows(text, source):
        return benchmark
    text = yolo.without_track_ids(text)
    if _mostly(text, lambda row: len(row) > 6 and yolo.is_row(row)):
        if yolo_poses.are_predictions(text, source.geometry):
            return yolo_poses.read_predictions(text, source.path, source.geometry)
        if (text.width % 2 == 1).all():
            raise yolo_poses.no_scores(text.place(0))
        text.require(text.width % 2 == 0, "a class index, a polygon's points and a score")
        return yolo.read_predictions(text.shortened(1), source.path, text.number(-1, "the score"))
    if not len(text) or any(map(text_boxes.is_row, text.sample)) or (text.width == 6).all():
        return text_boxes.read_rows(text, source.path, is_detections=True)
    raise unknown_rows(text.place(0), text.row(0), is_detections=True)


def _are_parts_of_one_run(folders: dict[str, list[Path]]) -> bool:
    """Whether folders are such as `day` and `night`, and not splits or runs with `labels` inside."""
    return all(
        paths[0].parent.name == name and not SPLIT_NAME.search(name)
        for name, paths in folders.items()
    )


def _read_benchmark_rows(text: TextRows, source: Source) -> Annotations | None:
    if _mostly(text, kitti.is_row):
        return kitti.read_rows(text, source.path, source.is_detections)
    if _mostly(text, visdrone.is_row):
        return visdrone.read_rows(text, source.path, source.is_detections)
    return None


def _mostly(text: TextRows, is_row: Callable[[list[str]], bool]) -> bool:
    """Whether half of the first rows are of one kind. The others then get an error of their own."""
    return len(text) > 0 and 2 * sum(map(is_row, text.sample)) >= len(text.sample)
