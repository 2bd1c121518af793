"""MOTChallenge: a text file a sequence, with rows of frame, track, x, y, w, h, score and more.

In labels the score is a flag, and since MOT16 a class and a visibility follow it.
"""

import configparser
from dataclasses import replace
from pathlib import Path

import numpy as np

from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.attributes import Attributes
from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import Annotations, Category, Image, concatenate, known_side
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import attributes_of
from mapdiff.io.formats.source import Source
from mapdiff.io.metadata.class_names import names_in
from mapdiff.io.parsing.files import folders_in, is_blank, read_text
from mapdiff.io.parsing.numbers import parse_number
from mapdiff.io.parsing.text_rows import TextRows

_ROW = "a frame, a track, x, y, width, height and a score, in rows of one length"
_MOST_FRAMES = 1_000_000
_PEDESTRIAN = 1
_DISTRACTORS = (2, 7, 8, 12)  # a person on a vehicle, a static person, a distractor, a reflection
_MOT20_DISTRACTOR = 6  # a vehicle without a motor


def claims(source: Source) -> bool:
    return bool(_sequences(source))


def read(source: Source) -> Annotations:
    sequences = _sequences(source)
    named = len(sequences) > 1
    parts = [
        _read_sequence(path, name if named else None, source.is_detections)
        for name, path in sequences.items()
    ]
    findings = [finding for part in parts for finding in part.findings]
    return replace(concatenate(parts), source=str(source.path), findings=findings)


def _is_row(row: list[float]) -> bool:
    """Rows of eight numbers are VisDrone's."""
    if len(row) not in (7, 9, 10):
        return False
    return row[0].is_integer() and row[1].is_integer() and min(row[4:6]) > 1


def _has_rows(source: Source, path: Path) -> bool:
    if is_blank(path):
        return False
    rows = replace(source, path=path).rows_of_numbers
    return 2 * sum(map(_is_row, rows)) > len(rows)


def _sequences(source: Source) -> dict[str, Path]:
    """The files by sequence: one file, a sequence's folder, a folder of those, or of `<sequence>.txt`."""
    if source.kind != "folder":
        return {source.path.stem: source.path} if _has_rows(source, source.path) else {}
    side = "det" if source.is_detections else "gt"
    own = [source.path / f"{side}.txt", source.path / side / f"{side}.txt"]
    for files in (
        {path.parent.name: path for path in own if path.is_file()},
        {
            f.name: path
            for f in folders_in(source.path)
            if (path := f / side / f"{side}.txt").is_file()
        },
        {path.stem: path for path in source.files(".txt")},
    ):
        if any(_has_rows(source, path) for path in list(files.values())[:3]):
            return files
    return {}


def _read_sequence(path: Path, name: str | None, is_detections: bool) -> Annotations:
    """`name` is the sequence's, where there are several."""
    text = TextRows.read([path])
    width = int(np.median(text.width)) if len(text) else 7
    text.require((text.width == width) & (width >= 7), _ROW)
    score = text.number(6, "the score")
    is_labels = not is_detections and bool(np.isin(score, (0, 1)).all())
    # The eighth field is a class, or else -1, or in MOT15 a position in the world.
    eighth = text.number(7, "the class") if width > 7 else np.full(len(text), -1.0)
    is_class = len(text) and ((eighth >= 0) & (eighth < 1000) & (eighth == eighth.round())).all()
    number: Ints = eighth.astype(np.int64) if is_class else np.full(len(text), _PEDESTRIAN)
    if not is_labels:
        return replace(_annotations(text, name, number, {}), score=score)

    about = _sequence_info(path)
    names_file = path.with_name("labels.txt")  # CVAT's export names its classes
    names = names_in(names_file) if names_file.is_file() else None
    kept, crowd = np.ones(len(text), bool), score == 0
    if width == 9 and not names:
        kept, crowd = _pedestrians(number, score == 1, about.get("name", "").startswith("MOT20"))
        number = np.full(len(text), _PEDESTRIAN)
    text = text.only(kept)
    attributes = {"track": text.number(1, "the track")}
    if width == 9:
        attributes["visibility"] = text.number(8, "the visibility")
    labels = replace(
        _annotations(text, name, number[kept], about),
        columns={"crowd": crowd[kept]},
        attributes=Attributes(attributes),
    )
    if names:
        text.require((number >= 1) & (number <= len(names)), f"a class of {names_file}, from 1")
        classes = [Category(index, name) for index, name in enumerate(names, 1)]
        return replace(labels, classes=classes, label=number - 1, has_classes=True)
    if others := int((~kept).sum()):
        what = f"{counted(others, 'annotation')} of vehicles, occluders or people flagged 0"
        message = f"Left out of {path}, as MOTChallenge does: {what}."
        return labels.with_finding("class-left-out", message, others)
    return labels


def _pedestrians(number: Ints, considered: Flags, is_mot20: bool) -> tuple[Flags, Flags]:
    """Which rows take part, and which of those only excuse the detections on them."""
    distractor = np.isin(number, _DISTRACTORS) | (is_mot20 & (number == _MOT20_DISTRACTOR))
    return distractor | ((number == _PEDESTRIAN) & considered), distractor


def _annotations(
    text: TextRows, sequence: str | None, number: Ints, about: dict[str, str]
) -> Annotations:
    length = parse_number(about.get("seqlength")) or 0
    has_length = 1 <= length <= _MOST_FRAMES
    frame = text.whole_number(0, 0, int(length) if has_length else _MOST_FRAMES, "the frame")
    frames = np.union1d(frame, np.arange(1, int(length) + 1) if has_length else frame)
    width, height = (known_side(parse_number(about.get(s))) for s in ("imwidth", "imheight"))
    if sequence:
        images = [Image(None, f"{sequence}/img1/{n:06d}", width, height) for n in frames.tolist()]
    else:
        images = [Image(n, f"{n:06d}", width, height) for n in frames.tolist()]
    used, label = np.unique(number, return_inverse=True)
    classes = [Category(id=own) for own in used.tolist()]
    return Annotations(
        str(text.paths[0]),
        images,
        classes if len(classes) > 1 else [Category(_PEDESTRIAN, "pedestrian")],
        np.searchsorted(frames, frame),
        label,
        text.numbers(2, 4, "a coordinate"),
        text.place,
        BoxFormat("xywh"),
        image_attributes=attributes_of([{"sequence": sequence}] * len(images)),
        lists_images=has_length,
        has_classes=len(classes) > 1,
    )


def _sequence_info(labels: Path) -> dict[str, str]:
    """The `seqinfo.ini` of the sequence whose labels these are, with its keys in lower case."""
    path = labels.absolute().parent.parent / "seqinfo.ini"
    if not path.is_file():
        return {}
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path))
        return dict(parser["Sequence"])
    except (configparser.Error, KeyError):
        raise InputError("malformed", f"{path} has no sound section [Sequence].") from None
