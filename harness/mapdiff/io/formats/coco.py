"""COCO data sets: ground truth, or detections where the annotations have scores."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field

from mapdiff.data.arrays import Ints
from mapdiff.data.attributes import Attributes
from mapdiff.data.messages import Finding, InputError, counted, examples
from mapdiff.io.annotations import Annotations, Category, Codes, Image, Key, known_side, plain
from mapdiff.io.formats.coco_attributes import FurtherFields
from mapdiff.io.parsing.json_files import box_columns


class CocoImage(Struct, gc=False):
    id: Key
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    neg_category_ids: list[Key] | None = None
    not_exhaustive_category_ids: list[Key] | None = None
    # These tell which benchmark a file belongs to.
    im_name: Any = None
    crowd_index: Any = field(default=None, name="crowdIndex")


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
    # These tell which benchmark a file belongs to.
    height: Any = None
    vis_ratio: Any = None
    occlusion: Any = None


class CocoDataset(Struct):
    annotations: list[Annotation]
    images: list[CocoImage] | None = None
    categories: list[CocoCategory] | None = None


def place_in(source: str) -> Callable[[int], str]:
    return lambda row: f"{source}, at annotations[{row}]"


def read_dataset(dataset: CocoDataset, source: str, decode: Callable[[Any], Any]) -> Annotations:
    """Read a data set's boxes. `decode` gives it again as another type, for its further fields."""
    rows = dataset.annotations
    all_images, all_categories = dataset.images or [], dataset.categories or []
    image_order = _in_id_order(all_images, source, "image", "file_name")
    images = [all_images[index] for index in image_order]
    category_order = _in_id_order(all_categories, source, "category", "name")
    categories = [all_categories[index] for index in category_order]
    image_ids, image = _numbered(images, [row.image_id for row in rows])
    class_ids, label = _numbered(categories, [row.category_id for row in rows])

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
    further = FurtherFields(decode, source)
    annotations = Annotations(
        source,
        list(map(_image_of, images)) or [Image(key) for key in image_ids],
        [Category(c.id, None if c.name is None else str(c.name)) for c in categories]
        or [Category(key) for key in class_ids],
        image,
        label,
        box_columns([row.bbox for row in rows]),
        place=place_in(source),
        score=np.array([row.score for row in rows]) if has_scores else None,
        columns=_object_columns(rows),
        attributes=Attributes(further.of_annotations),
        image_attributes=Attributes(further.of_images).take(np.array(image_order, int)),
        findings=findings,
        benchmark=_benchmark_of(dataset),
        lists_images=bool(images),
        lists_classes=bool(categories),
    )
    return _with_federation(annotations, images, categories, class_ids)


def _image_of(record: CocoImage) -> Image:
    name = record.file_name
    if name is None and isinstance(record.im_name, str):
        name = record.im_name
    return Image(record.id, name, known_side(record.width), known_side(record.height))


def _benchmark_of(dataset: CocoDataset) -> str:
    """The pedestrian benchmark whose own fields every annotation has, if there is one."""
    rows = dataset.annotations
    if not rows or not dataset.images or any(row.height is None for row in rows):
        return ""
    if all(row.vis_ratio is not None for row in rows):
        return "citypersons"
    if dataset.images[0].im_name and all(row.occlusion is not None for row in rows):
        return "kaist"
    return ""


def id_order(key: Key) -> tuple[bool, Key]:
    """A sort key that puts numbers, also those written as text, in order and before names."""
    return isinstance(plain(key), str), plain(key)


def _in_id_order(records: Sequence[Any], source: str, noun: str, name: str) -> list[int]:
    """The place of one record for each id. A record may be repeated, but not under another name."""
    by_id: dict[Key, int] = {}
    for index, record in enumerate(records):
        other = records[by_id.setdefault(plain(record.id), index)]
        if getattr(other, name) != getattr(record, name):
            names = f"{getattr(other, name)!r} and {getattr(record, name)!r}"
            message = f"{source}: the {noun} id {record.id} is given to both {names}."
            raise InputError("id-repeated", message)
    return [by_id[key] for key in sorted(by_id, key=id_order)]


def _numbered(declared: Iterable[Any], used: list[Key]) -> tuple[Codes[Key], Ints]:
    """Codes for the declared ids and then the others, and the code of each use."""
    codes, written = Codes[Key](), Codes[Key]()
    codes.of(plain(record.id) for record in declared)
    uses = written.of(used)
    codes.of(sorted(map(plain, written), key=id_order))
    return codes, codes.of(map(plain, written))[uses]


def _annotation_ids(ids: list[Any]) -> tuple[Ints, Ints]:
    """Each annotation's id as a number, and the last row that has the same id."""
    last: Ints = np.arange(len(ids))
    if len(distinct := set(ids)) < len(ids):
        row_of = dict(zip(ids, range(len(ids)), strict=True))
        last = np.array([row if key is None else row_of[key] for row, key in enumerate(ids)], int)
    if set(map(type, ids)) <= {int}:
        with suppress(OverflowError):
            return np.fromiter(ids, np.int64, len(ids)), last
    # Stand-ins keep what matters to evaluators: which ids are 0, and which are shared.
    is_zero = np.isin(last, [last[ids.index(key)] for key in (0, "0") if key in distinct])
    return np.where(is_zero, 0, last + 1), last


def _object_columns(rows: list[Annotation]) -> dict[str, Any]:
    own_ids, last = _annotation_ids([row.id for row in rows])
    marked = [  # most rows have none of these, and are looked at only once
        index
        for index, row in enumerate(rows)
        if row.iscrowd or row.difficult or row.ignore or row.outline
    ]

    def column(name: str, kind: type) -> Any:
        values: Any = np.zeros(len(rows), kind)
        values[marked] = [getattr(rows[index], name) or 0 for index in marked]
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


def _with_federation(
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
