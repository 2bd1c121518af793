"""PASCAL VOC annotations: one XML file an image, with the splits listed under `ImageSets`."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.formats.builder import Builder
from mapdiff.io.formats.source import Source
from mapdiff.io.metadata.splits import choose_split
from mapdiff.io.names import find_images
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import files_in, folder_named, opening_of, read_text, stem_of
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.xml_files import parse_xml
from mapdiff.progress import track

CORNERS = ("xmin", "ymin", "xmax", "ymax")
FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def claims(source: Source) -> bool:
    return source.kind == "xml" or _annotation_folder(source.path) is not None


def read(source: Source) -> Annotations:
    if source.kind == "xml":
        return read_annotations([source.path], str(source.path))
    return read_folder(
        _annotation_folder(source.path) or source.path, source.options, source.detections
    )


def _annotation_folder(root: Path) -> Path | None:
    for folder in filter(None, (root, folder_named(root, "annotations"))):
        if (paths := files_in(folder, ".xml")) and b"<annotations" not in opening_of(paths[0]):
            return folder
    return None


def read_folder(folder: Path, options: Options, found: Annotations | None) -> Annotations:
    paths = files_in(folder, ".xml")
    lists = split_lists(folder, options)
    split = choose_split(lists, folder, options, found)
    if split is None:
        return read_annotations(paths, str(folder))

    listed = [Image(name=name) for name in dict.fromkeys(lists[split])]
    row = find_images(listed, [Image(name=path.stem) for path in paths])
    if not (row >= 0).any():
        raise InputError(
            "split", f"{folder} has no annotations for the images of the split {split}."
        )
    annotations = read_annotations([paths[index] for index in row[row >= 0]], str(folder))
    annotations = replace(annotations, lists_images=True, split=split)
    if options.split is None and (row >= 0).sum() < len(paths):
        share = f"{len(annotations.images):,} of {counted(len(paths), 'annotation file')}"
        annotations = annotations.with_finding(
            "split", f"Took the split {split} from ImageSets: {share}."
        )
    if bare := [image for image, index in zip(listed, row, strict=True) if index < 0]:
        annotations = annotations.with_background(bare)
        which = f"{counted(len(bare), 'listed image')} ({examples(image.name for image in bare)})"
        annotations = annotations.with_finding(
            "background-images", f"Taken as background: {which} without an annotation file."
        )
    return annotations


def split_lists(folder: Path, options: Options) -> dict[str, list[str]]:
    if options.split is not None and Path(options.split).is_file():
        paths = {str(options.split): Path(options.split)}
    else:
        root = folder.absolute().parent
        lists = folder_named(root, "imagesets", "main") or folder_named(root, "imagesets")
        paths = {path.stem: path for path in (files_in(lists, ".txt") if lists else [])}
        # cat_val.txt flags the cats among the images of val.txt.
        whole = [name for name in paths if "_" not in name or name.rpartition("_")[2] not in paths]
        paths = {name: path for name, path in paths.items() if name in (*whole, options.split)}
    lines = {name: read_text(path).splitlines() for name, path in paths.items()}
    return {name: [stem_of(line) for line in lines[name] if line.strip()] for name in paths}


def read_annotations(paths: list[Path], source: str) -> Annotations:
    builder = Builder(source)
    for path in track(paths, "Reading annotations"):
        root = parse_xml(path)
        if root.tag != "annotation":
            message = (
                f"{path} is not a VOC annotation: it starts with <{root.tag}>, not <annotation>."
            )
            raise InputError("format", message)
        size = root.find("size")
        builder.image(path.stem, number_in(size, "width"), number_in(size, "height"))
        for number, item in enumerate(root.findall("object"), 1):
            add_object(builder, item, f"{path}, object {number}")
    return builder.build(lists_images=False)


def add_object(builder: Builder, item: Element, place: str) -> None:
    name, box = item.findtext("name", "").strip(), item.find("bndbox")
    corners = [value for corner in CORNERS if (value := number_in(box, corner)) is not None]
    difficult = FLAGS.get(item.findtext("difficult", "").strip().lower())
    if len(corners) < 4:
        raise InputError(
            "malformed", f"{place}: <bndbox> needs a number for each of {', '.join(CORNERS)}."
        )
    if not name or difficult is None:
        raise InputError(
            "malformed", f"{place}: {'<difficult> must be 0 or 1' if name else 'it has no <name>'}."
        )
    builder.box(name, corners, place, difficult)


def number_in(parent: Element | None, tag: str) -> float | None:
    return None if parent is None else parse_number(parent.findtext(tag))
