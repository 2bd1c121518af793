"""Groups of images by an attribute, such as the weather, the camera or the folder."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mapdiff.data.arrays import Flags, Floats
from mapdiff.data.attributes import Column
from mapdiff.data.dataset import Dataset
from mapdiff.data.lookup import UNKNOWN, locate_images, refuse_unknown
from mapdiff.data.messages import InputError
from mapdiff.data.nearest import nearest_names
from mapdiff.data.subset import Selection, image_mask
from mapdiff.io.parsing.numbers import parse_column
from mapdiff.io.parsing.tables import IMAGE_HEADINGS, Table, from_frame, heading, read_csv

if TYPE_CHECKING:
    import pandas as pd

By: TypeAlias = str | Mapping[str, Selection]
AttributeTable: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

NO_VALUE = "(none)"
MOST_SLICES = 1000
_MOST_WHOLE_NUMBERS = 32  # with more distinct values than these, a number is cut into ranges
_MOST_FRACTIONS = 8
_QUARTILES = (0.25, 0.5, 0.75)
_IMAGE_COLUMNS = (*IMAGE_HEADINGS, "id")
# A code with leading zeros, such as camera 007, stays text.
_NUMBER = re.compile(r"[-+−]?(?!0\d)(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?|[nN]a[nN]")


@dataclass(frozen=True, eq=False)
class Slice:
    """Some images of a data set. `keep` has one boolean for each of the data set's images."""

    name: str
    keep: Flags
    images: int
    objects: int


def slices_of(
    data: Dataset, by: By | None, image_attributes: "AttributeTable | None" = None
) -> list[Slice]:
    """Split the images by an attribute.

    Args:
        data: Ground truth and detections.
        by: The attribute: a column of `image_attributes`, a field of the labels' images, or
            `folder`, `width` or `height`. A number with many values is cut at its quartiles, or at
            borders given as in `"brightness:0.3+0.6"`. A mapping gives each slice's images itself.
        image_attributes: A CSV file or a DataFrame, with a column `image`.

    Returns:
        The slices in order of value, with the images that have none last. Without `by`, no slices.

    Raises:
        InputError: The attribute or an image is unknown.
    """
    if image_attributes is not None and not isinstance(by, str):
        raise InputError("usage", "--image-attributes needs --by, to name one of its columns.")
    if by is None:
        return []
    if isinstance(by, str):
        groups = _groups_by_attribute(data, by, image_attributes)
    elif isinstance(by, Mapping):
        groups = {str(name): image_mask(data, images) for name, images in by.items()}
    else:
        raise InputError(
            "usage", "`by` takes an attribute's name, or a mapping of names to images."
        )
    objects = data.objects_by_image()
    return [
        Slice(name, keep, int(keep.sum()), int(objects[keep].sum()))
        for name, keep in groups.items()
        if keep.any()
    ]


def _groups_by_attribute(
    data: Dataset, by: str, image_attributes: "AttributeTable | None"
) -> dict[str, Flags]:
    name, borders = _name_and_borders(by)
    table = None if image_attributes is None else _read_table(image_attributes)
    if table and table.find(heading(name)):
        column = _table_column(data, table, heading(name))
    elif table:
        others = [other for other in table.header if other and other not in IMAGE_HEADINGS]
        message = f"{table.source} has no column called {name!r}. {nearest_names(name, others)}"
        raise InputError("unknown-attribute", message)
    else:
        column = _own_column(data, name)

    is_numeric = column.dtype.kind == "f"
    missing = ~np.isfinite(column) if is_numeric else column == ""
    if missing.all():
        raise InputError("unknown-attribute", f"No image has a value for {name!r}.")
    if borders and not is_numeric:
        raise InputError("usage", f"{name} is not a number, so it cannot be cut at borders.")
    values = np.unique(column[~missing])
    if is_numeric and (borders or _is_a_measurement(name, values)):
        groups = _ranges(np.where(missing, np.nan, column), borders)
    elif len(values) > MOST_SLICES:
        message = f"{name} has {len(values):,} values, and the limit is {MOST_SLICES:,} slices."
        raise InputError("usage", message)
    elif is_numeric:
        groups = {f"{value:.15g}": column == value for value in values}
    else:
        groups = {str(value): column == value for value in _in_natural_order(values)}
    return groups | {NO_VALUE: missing | groups.get(NO_VALUE, False)}


def _name_and_borders(by: str) -> tuple[str, list[float]]:
    number = r"-?\d+(?:\.\d+)?"
    if cut := re.fullmatch(rf"(.+):\s*({number}(?:\s*\+\s*{number})*)", by.strip()):
        return cut[1], sorted(set(map(float, cut[2].split("+"))))
    return by.strip(), []


