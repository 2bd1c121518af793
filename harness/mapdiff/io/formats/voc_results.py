"""PASCAL VOC results: one file a class, named `comp4_det_<split>_<class>.txt`.

DOTA's results for upright boxes have the same rows, in files named `Task2_<class>.txt`.
"""

import re
from pathlib import Path

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Image
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.source import Source

# Scripts put a salt after the competition's number, or leave the number out.
_FILE_NAME = re.compile(
    r"(?:(?:comp\d.*?_)?det_(?P<split>[^_]+)|Task2)_(?P<name>.+)\.txt", re.IGNORECASE
)
_ROW = "an image, a score, and xmin, ymin, xmax and ymax"


def claims(source: Source) -> bool:
    return bool(source.files_named(_FILE_NAME))


def read(source: Source) -> Annotations:
    from mapdiff.io.parsing.text_rows import TextRows

    files = source.files_named(_FILE_NAME)
    by_class: dict[str, Path] = {}
    for path, match in files.items():
        if (other := by_class.setdefault(match["name"], path)) != path:
            message = f"{other} and {path.name} are both results for {match['name']}. Keep one run."
            raise InputError("format", message)
    text = TextRows.read(list(files))
    stems, image = text.names_before(5, _ROW)
    return Annotations(
        str(source.path),
        [Image(name=stem) for stem in stems],
        [Category(name=name) for name in by_class],
        image,
        text.file,
        text.numbers(-4, 4, "a corner"),
        text.place,
        BoxFormat("xyxy"),
        score=text.number(-5, "the score"),
        split=next(iter(files.values()))["split"],
    )
