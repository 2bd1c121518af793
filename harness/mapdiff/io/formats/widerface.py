"""WIDER FACE's labels: `wider_face_val.mat`, and a file for each level that lists the faces it keeps."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints, offsets
from mapdiff.data.attributes import Attributes, Columns
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, Category, Image, four_rows
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.columns import attributes_of, image_of_rows, place_on_image
from mapdiff.io.formats.source import Source
from mapdiff.io.metadata.splits import split_for
from mapdiff.io.parsing.files import files_in

_FILE_NAME = re.compile(r"wider_(?P<part>face|easy|medium|hard)_(?P<split>\w+)\.mat", re.IGNORECASE)
_LEVELS = ("easy", "medium", "hard")
FACE_ATTRIBUTES = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")


def claims(source: Source) -> bool:
    return bool(source.files_named(_FILE_NAME))


def read(source: Source) -> Annotations:
    files, split = _files_of_split(source)
    main = files.get("face") or next(iter(files.values()))  # a level's file has the boxes too
    try:
        content = _load(main, "event_list", "file_list", "face_bbx_list")
        events = [str(event[0]) for event in content["event_list"].ravel()]
        named = [
            (event, str(name[0]))
            for event, names in zip(events, content["file_list"].ravel(), strict=True)
            for name in names.ravel()
        ]
        boxes = [faces.reshape(-1, 4) for faces in _by_image(content["face_bbx_list"])]
        counts = np.array([len(faces) for faces, _ in zip(boxes, named, strict=True)])
        levels = {name: _kept(files[name], counts) for name in _LEVELS if name in files}
        numbers = four_rows(np.concatenate(boxes))
    except InputError:
        raise
    except (KeyError, ValueError, IndexError, TypeError, AttributeError):
        message = (
            f"{main} lacks WIDER FACE's event_list, file_list and face_bbx_list, or they differ."
        )
        raise InputError("malformed", message) from None
    images = [Image(name=f"{event}/{name}.jpg") for event, name in named]
    image = image_of_rows(boxes)
    return Annotations(
        str(source.path),
        images,
        [Category(1, "face")],
        image,
        np.zeros(len(image), np.int64),
        numbers,
        place_on_image(str(main), images, image),
        BoxFormat("xywh"),
        attributes=Attributes(partial(_with_face_attributes, levels, main.absolute(), len(image))),
        image_attributes=attributes_of([{"event": event} for event, _ in named]),
        has_classes=False,
        split=split,
        benchmark="widerface" if len(levels) == len(_LEVELS) else "",
    )


def _files_of_split(source: Source) -> tuple[dict[str, Path], str | None]:
    """The files by part, and their split if there was a choice. Any one file stands for them all."""
    by_split: dict[str, dict[str, Path]] = {}
    for path in files_in(source.folder, ".mat"):
        if match := _FILE_NAME.fullmatch(path.name):
            by_split.setdefault(match["split"].lower(), {})[match["part"].lower()] = path
    if source.kind != "folder":
        by_split = {
            name: files for name, files in by_split.items() if source.path in files.values()
        }
    if len(by_split) == 1 and source.options.split is None:
        return next(iter(by_split.values())), None
    split, _ = split_for(dict.fromkeys(by_split, ()), source.path, source.options, None)
    return by_split[split], split


def _load(path: Path, *names: str) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        return loadmat(path, variable_names=names)  # type: ignore[no-any-return]
    except Exception as error:  # SciPy passes on whatever a damaged file makes its parser raise
        raise InputError("malformed", f"{path} is not a valid MAT 5 file ({error}).") from None


def _by_image(cells: Any) -> list[Any]:
    """MATLAB's cells for each event, which hold a cell for each image, as one list."""
    return [array for event in cells.ravel() for array in event.ravel()]


def _kept(path: Path, counts: Ints) -> Floats:
    """For each face, 1 if the level keeps it. The lists count an image's faces from 1."""
    content = _load(path, "gt_list")
    lists = [kept.ravel() for kept in _by_image(content["gt_list"])] if "gt_list" in content else []
    if len(lists) == len(counts):
        image, number = image_of_rows(lists), np.concatenate(lists).astype(np.int64)
        if ((number >= 1) & (number <= counts[image])).all():
            kept = np.zeros(counts.sum())
            kept[offsets(counts)[image] + number - 1] = 1
            return kept
    raise InputError("malformed", f"{path} has no gt_list that fits the faces beside it.")


def _with_face_attributes(levels: Columns, path: Path, faces: int) -> Columns:
    content = _load(path, *(f"{name}_label_list" for name in FACE_ATTRIBUTES))
    columns = dict(levels)
    for name in FACE_ATTRIBUTES:
        if (cells := content.get(f"{name}_label_list")) is not None:
            values = np.concatenate([array.ravel() for array in _by_image(cells)])
            if len(values) == faces:
                columns[name] = values.astype(np.float64)
    return columns
