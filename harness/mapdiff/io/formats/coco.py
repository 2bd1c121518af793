"""COCO data sets: ground truth, or detections where the annotations have scores."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import Raw, Struct, field, json

from mapdiff.data.arrays import Ints
from mapdiff.data.attributes import Attributes
from mapdiff.data.messages import Finding, InputError, counted, examples
from mapdiff.io.annotations import Annotations, Category, Codes, Image, Key, known_side, plain
from mapdiff.io.formats.coco_attributes import FurtherFields
from mapdiff.io.formats.coco_rows import Rows
from mapdiff.io.parsing.json_files import FAULTS, blocks_in, records_in_chunks

Listed = TypeVar("Listed")  # a list of records, or their JSON text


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
    supercategory: Any = None


class CocoDataset(Struct, Generic[Listed]):
    annotations: Listed
    images: list[CocoImage] | None = None
    categories: list[CocoCategory] | None = None


def place_in(source: str) -> Callable[[int], str]:
    return lambda row: f"{source}, at annotations[{row}]"


def in_chunks(
    decode: Callable[[Any], Any], text: bytes | None, record: Any
) -> tuple[CocoDataset[Any], Iterable[list[Any]]]:
    """A data set, and its annotations as `record`s. Given its JSON text, they come a chunk at a time."""
    whole, outline = CocoDataset[list[record]], None
    if text is not None:
        with suppress(*FAULTS):  # `decode` says where the fault is
            outline = json.decode(text, type=CocoDataset[Raw], strict=False)
    if outline is None:
        dataset = decode(whole)
        return dataset, [dataset.annotations]
    blocks = blocks_in(outline.annotations)
    return outline, records_in_chunks(blocks, record, lambda: decode(whole).annotations)


def read_dataset(
    dataset: CocoDataset[Any], rows: Rows, source: str, decode: Callable[[Any], Any]
) -> Annotations:
    """`decode` gives the data set again as another type, for its further fields."""
    all_images, all_categories = dataset.images or [], dataset.categories or []
    image_order = _in_id_order(all_images, source, "image", "file_name")
    images = [all_images[index] for index in image_order]
    category_order = _in_id_order(all_categories, source, "category", "name")
    categories = [all_categories[index] for index in category_order]
    image_ids, image = _numbered(images, rows.images, rows.image)
    class_ids, label = _numbered(categories, rows.classes, rows.label)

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
            if stray == len(codes):
                raise InputError(f"{noun}-unknown", f"{message} That is all of them.")
            findings.append(Finding(f"annotation-{noun}-unknown", message, stray))
    further = FurtherFields(decode, source)
    annotations = Annotations(
        source,
        list(map(_image_of, images)) or [Image(key) for key in image_ids],
        [Category(c.id, None if c.name is None else str(c.name)) for c in categories]
        or [Category(key) for key in class_ids],
        image,
        label,
        rows.boxes,
        place=place_in(source),
        score=rows.score,
        columns=rows.columns,
        attributes=Attributes(further.of_annotations),
        image_attributes=Attributes(further.of_images).take(np.array(image_order, int)),
        findings=findings,
        benchmark=_benchmark_of(all_images, rows.benchmark_fields),
        lists_images=bool(images),
        lists_classes=bool(categories),
        first_class_is_heading=_starts_with_heading(categories) and not (label == 0).any(),
    )
    return _with_federation(annotations, images, categories, class_ids)


def _image_of(record: CocoImage) -> Image:
    name = record.file_name
    if name is None and isinstance(record.im_name, str):
        name = record.im_name
    return Image(record.id, name, known_side(record.width), known_side(record.height))


def _starts_with_heading(categories: list[CocoCategory]) -> bool:
    """Roboflow lists the name of the whole data set as category 0, above the real ones."""
    if len(categories) < 2 or categories[0].id != 0 or categories[0].name is None:
        return False
    return all(other.supercategory == categories[0].name for other in categories[1:])


def _benchmark_of(images: list[CocoImage], fields: set[str]) -> str:
    """The pedestrian benchmark whose own fields every annotation has, if there is one."""
    if images and {"height", "vis_ratio"} <= fields:
        return "citypersons"
    if images and images[0].im_name and {"height", "occlusion"} <= fields:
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


def _numbered(declared: Iterable[Any], written: Codes[Key], uses: Ints) -> tuple[Codes[Key], Ints]:
    """Codes for the declared ids and then the others, and the code of each use."""
    codes = Codes[Key]()
    codes.of(plain(record.id) for record in declared)
    codes.of(sorted(map(plain, written), key=id_order))
    return codes, codes.of(map(plain, written))[uses]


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
