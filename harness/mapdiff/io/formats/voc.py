"""PASCAL VOC annotations: one XML file an image, with the splits listed under `ImageSets`."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.formats.builder import Builder
from mapdiff.io.formats.columns import with_image_files
from mapdiff.io.formats.source import Source
from mapdiff.io.metadata.splits import choose_split
from mapdiff.io.names import find_images
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import files_in, folder_named, opening_of, read_text, stem_of
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.xml_files import parse_xml
from mapdiff.progress import track

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def claims(source: Source) -> bool:
    if source.kind == "xml":
        return _is_annotation(source.opening)
    return _annotation_folder(source) is not None


def read(source: Source) -> Annotations:
    if source.kind == "xml":
        return _read_annotations([source.path], str(source.path))
    folder = _annotation_folder(source) or source.path
    return _read_folder(folder, source.options, source.detections)


def _is_annotation(opening: bytes) -> bool:
    return re.search(rb"(?i)<annotation[\s>/]|<!ENTITY", opening) is not None


def _annotation_folder(source: Source) -> Path | None:
    """The folder itself, or `Annotations` in it."""
    paths = source.first_files(".xml")
    if not paths and (inner := folder_named(source.path, "annotations")):
        paths = replace(source, path=inner).first_files(".xml")
    return paths[0].parent if any(_is_annotation(opening_of(path)) for path in paths) else None


def _read_folder(folder: Path, options: Options, detections: Annotations | None) -> Annotations:
    paths = files_in(folder, ".xml")
    lists = _split_lists(folder, options)
    split = choose_split(lists, folder, options, detections)
    if split is None:
        return _read_annotations(paths, str(folder))

    listed = [Image(name=name) for name in dict.fromkeys(lists[split])]
    row = find_images(listed, [Image(name=path.stem) for path in paths])
    if not (row >= 0).any():
        raise InputError(
            "split", f"{folder} has no annotations for the images of the split {split}."
        )
    annotations = _read_annotations([paths[index] for index in row[row >= 0]], str(folder))
    annotations = replace(annotations, lists_images=True, split=split)
    if without_file := [image for image, index in zip(listed, row, strict=True) if index < 0]:
        annotations = annotations.with_background(without_file)
        which = f"{counted(len(without_file), 'listed image')} ({examples(image.name for image in without_file)})"
        annotations = annotations.with_finding(
            "background-images", f"Taken as background: {which} without an annotation file."
        )
    return annotations


def _split_lists(folder: Path, options: Options) -> dict[str, list[str]]:
    root = folder.absolute().parent
    lists = folder_named(root, "imagesets", "main") or folder_named(root, "imagesets")
    paths = {path.stem: path for path in (files_in(lists, ".txt") if lists else [])}
    # cat_val.txt flags the cats among the images of val.txt.
    whole = [name for name in paths if "_" not in name or name.rpartition("_")[2] not in paths]
    paths = {name: path for name, path in paths.items() if name in (*whole, options.split)}
    lines = {name: read_text(path).splitlines() for name, path in paths.items()}
    return {name: [stem_of(line) for line in lines[name] if line.strip()] for name in paths}


def _read_annotations(paths: list[Path], source: str) -> Annotations:
    builder = Builder(source)
    for path in track(paths, "Reading annotations"):
        root = parse_xml(path)
        if root.tag != "annotation":
            message = (
                f"{path} is not a VOC annotation: it starts with <{root.tag}>, not <annotation>."
            )
            raise InputError("format", message)
        size = root.find("size")
        builder.image(path.stem, _number_in(size, "width"), _number_in(size, "height"))
        for number, item in enumerate(_objects_in(root), 1):
            _add_object(builder, item, f"{path}, object {number}")
    annotations = builder.build(lists_images=False)
    folder = paths[0].parent
    if len(paths) > 1:
        folder = folder_named(folder.absolute().parent, "jpegimages") or folder
    return with_image_files(annotations, folder)


def _objects_in(parent: Element) -> list[Element]:
    """Also those in a wrapper such as `<objects>`, but not the parts of another object."""
    wrappers = [child for child in parent if child.tag != "object"]
    return [item for holder in (parent, *wrappers) for item in holder.iterfind("object")]


def _add_object(builder: Builder, item: Element, place: str) -> None:
    name, box = item.findtext("name", "").strip(), item.find("bndbox")
    corners = [value for corner in _CORNERS if (value := _number_in(box, corner)) is not None]
    difficult = _FLAGS.get(item.findtext("difficult", "").strip().lower())
    if len(corners) < 4:
        raise InputError(
            "malformed", f"{place}: <bndbox> needs a number for each of {', '.join(_CORNERS)}."
        )
    if not name:
        raise InputError("malformed", f"{place}: it has no <name>.")
    if difficult is None:
        raise InputError("malformed", f"{place}: <difficult> must be 0 or 1.")
    fields = {child.tag: child.text.strip() for child in item if child.text and not len(child)}
    for attribute in item.iterfind("attributes/attribute"):  # as CVAT exports them
        fields[attribute.findtext("name", "")] = attribute.findtext("value", "")
    score = parse_number(fields.pop("score", None) or fields.pop("confidence", None))
    fields = {key: value for key, value in fields.items() if key not in ("name", "difficult")}
    builder.box(name, corners, place, difficult=difficult, score=score, attributes=fields)


def _number_in(parent: Element | None, tag: str) -> float | None:
    return None if parent is None else parse_number(parent.findtext(tag))
