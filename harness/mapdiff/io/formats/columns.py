"""What the formats share in turning their records into the columns of Annotations."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.attributes import Attributes, Column, Columns
from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import Annotations, Category, Codes, Image, classes_named, in_fractions
from mapdiff.io.names import title
from mapdiff.io.parsing.files import IMAGE_SUFFIXES, files_in, names_under, stem_of
from mapdiff.io.parsing.numbers import parse_number

_MOST_FIELDS = 1000


def images_of_files(paths: Sequence[Path]) -> list[Image]:
    """The images of files that are named after them, with the folders that tell them apart."""
    names = (name.removesuffix(".gz") for name in names_under(paths))
    return [Image(name=name.rpartition(".")[0] or name) for name in names]


def image_of_rows(boxes_by_image: Iterable[Sized]) -> Ints:
    """Each box's image, for boxes that are listed image by image."""
    counts = np.fromiter(map(len, boxes_by_image), np.int64)
    return np.repeat(np.arange(len(counts)), counts)


def place_on_image(source: str, images: Sequence[Image], image: Ints) -> Callable[[int], str]:
    """Names a row by its image and its place there. `image` is sorted."""

    def place(row: int) -> str:
        number = row - int(np.searchsorted(image, image[row])) + 1
        return f"{source}, image {title(images[image[row]])}, box {number}"

    return place


def coded_classes(names: Sequence[Any], name_of: Ints) -> tuple[list[Category], Ints]:
    """The classes in order and each row's, from the different names and each row's place there."""
    classes, class_of_name = classes_named(
        [normalize("NFC", name).strip() if isinstance(name, str) else name for name in names]
    )
    return classes, class_of_name[name_of]


def classes_of(words: Iterable[Any]) -> tuple[list[Category], Ints]:
    """The classes in order and each row's, from a name or number for each row."""
    names = Codes[Any]()
    name_of = names.of(words)
    return coded_classes(list(names), name_of)


def units_of(numbers: Floats) -> str:
    """For formats that leave the units open: fractions if no coordinate exceeds 2."""
    return "fractions" if in_fractions(numbers) else "pixels"


def scores_if_any(score: Floats, is_detections: bool) -> Floats | None:
    """The scores, or None if all are missing. Labels may also carry a confidence of 1."""
    says_nothing = np.isnan(score) if is_detections else np.isnan(score) | (score == 1)
    return None if says_nothing.all() else score


def refuse_repeated_images(images: Sequence[Image], source: str) -> None:
    """Refuses an image that comes twice, where one record holds all of an image's boxes."""
    for name, count in Counter(map(title, images)).items():
        if count > 1:
            raise InputError("malformed", f"{source} lists the image {name} {count} times.")


def with_image_files(annotations: Annotations, folder: Path) -> Annotations:
    """With the path of each image's picture, where a folder has it."""
    files = {path.stem: str(path) for path in files_in(folder, *IMAGE_SUFFIXES)}
    if not files:
        return annotations
    images = [
        image._replace(file=files.get(stem_of(image.name or ""))) for image in annotations.images
    ]
    return replace(annotations, images=images)


def note_shapes_left_out(annotations: Annotations, kinds: Counter[str]) -> Annotations:
    """With a finding that counts the points, lines and tags that a file has besides its boxes."""
    if not (total := kinds.total()):
        return annotations
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(4) if count)
    what = f"{counted(total, 'annotation')} with no box ({listed})"
    return annotations.with_finding(
        "not-boxes", f"Left out of {annotations.source}: {what}.", total
    )


def attributes_of(records: Sequence[Mapping[str, Any] | None]) -> Attributes:
    """A column for each key of the records that holds numbers, flags or text."""
    return Attributes(partial(_columns_of, records))


def attributes_from(fields: Mapping[str, Sequence[Any]]) -> Attributes:
    """A column for each key whose list of values holds numbers, flags or text."""
    return Attributes(partial(_columns_from, fields))


def attribute_column(values: Sequence[Any]) -> Column | None:
    """Numbers if every value is one, or else text. None if the values are lists or all missing."""
    filled = [value for value in values if value is not None and value != ""]
    if not filled or not all(isinstance(value, str | int | float) for value in filled):
        return None
    numbers = {value: _as_number(value) for value in set(filled)}
    if None in numbers.values():
        return np.array(["" if value is None else str(value) for value in values], object)
    return np.array([numbers.get(value, np.nan) for value in values], np.float64)


def _as_number(value: str | float) -> float | None:
    """Text with a leading zero, or with more digits than a float keeps, is a name."""
    text = str(value).strip().lower()
    if text in ("true", "false"):
        return float(text == "true")
    if text.isdigit() and (len(text) > 15 or (len(text) > 1 and text[0] == "0")):
        return None
    return None if "_" in text else parse_number(text)


def _columns_of(records: Sequence[Mapping[str, Any] | None]) -> Columns:
    names = dict.fromkeys(name for record in records for name in record or ())
    if len(names) > _MOST_FIELDS:
        message = f"The labels have {len(names):,} different fields. The limit is {_MOST_FIELDS:,}."
        raise InputError("limit", message)
    return _columns_from({n: [r.get(n) if r else None for r in records] for n in names})


def _columns_from(fields: Mapping[str, Sequence[Any]]) -> Columns:
    columns = {name: attribute_column(values) for name, values in fields.items()}
    return {name: column for name, column in columns.items() if column is not None}
