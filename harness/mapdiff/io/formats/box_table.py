"""A table with one box a row, its columns known by their headings. Open Images' CSV files are such."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.attributes import Attributes, Columns
from mapdiff.data.messages import InputError, examples
from mapdiff.io.annotations import (
    Annotations,
    Category,
    Image,
    could_be_corners,
    image_called,
    known_side,
    plain,
)
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import table_columns
from mapdiff.io.formats.columns import attribute_column, coded_classes, scores_if_any, units_of
from mapdiff.io.formats.label_folders import SPLIT_NAME
from mapdiff.io.formats.source import Source
from mapdiff.io.formats.table_columns import BOX, CLASS_NAME, FLAGS, FRAME, IMAGE, BoxColumns
from mapdiff.io.formats.unrecognised import table_advice
from mapdiff.io.metadata.splits import sole_split
from mapdiff.io.parsing import tables
from mapdiff.io.parsing.tables import Table

_NEEDED = ((*IMAGE, *FRAME, "name"), BOX)
_NAMES_A_FILE = re.compile("file|stem|path|name")
# A cell of `box` as Ultralytics' to_csv and to_json write it.
_KEYED_CORNERS = r"^\{.x1.:(.*).y1.:(.*).x2.:(.*).y2.:(.*)\}$"
# Columns of few values that are known not to be a class.
_NO_CLASS = re.compile(
    r"source|split|fold|track|^is|occlu|trunc|width|height|^(id|index|)$|^unnamed"
)


def claims(source: Source) -> bool:
    if source.kind == "json":
        header = set(map(tables.heading, source.keys))
        is_flat = source.opening.startswith(b"[") or source.is_json_lines
        return is_flat and not lacking_columns(header)
    return source.kind == "parquet" or tables.has_header(source.lines, _NEEDED)


def read(source: Source) -> Annotations:
    if source.kind == "json":
        table: Table | None = tables.from_records(source.records(dict), str(source.path))
    elif source.kind == "parquet":
        table = tables.read_parquet(source.path)
    else:
        table = tables.read_csv(source.path, _NEEDED)
    assert table
    any_class = source.options.classes == "any"
    # JSON is read while the detections are, so their images could not pick its split.
    if not source.is_detections and source.kind != "json" and (splits := _splits_of(table)):
        parts = {name: read_table(part, False, any_class) for name, part in splits.items()}
        images = {name: part.images for name, part in parts.items()}
        if split := sole_split(images, source.path, source.options, source.detections):
            return replace(parts[split], split=split)
    return read_table(table, source.is_detections, any_class)


def _splits_of(table: Table) -> dict[str, Table]:
    """The rows of each split, if a column names several, such as train and test."""
    if not (column := table.find("split", "subset", "set")):
        return {}
    names, codes = table.codes(column)
    if len(names) < 2 or not all(map(SPLIT_NAME.match, names)):
        return {}
    return {name: table.take(np.flatnonzero(codes == code)) for code, name in enumerate(names)}


def lacking_columns(header: Collection[str]) -> str:
    """What a table with these headings needs besides, or nothing."""
    lacking = []
    if set(header).isdisjoint(_NEEDED[0]):
        lacking.append("a column for the image")
    if table_columns.box_columns(header) is None:
        lacking.append("four columns for the box")
    return " and ".join(lacking)


def read_table(table: Table, is_detections: bool, any_class: bool = False) -> Annotations:
    """`any_class` says that the user does not care whether some column is the class."""
    image_columns, box = table_columns.image_columns(table), table_columns.box_columns(table.header)
    if not image_columns or not box:
        lacking = lacking_columns(table.header) or "a column for the image"
        message = f"{table.source} lacks {lacking}: it has {examples(table.headings, 12)}."
        raise InputError("format", f"{message} {table_advice(is_detections)}")
    box = _settled_columns(table, box, image_columns[-1])
    class_column = table_columns.class_column(table, is_detections)
    score_column = table_columns.score_column(table, is_detections)
    numbers = _box_numbers(table, box.names)
    # A row with only an image says that the image is background.
    has_box = ~np.isnan(numbers).all(axis=0)
    rows = np.flatnonzero(has_box | table.filled(class_column) if class_column else has_box)
    for column in (image_columns[-1], class_column):
        if column and not (filled := table.filled(column)[rows]).all():
            raise InputError(
                "malformed", f"{table.place(rows[filled.argmin()])}: {column} is empty."
            )

    _refuse_totals(table, numbers[:, rows], rows)
    if is_detections:
        _refuse_several_models(table)

    images, image_of, first_rows = _images(table, image_columns, box.names)
    flags = {flag: column for flag, names in FLAGS.items() if (column := table.find(*names))}
    used = {*image_columns[-1:], *box.names, class_column, score_column, *flags.values(), "area"}
    further = [name for name in table.header if name and name not in used]
    if class_column is None and not any_class:
        _refuse_possible_classes(table, [n for n in further if n not in image_columns], rows)
    classes, label = _classes(table, class_column, rows)
    if class_column and not is_detections:
        classes = _with_class_ids(
            table, class_column, classes, rows[np.unique(label, return_index=True)[1]]
        )
    columns: dict[str, Any] = {flag: table.numbers(name)[rows] > 0 for flag, name in flags.items()}
    if table.find("area"):
        columns["area"] = table.numbers("area")[rows]
    numbers = numbers[:, rows]
    if box.names == ["bbox"] and len(rows) and could_be_corners(numbers):
        box = box._replace(open_layouts=("xywh",))  # as in COCO, unless the numbers rule that out
    score = None
    if score_column:
        score = scores_if_any(table.numbers(score_column)[rows], is_detections)
    annotations = Annotations(
        table.source,
        images,
        classes,
        image_of[rows],
        label,
        numbers,
        lambda row: table.place(rows[row]),
        BoxFormat(box.layout, units_of(numbers)),
        score=score,
        columns=columns,
        open_layouts=box.open_layouts,
        lists_images=False,
        lists_classes=False,
        has_classes=class_column is not None,
    )
    if is_detections:
        return annotations
    texts = {
        table.written(name): table.codes(name) for name in further if table.header.count(name) == 1
    }
    return replace(
        annotations,
        attributes=Attributes(partial(_attributes, texts)).take(rows),
        image_attributes=Attributes(partial(_attributes, _of_images(texts, image_of, first_rows))),
    )


def _settled_columns(table: Table, box: BoxColumns, image: str) -> BoxColumns:
    """The box's columns, as the cells and the other headings bear them out."""
    if box.names == ["box"] and table.text_cells("box").matching(_KEYED_CORNERS).any():
        return BoxColumns(box.names, "xyxy")
    if (settled := table_columns.without_image_size(table, box, image)) is None:
        sides = " and ".join(map(table.written, box.names[2:]))
        message = (
            f"{table.source}: {sides} are the image's size, since all of an image's rows have the"
            " same. Call the box's own sides box_width and box_height."
        )
        raise InputError("format", message)
    angle = table.find("angle", "theta", "rotation")
    if angle and settled.layout != "xyxy" and not all(map(_is_zero, table.codes(angle)[0])):
        message = (
            f"{table.source} has a column {table.written(angle)}, but a table's boxes are upright."
            " Give rotated boxes in DOTA's, YOLO's or COCO's format. If these are not rotated,"
            " rename the column."
        )
        raise InputError("format", message)
    return settled