def _read_table(source: "AttributeTable") -> Table:
    table: Table | None
    if isinstance(source, str | os.PathLike):
        table = read_csv(Path(source), [_IMAGE_COLUMNS], in_bulk=False)
    elif hasattr(source, "iloc"):
        table = from_frame(source, "image_attributes")
    else:
        raise InputError("usage", "`image_attributes` takes the path of a CSV file or a DataFrame.")
    if table is None or not table.find(*_IMAGE_COLUMNS):
        name = source if table is None else table.source
        raise InputError("malformed", f"{name} needs a column called image.")
    return table


def _table_column(data: Dataset, table: Table, name: str) -> Column:
    """The table's column, in the order of the data's images."""
    image_heading = table.find(*_IMAGE_COLUMNS) or ""
    listed = table.texts(image_heading)
    if image_heading in ("id", "imageid"):
        ids = set(map(str, data.images.ids))
        if ids <= set(listed) or set(listed) <= ids:
            listed = [f"id:{text}" for text in listed]
    rows = locate_images(data.images, listed)
    is_known = rows != UNKNOWN
    # A table may cover more than is scored. A stray row counts as a typo if an image lacks its own.
    if len(np.unique(rows[is_known])) < len(data.images):
        refuse_unknown("image", listed, rows, data.images.names, table.source)

    texts = np.array(table.texts(name), dtype=object)
    column = np.full(len(data.images), "", dtype=object)
    column[rows[is_known]] = texts[is_known]
    conflicts = np.flatnonzero(is_known & (column[rows] != texts))
    if len(conflicts):
        first = int(conflicts[0])
        message = f"{table.place(first)}: {listed[first]} is listed again, with another {name}."
        raise InputError("malformed", message)
    if not all(_NUMBER.fullmatch(text) for text in texts if text):
        return column
    numbers = np.full(len(data.images), np.nan)
    numbers[rows[is_known]] = parse_column(texts.tolist(), table.place, name)[is_known]
    return numbers


def _own_column(data: Dataset, name: str) -> Column:
    """A field of the labels' images, or else one that every image has."""
    columns: dict[str, Column] = dict(data.images.attributes)
    columns.setdefault("width", data.images.size[0])
    columns.setdefault("height", data.images.size[1])
    if heading(name) == "folder":
        columns.setdefault("folder", _folders(data))
    known = {heading(other): other for other in columns}
    if name not in columns and heading(name) not in known:
        raise InputError(
            "unknown-attribute",
            f"The labels' images have no field called {name!r}."
            f" {nearest_names(name, [*columns, 'folder'])}"
            " --image-attributes FILE adds fields from a CSV file.",
        )
    return columns[name] if name in columns else columns[known[heading(name)]]


def _folders(data: Dataset) -> Column:
    """Each image's folder, less what all the folders begin with."""
    paths: Iterable[str] = data.images.names
    if not any(re.search(r"[/\\]", name) for name in paths) and any(data.images.files):
        paths = [file or "" for file in data.images.files]
    folders = [re.split(r"[/\\]", path)[:-1] for path in paths]
    named = [parts for parts in folders if parts]
    parents = zip(*(parts[:-1] for parts in named), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, parents)))
    return np.array(["/".join(parts[shared:]) for parts in folders], dtype=object)


def _is_a_measurement(name: str, values: Floats) -> bool:
    """Whether a number is better cut into ranges than listed by value, as an id is."""
    if (values != np.round(values)).any():
        return len(values) > _MOST_FRACTIONS
    is_id = re.search(r"(^|[\W_])(id|ID)$|[a-z]Id$", name) is not None
    return len(values) > _MOST_WHOLE_NUMBERS and not is_id


def _ranges(column: Floats, borders: list[float]) -> dict[str, Flags]:
    """Each range includes its lower border."""
    if not borders:
        quartiles = np.nanquantile(column, _QUARTILES, method="higher")
        for digits in range(3, 18):
            borders = sorted({float(f"{border:.{digits}g}") for border in quartiles})
            if len(borders) == len(set(quartiles)):
                break
    groups = {f"under {borders[0]:.15g}": column < borders[0]}
    for low, high in pairwise(borders):
        groups[f"{low:.15g} to {high:.15g}"] = (column >= low) & (column < high)
    groups[f"{borders[-1]:.15g} and up"] = column >= borders[-1]
    return groups


def _in_natural_order(values: Iterable[str]) -> list[str]:
    """`cam2` comes before `cam10`."""
    return sorted(
        values, key=lambda text: re.sub(r"\d+", lambda n: n[0].zfill(20), text.casefold())
    )
