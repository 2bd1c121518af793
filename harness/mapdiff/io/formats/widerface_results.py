"""WIDER FACE's detections: `<event>/<image>.txt`, with a name, a count, then rows of x y w h score."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import rank_in_run
from mapdiff.data.messages import counted
from mapdiff.io.annotations import Annotations, Category
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import images_of_files
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.files import files_under, folders_in, opening_of

_OPENING = re.compile(
    rb"""(\xef\xbb\xbf)? \s* ( [^\r\n]* [A-Za-z_] [^\r\n]* | \d+ [ \t]* ) [\r\n]  # the image's name
    \s* \d+ [ \t]*  # the count
    ( [\r\n] \s* [-\d.] | \s* $ )  # the first row, if there is one""",
    re.VERBOSE,
)


def claims(source: Source) -> bool:
    paths = source.first_files(".txt")
    if not paths and (events := folders_in(source.path)):
        paths = replace(source, path=events[0]).first_files(".txt")
    return any(map(_opens_with_name_and_count, paths))


def read(source: Source) -> Annotations:
    from mapdiff.io.parsing.text_rows import TextRows

    lines = TextRows.read_all(files_under(source.path, ".txt"))
    rank = rank_in_run(lines.file)
    counts, text = lines.only(rank == 1), lines.only(rank > 1)
    heads = lines.only(rank == 0)
    heads.require(~heads.column(-1).matching(r"^-?\d*\.\d+$"), "the image's name")
    counts.require(counts.width == 1, "the number of faces")
    text.require(text.width == 5, "x, y, width, height and a score")
    score = text.number(4, "the score")
    detections = Annotations(
        str(source.path),
        images_of_files(text.paths),
        [Category(1, "face")],
        text.file,
        np.zeros(len(text), np.int64),
        text.numbers(0, 4, "a coordinate"),
        text.place,
        BoxFormat("xywh"),
        score=score,
        has_classes=False,
    )

    rows = np.bincount(text.file, minlength=len(text.paths))[counts.file]
    if len(wrong := np.flatnonzero(counts.number(0, "the number of faces") != rows)):
        files = f"{counted(len(wrong), 'file')} (first: {counts.place(wrong[0])})"
        message = f"The count is not the number of rows in {files}. Every row is scored."
        detections = detections.with_finding("row-count", message, len(wrong))
    return detections


def _opens_with_name_and_count(path: Path) -> bool:
    return _OPENING.match(opening_of(path)[:1024]) is not None
