"""COCO data sets: ground truth, or detections where the annotations have scores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field

from mapdiff.data.messages import Finding, InputError, counted, examples
from mapdiff.io.annotations import Annotations, Category, Codes, Image, Key, known_side, plain
from mapdiff.io.parsing.json_files import box_columns


class CocoImage(Struct, gc=False):
    id: Key
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    neg_category_ids: list[Key] | None = None
    not_exhaustive_category_ids: list[Key] | None = None


class CocoCategory(Struct, gc=False):
    id: Key
    name: Key | None = None
    frequency: Key | None = None


class Annotation(Struct, gc=False):
    image_id: Key
    category_id: Key
    bbox: tuple[float, float, float, float]
    id: Key | None = None
    area: float | None = None
    iscrowd: bool | int | None = None
    difficult: bool | int | None = None
    ignore: bool | int | None = None
    score: float | None = None
    outline: Annotated[int, Meta(ge=0, lt=2**62)] = field(default=0, name="mapdiff_outline")


class CocoDataset(Struct):
    annotations: list[Annotation]
    images: list[CocoImage] | None = None
    categories: list[CocoCategory] | None = None


def read_dataset(dataset: CocoDataset, source: str) -> Annotations:
    rows = dataset.annotations
    images = in_id_order(dataset.images or [], source, "image", "file_name")
    categories = in_id_order(dataset.categories or [], source, "category", "name")
    image_ids, image = numbered(images, [row.image_id for row in rows])
    class_ids, label = numbered(categories, [row.category_id for row in rows])

    # What the annotations use but the lists leave out is marked -1, unless there is no list at all.
    findings = []
    for codes, ids, listed, noun in (
        (image, image_ids, len(images or image_ids), "image"),
        (label, class_ids, len(categories or class_ids), "category"),
    ):
        if stray := int((codes >= listed).sum()):
            codes[codes >= listed] = -1
            what = f"{counted(stray, 'annotation')} whose {noun} is not declared"
            message = f"Left out of {source}: {what} (id {examples(list(ids)[listed:])})."
            if stray == len(rows):
                raise InputError(f"{noun}-unknown", f"{message} That is all of them.")
            findings.append(Finding(f"annotation-{noun}-unknown", message, stray))
    has_scores = rows and all(row.score is not None for row in rows)
    annotations = Annotations(
        source,
        [Image(i.id, i.file_name, known_side(i.width), known_side(i.height)) for i in images]
        or [Image(key) for key in image_ids],
        [Category(c.id, None if c.name is None else str(c.name)) for c in categories]
        or [Category(key) for key in class_ids],
        image,
        label,
        box_columns([row.bbox for row in rows]),
        place=lambda row: f"{source}, at annotations[{row}]",
        score=np.array([row.score for row in rows]) if has_scores else None,
        columns=object_columns(rows),
        findings=findings,
        lists_images=bool(images),
        lists_classes=bool(categories),
    )
    return with_federation(annotations, images, categories, class_ids)


def id_order(key: Key) -> tuple[bool, Key]:
    return isinstance(plain(key), str), plain(key)


def in_id_order(records: Sequence[Any], source: str, noun: str, name: str) -> list[Any]:
    """One record an id. A record may be repeated, but not under another name."""
    by_id: dict[Key, Any] = {}
    for record in records:
        other = by_id.setdefault(plain(record.id), record)
        if getattr(other, name) != getattr(record, name):
            names = f"{getattr(other, name)!r} and {getattr(record, name)!r}"
            message = f"{source}: the {noun} id {record.id} is given to both {names}."
            raise InputError("id-repeated", message)
    return [by_id[key] for key in sorted(by_id, key=id_order)]


def numbered(declared: Iterable[Any], used: list[Key]) -> tuple[Codes[Key], Any]:
    """Codes for the declared ids and then the others, and the code of each use."""
    codes, spelled = Codes[Key](), Codes[Key]()
    codes.of(plain(record.id) for record in declared)
    uses = spelled.of(used)
    codes.of(sorted(map(plain, spelled), key=id_order))
    return codes, codes.of(map(plain, spelled))[uses]


def object_columns(rows: list[Annotation]) -> dict[str, Any]:
    ids, position = [row.id for row in rows], np.arange(len(rows))
    last, distinct = position, set(ids)
    if len(distinct) < len(rows):
        place = dict(zip(ids, range(len(rows)), strict=True))
        last = np.array([row if key is None else place[key] for row, key in enumerate(ids)], int)
    if all(type(key) is int and abs(key) < 2**63 for key in distinct):
        own_ids = np.array(ids, np.int64)
    else:  # stand-ins keep what matters to evaluators: which are 0, and which are shared
        zero = np.isin(last, [last[ids.index(key)] for key in (0, "0") if key in distinct])
        own_ids = np.where(zero, 0, last + 1)

    marked = [
        place for place, r in enumerate(rows) if r.iscrowd or r.difficult or r.ignore or r.outline
    ]

    def column(name: str, kind: type) -> Any:
        values: Any = np.zeros(len(rows), kind)
        values[marked] = [getattr(rows[place], name) or 0 for place in marked]
        return values

    return {
        "area": np.fromiter([row.area for row in rows], np.float64, len(rows)),
        "crowd": column("iscrowd", bool),
        "difficult": column("difficult", bool),
        "ignore": column("ignore", bool),
        "outline": column("outline", int),
        "id": own_ids,
        "last_with_id": last,
    }


def with_federation(
    annotations: Annotations,
    images: list[CocoImage],
    categories: list[CocoCategory],
    codes: Codes[Key],
) -> Annotations:
    def labels(ids: list[Key]) -> list[int]:
        return [
            codes[key] for key in map(plain, ids) if codes.get(key, len(codes)) < len(categories)
        ]

    absent, partial = {}, {}
    for index, image in enumerate(images):
        if image.neg_category_ids is not None:
            absent[index] = labels(image.neg_category_ids)
        if image.not_exhaustive_category_ids:
            partial[index] = labels(image.not_exhaustive_category_ids)
    frequency = {i: str(c.frequency) for i, c in enumerate(categories) if c.frequency}
    return replace(annotations, absent=absent, partial=partial, frequency=frequency)