def _is_zero(text: str) -> bool:
    return not text.strip("-0.,")


def _images(table: Table, columns: list[str], box: list[str]) -> tuple[list[Image], Ints, Ints]:
    """The images in order of name, each row's image (-1 if it has none), and each image's first row."""
    texts, codes = zip(*map(table.codes, columns), strict=True)
    key = np.ravel_multi_index(codes, [max(len(values), 1) for values in texts])
    _, first_rows, key_of = np.unique(key, return_index=True, return_inverse=True)
    parts = [
        [values[code] for code in by_row[first_rows].tolist()]
        for values, by_row in zip(texts, codes, strict=True)
    ]
    if len(columns) > 1:  # 7, 007 and 7.0 are one frame
        parts[-1] = [str(plain(text.removesuffix(".0"))) for text in parts[-1]]
    names = ["/".join(cells) if cells[-1] else "" for cells in zip(*parts, strict=True)]
    row_of = dict(zip(names, first_rows.tolist(), strict=True))
    ordered = sorted(filter(None, row_of), key=lambda n: (isinstance(plain(n), str), plain(n)))
    index = {name: place for place, name in enumerate(ordered)}
    first_rows = np.array([row_of[name] for name in ordered], np.int64)
    named = zip(ordered, *_image_sizes(table, box, first_rows), strict=True)
    if _NAMES_A_FILE.search(columns[-1]):
        images = [Image(None, name, width, height) for name, width, height in named]
    else:
        images = [image_called(name, width, height) for name, width, height in named]
    return images, np.array([index.get(name, -1) for name in names], np.int64)[key_of], first_rows


def _classes(table: Table, column: str | None, rows: Ints) -> tuple[list[Category], Ints]:
    if column is None:
        return [Category(name="object")], np.zeros(len(rows), np.int64)
    texts, codes = table.codes(column)
    used, word_of = np.unique(codes[rows], return_inverse=True)
    classes, label = coded_classes([texts[code] for code in used.tolist()], word_of)
    if column in (*CLASS_NAME, "name"):  # a name is a name, even if it is a number
        classes = [Category(name=category.name or str(category.id)) for category in classes]
    return classes, label


