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
_MOT16_FIELDS = 9
_PEDESTRIAN = 1
_DISTRACTORS = (2, 7, 8, 12)  # a person on a vehicle, a static person, a distractor, a reflection
_MOT20_DISTRACTOR = 6  # a vehicle without a motor


def claims(source: Source) -> bool:
    return bool(_sequences(source))


def read(source: Source) -> Annotations:
    sequences = _sequences(source)
    parts = [
        _read_sequence(path, name if len(sequences) > 1 else None, source.is_detections)
        for name, path in sequences.items()
    ]
    findings = [finding for part in parts for finding in part.findings]
    annotations = replace(concatenate(parts), source=str(source.path), findings=findings)
    if list(annotations.classes) in ([], [Category(id=_PEDESTRIAN)]):
        pedestrian = Category(_PEDESTRIAN, "pedestrian")
        return replace(annotations, classes=[pedestrian], has_classes=False, lists_classes=True)
    return annotations


def _sequences(source: Source) -> dict[str, Path]:
    """The files by sequence: one file, a sequence's folder, a folder of those, or of `<sequence>.txt`."""
    if source.kind != "folder":
        return {source.path.stem: source.path} if _has_rows(source, source.path) else {}
    side = "det" if source.is_detections else "gt"
    for path in (source.path / f"{side}.txt", source.path / side / f"{side}.txt"):
        if path.is_file() and _has_rows(source, path):
            return {side: path}
    in_folders = {folder.name: folder / side / f"{side}.txt" for folder in folders_in(source.path)}
    in_folders = {name: path for name, path in in_folders.items() if path.is_file()}
    if any(_has_rows(source, path) for path in list(in_folders.values())[:3]):
        return in_folders
    if any(_has_rows(source, path) for path in source.first_files(".txt")):
        return {path.stem: path for path in source.files(".txt")}
    return {}


def _has_rows(source: Source, path: Path) -> bool:
    return not is_blank(path) and replace(source, path=path).has_rows_of_numbers(_is_row)


def _is_row(row: list[float]) -> bool:
    if len(row) not in (7, 9, 10):  # rows of eight are VisDrone's
        return False
    frame, track, _, _, width, height = row[:6]
    return frame.is_integer() and track.is_integer() and min(width, height) > 1


def _read_sequence(path: Path, name: str | None, is_detections: bool) -> Annotations:
    """`name` is the sequence's, where there are several."""
    text = TextRows.read([path])
    width = int(np.median(text.width)) if len(text) else 7
    text.require((text.width == width) & (width >= 7), _ROW)
    score, class_id = text.number(6, "the score"), _class_ids(text, width)
    if is_detections or not np.isin(score, (-1, 0, 1)).all():
        return replace(_annotations(text, name, class_id, {}), score=score)

    info = _sequence_info(path)
    names_file = path.with_name("labels.txt")  # CVAT's export names its classes
    names = names_in(names_file) if names_file.is_file() else None
    if names:
        text.require((class_id >= 1) & (class_id <= len(names)), f"a class of {names_file}, from 1")
    is_counted, is_distractor = score != 0, np.zeros(len(text), bool)
    # Other data sets borrow the format for classes of their own, and count those too.
    if width == _MOT16_FIELDS and not names and (class_id[is_counted] == _PEDESTRIAN).all():
        is_distractor = _distractors(class_id, is_mot20=info.get("name", "").startswith("MOT20"))
        class_id = np.full(len(text), _PEDESTRIAN)
    kept = is_counted | is_distractor
    text = text.only(kept)
    attributes = {"track": text.number(1, "the track")}
    if width == _MOT16_FIELDS:
        attributes["visibility"] = text.number(8, "the visibility")
    labels = replace(
        _annotations(text, name, class_id[kept], info),
        columns={"crowd": is_distractor[kept]},
        attributes=Attributes(attributes),
    )
    if names:
        classes = [Category(number, class_name) for number, class_name in enumerate(names, 1)]
        labels = replace(labels, classes=classes, label=class_id[kept] - 1, lists_classes=True)
    if left_out := int((~kept).sum()):
        what = f"{counted(left_out, 'annotation')} flagged 0, such as vehicles and occluders"
        message = f"Left out of {path}, as MOTChallenge does: {what}."
        return labels.with_finding("class-left-out", message, left_out)
    return labels


def _class_ids(text: TextRows, width: int) -> Ints:
    """The eighth field is a class, unless it is -1 or, in MOT15, a position in the world."""
    if width > 7:
        eighth = text.number(7, "the class")
        if ((eighth >= 0) & (eighth < 1000) & (eighth == eighth.round())).all():
            return eighth.astype(np.int64)
    return np.full(len(text), _PEDESTRIAN)


def _distractors(class_id: Ints, is_mot20: bool) -> Flags:
    """The rows on which a detection is neither a true nor a false positive."""
    return np.isin(class_id, (*_DISTRACTORS, _MOT20_DISTRACTOR) if is_mot20 else _DISTRACTORS)


def _annotations(
    text: TextRows, sequence: str | None, class_id: Ints, info: dict[str, str]
) -> Annotations:
    length = parse_number(info.get("seqlength")) or 0
    has_length = 1 <= length <= _MOST_FRAMES
    frame = text.whole_number(0, 0, int(length) if has_length else _MOST_FRAMES, "the frame")
    frames = np.union1d(frame, np.arange(1, int(length) + 1)) if has_length else np.unique(frame)
    width = known_side(parse_number(info.get("imwidth")))
    height = known_side(parse_number(info.get("imheight")))
    if sequence:
        images = [Image(None, f"{sequence}/img1/{n:06d}", width, height) for n in frames.tolist()]
    else:
        images = [Image(n, f"{n:06d}", width, height) for n in frames.tolist()]
    used_ids, label = np.unique(class_id, return_inverse=True)
    return Annotations(
        str(text.paths[0]),
        images,
        [Category(id=number) for number in used_ids.tolist()],
        np.searchsorted(frames, frame),
        label,
        text.numbers(2, 4, "a coordinate"),
        text.place,
        BoxFormat("xywh"),
        image_attributes=attributes_of([{"sequence": sequence}] * len(images)),
        lists_images=has_length,
        lists_classes=False,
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
        raise InputError("malformed", f"{path} has no valid section [Sequence].") from None
