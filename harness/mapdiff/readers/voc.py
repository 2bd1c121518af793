"""PASCAL VOC annotations: one XML file an image, with the splits listed under `ImageSets`."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from mapdiff.core.messages import InputError, counted, examples
from mapdiff.progress import track
from mapdiff.readers.box_readings import Reading
from mapdiff.readers.files import files_in, folder_named, read_text, stem_of
from mapdiff.readers.names import find_images
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Category, Codes, Image, Sheet, four_rows, known_side
from mapdiff.readers.splits import choose_split
from mapdiff.readers.text_rows import is_number, with_point
from mapdiff.readers.xml_files import parse_xml

CORNERS = ("xmin", "ymin", "xmax", "ymax")
FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read_folder(folder: Path, options: Options, found: Sheet | None) -> Sheet:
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
    sheet = read_annotations([paths[index] for index in row[row >= 0]], str(folder))
    sheet.lists_images = True
    if options.split is None and (row >= 0).sum() < len(paths):
        share = f"{len(sheet.images):,} of {counted(len(paths), 'annotation file')}"
        sheet.note("split", f"Took the split {split} from ImageSets: {share}.")
    if bare := [image for image, index in zip(listed, row, strict=True) if index < 0]:
        sheet.images += bare
        which = f"{counted(len(bare), 'listed image')} ({examples(image.name for image in bare)})"
        sheet.note("background-images", f"Taken as background: {which} without an annotation file.")
    return sheet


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


def read_annotations(paths: list[Path], source: str) -> Sheet:
    images, places, names, corners, difficult = [], [], [], [], []
    for index, path in enumerate(track(paths, "Reading annotations")):
        root = parse_xml(path)
        for element in root.iter():
            element.tag = element.tag.lower()
        if root.tag != "annotation":
            message = (
                f"{path} is not a VOC annotation: it starts with <{root.tag}>, not <annotation>."
            )
            raise InputError("format", message)
        size = root.find("size")
        sides = [known_side(number_in(size, side)) for side in ("width", "height")]
        images.append(Image(None, path.stem, *sides))
        for number, item in enumerate(root.findall("object"), 1):
            name, box, flag = read_object(item, path, number)
            places.append((index, number))
            names.append(name)
            corners.append(box)
            difficult.append(flag)
    classes = Codes[str]()
    classes.of(sorted(set(names)))
    return Sheet(
        source,
        images,
        [Category(name=name) for name in classes],
        np.array([index for index, _ in places], int),
        classes.of(names),
        four_rows(corners),
        place=lambda row: f"{paths[places[row][0]]}, object {places[row][1]}",
        reading=Reading("xyxy"),
        columns={"difficult": np.array(difficult, bool)},
        lists_images=False,
        lists_classes=False,
    )


def read_object(item: Element, path: Path, number: int) -> tuple[str, list[float], bool]:
    name, box = item.findtext("name", "").strip(), item.find("bndbox")
    corners = [value for corner in CORNERS if (value := number_in(box, corner)) is not None]
    difficult = FLAGS.get(item.findtext("difficult", "").strip().lower())
    if name and len(corners) == 4 and difficult is not None:
        return name, corners, difficult
    if len(corners) < 4:
        fault = f"<bndbox> needs a number for each of {', '.join(CORNERS)}"
    else:
        fault = "<difficult> must be 0 or 1" if name else "it has no <name>"
    raise InputError("malformed", f"{path}, object {number}: {fault}.")


def number_in(parent: Element | None, tag: str) -> float | None:
    text = "" if parent is None else with_point(parent.findtext(tag, "").strip())
    return float(text) if is_number(text) else None