def _with_class_ids(
    table: Table, column: str, classes: list[Category], first_rows: Ints
) -> list[Category]:
    """Labels that give a number beside each name say what the detections' numbers mean."""
    are_named = all(category.id is None for category in classes)
    if not are_named or not (id_column := table_columns.class_number_column(table, column)):
        return classes
    ids = table.numbers(id_column)[first_rows].tolist()
    if not all(number.is_integer() for number in ids):
        return classes
    return [own._replace(id=int(number)) for own, number in zip(classes, ids, strict=True)]


def _refuse_possible_classes(table: Table, columns: list[str], rows: Ints) -> None:
    """A class column under a heading that is not known would turn several classes into one."""
    for column in columns:
        if _NO_CLASS.search(column):
            continue
        texts, codes = table.codes(column)
        values = [texts[code] for code in np.unique(codes[rows]).tolist()]
        has_fractions = any(re.match(r"-?\d*[.,]\d*[1-9]", value) for value in values)
        if 1 < len(values) < len(rows) and not has_fractions:
            message = (
                f"{table.source} has no column called class, but {table.written(column)}"
                f" ({examples(values)}) may be one. Rename it, or give --classes any for one class."
            )
            raise InputError("format", message, choices=[["--classes", "any"]])


def _refuse_several_models(table: Table) -> None:
    """Each model's boxes would count as false positives beside the other's."""
    column = table.find("model", "modelname")
    if column and len(models := list(filter(None, table.codes(column)[0]))) > 1:
        message = (
            f"{table.source} has the detections of several models ({examples(models)}). Save a file"
            f" for each. To score them as one, rename the column {table.written(column)}."
        )
        raise InputError("format", message)


def _refuse_totals(table: Table, numbers: Floats, rows: Ints) -> None:
    """A spreadsheet's row of totals would pass for a box where no class column gives it away."""
    if len(rows) < 4 or not np.isfinite(numbers).all() or not numbers[:, -1].all():
        return
    with np.errstate(over="ignore"):
        is_total = np.allclose(numbers[:, :-1].sum(axis=1), numbers[:, -1], rtol=1e-6)
    if is_total:
        message = f"{table.place(rows[-1])}: this row holds the columns' totals. Remove it."
        raise InputError("malformed", message)


def _box_numbers(table: Table, columns: list[str]) -> Floats:
    if len(columns) == 4:
        return np.array([table.numbers(name) for name in columns])
    if len(columns) == 8:
        corners = np.array([table.numbers(name) for name in columns]).reshape(4, 2, -1)
        return np.vstack([corners.min(axis=0), corners.max(axis=0)])
    packed = table.text_cells(columns[0])
    if columns == ["box"]:
        packed = packed.replaced(_KEYED_CORNERS, r"\1 \2 \3 \4")
    words, counts = packed.replaced(r"[,;()\[\]]|np\.[a-z]+\d+", " ").words()
    if (wrong := (counts != 0) & (counts != 4)).any():
        place = table.place(int(wrong.argmax()))
        raise InputError("malformed", f"{place}: {columns[0]} is not four numbers.")
    rows = np.flatnonzero(counts)
    boxes = np.full((4, len(counts)), np.nan)
    cells = words.take(np.arange(len(words)))
    boxes[:, rows] = cells.numbers(lambda n: table.place(rows[n // 4]), columns[0]).reshape(-1, 4).T
    return boxes


def _image_sizes(table: Table, box: list[str], rows: Ints) -> list[list[float]]:
    """The widths and heights. `width` and `height` are the image's when they are not the box's."""
    width, height = table.find("imagewidth", "imgwidth"), table.find("imageheight", "imgheight")
    if not width and table.find("width") and not _is_box_width(table, box):
        width, height = "width", table.find("height")
    elif not width and "width" in box:
        width, height = table.find("w"), table.find("h")
    if not width or not height:
        return [[known_side(None)] * len(rows)] * 2
    return [list(map(known_side, table.numbers(name)[rows].tolist())) for name in (width, height)]


def _is_box_width(table: Table, box: list[str]) -> bool:
    """Whether the column `width` is the box's. Some tables give corners and the box's size too."""
    if "width" in box or len(box) != 4:
        return "width" in box
    with np.errstate(all="ignore"):
        spare = table.numbers("width") - (table.numbers(box[2]) - table.numbers(box[0]))
    return not (np.abs(spare) > 1.01).any()


_Coded = dict[str, tuple[list[str], Ints]]  # by heading: the different texts, and each row's


def _of_images(columns: _Coded, image_of: Ints, first_rows: Ints) -> _Coded:
    """The columns that have one value on each image."""
    rows = np.flatnonzero(image_of >= 0)
    return {
        name: (texts, codes[first_rows])
        for name, (texts, codes) in columns.items()
        if (codes[first_rows[image_of[rows]]] == codes[rows]).all()
    }


def _attributes(columns: _Coded) -> Columns:
    return {
        name: by_code[codes]
        for name, (texts, codes) in columns.items()
        if (by_code := attribute_column(texts)) is not None
    }
