"""PASCAL VOC results: one file a class, named `comp4_det_<split>_<class>.txt`."""

import re
from pathlib import Path

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Codes, Image, four_rows
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.files import files_in
from mapdiff.io.parsing.text_rows import TextRows

# Scripts put a salt after the competition's number, or leave the number out.
FILE_NAME = re.compile(r"(?:comp\d.*?_)?det_(?P<split>[^_]+)_(?P<name>.+)\.txt", re.IGNORECASE)
ROW = "an image, a score, and xmin, ymin, xmax and ymax"


def claims(source: Source) -> bool:
    return bool(_result_files(source))


def read(source: Source) -> Annotations:
    return read_results(_result_files(source), str(source.path))


def _result_files(source: Source) -> dict[Path, re.Match[str]]:
    paths = files_in(source.path, ".txt") if source.kind == "folder" else [source.path]
    return {path: match for path in paths if (match := FILE_NAME.fullmatch(path.name))}


def read_results(files: dict[Path, re.Match[str]], source: str) -> Annotations:
    by_class: dict[str, Path] = {}
    for path, match in files.items():
        if (other := by_class.setdefault(match["name"], path)) != path:
            message = f"{other} and {path.name} are both results for {match['name']}. Keep one run."
            raise InputError("format", message)
    text = TextRows(list(files))
    stems, numbers = text.named_numbers(5, ROW)
    images = Codes[str]()
    image = images.of(stems)
    return Annotations(
        source,
        [Image(name=stem) for stem in images],
        [Category(name=name) for name in by_class],
        image,
        text.file_of_rows(),
        four_rows(numbers[:, 1:]),
        text.place,
        BoxFormat("xyxy"),
        score=numbers[:, 0].copy(),
        split=next(iter(files.values()))["split"],
    )
