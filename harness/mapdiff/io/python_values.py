"""Ground truth and detections as a program holds them.

Other libraries' types are known by their attributes, so that none of them is imported.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from types import GenericAlias
from typing import Any

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations, Category
from mapdiff.io.formats import box_table, coco_shapes
from mapdiff.io.parsing import json_files, tables
from mapdiff.io.python_images import read_images
from mapdiff.io.python_shapes import as_array, coco_records

_WANTED = (
    "Give a path, COCO's dict or list, a table, or a list with an item for each image, such as"
    " a dict of boxes, labels and scores."
)


def read_value(value: Any, source: str, detections: bool, geometry: Geometry | None) -> Annotations:
    """Read one side from a Python value. `source` is what messages call it."""
    if isinstance(getattr(value, "dataset", None), Mapping):  # pycocotools and its rewrites
        value = value.dataset
    if hasattr(value, "with_format") and "objects" in (getattr(value, "features", None) or ()):
        from mapdiff.io.formats.hugging_face import read_dataset

        return read_dataset(value, source, detections)
    if hasattr(value, "to_pandas"):  # Polars and Arrow
        value = value.to_pandas()
    if hasattr(value, "iloc"):
        return box_table.read_table(tables.from_frame(value, source), detections)
    if isinstance(value, Mapping) and "annotations" in value:
        return read_coco_dataset(value, source, geometry)
    if hasattr(value, "annotations") and hasattr(value, "classes"):  # supervision's data set
        annotations = read_images(value.annotations.items(), source, detections, geometry)
        classes = [Category(c.id, value.classes[int(c.id or 0)]) for c in annotations.classes]
        return replace(annotations, classes=classes)
    if hasattr(value, "orig_shape") or hasattr(value, "xyxy") or _is_dict_of_one_image(value):
        value = [value]
    if isinstance(value, Mapping):
        return read_images(value.items(), source, detections, geometry)
    if getattr(value, "ndim", None) == 2:
        return _read_array(as_array(value), source, detections)
    is_scalar = getattr(value, "ndim", None) == 0
    if not isinstance(value, Iterable) or isinstance(value, bytes) or is_scalar:
        kind = type(value).__name__
        raise InputError("format", f"{source} is of type {kind}, which holds no boxes. {_WANTED}")
    items = list(value)
    if not items or (isinstance(items[0], Mapping) and not _is_dict_of_one_image(items[0])):
        if items and _are_rows_of_a_table(items):
            return box_table.read_table(tables.from_records(items, source), detections)
        return read_coco_results(items, source, geometry)
    return read_images(((None, item) for item in items), source, detections, geometry)


def with_ids_of_targets(predictions: Any, targets: Any) -> Any:
    """A loop's two lists pair up by position, though only its targets have an `image_id`."""
    if not isinstance(targets, list | tuple) or len(targets) != len(predictions):
        return predictions
    if not all(_is_dict_of_one_image(item) for item in (*predictions, *targets)):
        return predictions
    if any(item.get("image_id") is not None for item in predictions):
        return predictions
    ids = [target.get("image_id") for target in targets]
    if len(set(map(str, ids))) < len(ids):  # a fault to report of the targets
        return predictions
    return [{**item, "image_id": key} for item, key in zip(predictions, ids, strict=True)]


def read_coco_dataset(
    dataset: Mapping[str, Any], source: str, geometry: Geometry | None
) -> Annotations:
    """Read the dict that a COCO file holds."""
    records, held = coco_records(dataset["annotations"], geometry)
    decode = partial(json_files.from_python, {**dataset, "annotations": records}, source=source)
    return coco_shapes.dataset_from(decode, source, geometry, held)


def _is_dict_of_one_image(value: Any) -> bool:
    return isinstance(value, Mapping) and ("boxes" in value or "labels" in value)


def _are_rows_of_a_table(items: list[Any]) -> bool:
    """Whether these are what `DataFrame.to_dict("records")` gives, and not COCO's results."""
    first = items[0]
    if "bbox" in first or coco_shapes.geometries_of(first):
        return False
    if not all(isinstance(row, Mapping) for row in items):
        return False
    return not box_table.lacking_columns({tables.heading(str(key)) for key in set().union(*items)})


def read_coco_results(items: list[Any], source: str, geometry: Geometry | None) -> Annotations:
    """Read the list that a file of COCO results holds."""
    records, held = coco_records(items, geometry)

    def decode(record_type: Any) -> list[Any]:
        return [json_files.from_python(records, GenericAlias(list, record_type), source)]

    return coco_shapes.results_from(decode, source, geometry, held)


def _read_array(array: Any, source: str, detections: bool) -> Annotations:
    """Read one array for all images, which has the columns that pycocotools takes."""
    names = ["image_id", "x", "y", "w", "h", "score", "category_id"]
    if not detections:
        names.remove("score")
    if array.shape[1] != len(names):
        raise InputError(
            "format",
            f"{source} has {array.shape[1]} columns. One array for all images takes"
            f" {', '.join(names)}. For one array an image, give a list or a dict of them.",
        )
    headings = [name.replace("_", "") for name in names]
    table = tables.Table(
        source, headings, lambda index: array[:, index], lambda row: f"{source}, row {row}"
    )
    return box_table.read_table(table, detections)
