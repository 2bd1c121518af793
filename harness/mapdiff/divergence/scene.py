"""A scene: a data set small enough to read, draw and shrink."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from mapdiff.io.to_coco import Json

Box = tuple[float, float, float, float]  # x, y, width, height
Feature = Literal[
    "ties", "crowds", "difficult", "ignore", "ids", "federated", "outlines", "negative", "many"
]
FEATURES: tuple[Feature, ...] = get_args(Feature)

SIDE = 256  # of every image
SQUARE: Box = (0, 0, 20, 20)
FAR: Box = (150, 150, 20, 20)


def moved(box: Box, x: float, y: float) -> Box:
    return round(box[0] + x, 6), round(box[1] + y, 6), box[2], box[3]


class Gap(NamedTuple):
    """Two evaluators' values of one metric on a scene."""

    size: float
    metric: str
    a: float | None
    b: float | None

    @classmethod
    def between(cls, metric: str, a: float | None, b: float | None) -> "Gap":
        return cls(float(a != b) if a is None or b is None else abs(a - b), metric, a, b)


class Object(NamedTuple):
    """A ground-truth box."""

    box: Box
    image: int = 1
    label: int = 1
    crowd: bool = False
    difficult: bool = False
    ignore: bool = False
    id: int | None = None  # None: an id of its own
    polygon_from: int | None = None  # drawn as a polygon that starts at this corner


class Detection(NamedTuple):
    """A predicted box."""

    box: Box
    score: float = 0.9
    image: int = 1
    label: int = 1


@dataclass(frozen=True)
class Scene:
    """Ground truth and detections. Images and classes count from 1, up to the highest in use."""

    objects: tuple[Object, ...] = ()
    detections: tuple[Detection, ...] = ()
    unused_classes: int = 0
    federated: bool = False  # an image is verified only for the classes of its objects
    partial: bool = False  # no image is exhaustively annotated
    class_names: tuple[str, ...] = ()  # always declared; further ones are named like c3

    def __len__(self) -> int:
        return len(self.objects) + len(self.detections)

    @property
    def has_counted_object(self) -> bool:
        """Whether every tool counts some object. If not, AP is 0, NaN, -1 or an error by accident."""
        return any(
            not (item.crowd or item.difficult or item.ignore) and min(item.box[2:]) > 0
            for item in self.objects
        )

    @property
    def is_exact(self) -> bool:
        """Whether its coordinates and their sums are the same in float32 as in float64."""
        rows = self.objects + self.detections
        return all(value * 1024 % 1 == 0 for row in rows for value in row.box)

    @property
    def features(self) -> set[Feature]:
        objects, scores = self.objects, [detection.score for detection in self.detections]
        has: dict[Feature, bool] = {
            "ties": len(set(scores)) < len(scores),
            "crowds": any(item.crowd for item in objects),
            "difficult": any(item.difficult for item in objects),
            "ignore": any(item.ignore for item in objects),
            "ids": any(item.id is not None for item in objects),
            "federated": self.federated or self.partial,
            "outlines": any(item.polygon_from is not None for item in objects),
            "negative": any(min(row.box[2:]) < 0 for row in objects + self.detections),
            "many": len(self) > 50,
        }
        return {feature for feature in has if has[feature]}

    def class_name(self, label: int) -> str:
        return self.class_names[label - 1] if label <= len(self.class_names) else f"c{label}"

    def to_coco(self) -> tuple[Json, list[Json]]:
        """A COCO data set and a list of results."""
        rows: list[Object | Detection] = [*self.objects, *self.detections]
        classes = max(1, len(self.class_names), *(row.label for row in rows)) + self.unused_classes
        images = max((row.image for row in rows), default=1)
        dataset = {
            "info": {},
            "images": [self._image_record(image) for image in range(1, images + 1)],
            "categories": [
                {"id": label, "name": self.class_name(label)} for label in range(1, classes + 1)
            ],
            "annotations": [_annotation(item, place) for place, item in enumerate(self.objects, 1)],
        }
        results = [
            {"image_id": d.image, "category_id": d.label, "bbox": list(d.box), "score": d.score}
            for d in self.detections
        ]
        return dataset, results

    def _image_record(self, image: int) -> Json:
        record: Json = {"id": image, "file_name": f"{image}.jpg", "width": SIDE, "height": SIDE}
        if self.federated:
            record["neg_category_ids"] = []
        if self.partial:
            labels = {item.label for item in self.objects if item.image == image}
            record["not_exhaustive_category_ids"] = sorted(labels)
        return record


def _annotation(item: Object, place: int) -> Json:
    width, height = item.box[2:]
    record = {
        "id": place if item.id is None else item.id,
        "image_id": item.image,
        "category_id": item.label,
        "bbox": list(item.box),
        "area": width * height,
        "iscrowd": int(item.crowd),
        **{flag: 1 for flag in ("difficult", "ignore") if getattr(item, flag)},
    }
    if item.polygon_from is not None:
        record["mapdiff_outline"] = 1 + item.polygon_from
    return record
