"""The match table and all else that the page's script draws, as one JSON value.

Each model's detections stand in order of falling score. Two models share their annotations, and
one numbering of images and classes.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapdiff.analysis.errors import MEANINGS, Kind
from mapdiff.analysis.errors.scored import Scored, highest_first
from mapdiff.analysis.errors.thresholds import Threshold
from mapdiff.analysis.report.assemble import SIZES
from mapdiff.analysis.report.examples import RELATIONS
from mapdiff.data.arrays import Floats, Ints
from mapdiff.matching.status import Status
from mapdiff.render.document import printable
from mapdiff.render.page.class_curves import ClassCurves
from mapdiff.render.page.encoding import Json, corners, floats, integers, shapes, skeleton_of
from mapdiff.render.page.model_payload import (
    ModelRows,
    annotation_rows,
    estimates,
    model_payload,
    size_of,
)
from mapdiff.render.page.photos import Photos, canvas_sizes, shareable_names
from mapdiff.render.short_names import short_names

if TYPE_CHECKING:
    from mapdiff.analysis.report import Report

MOST_DETECTIONS = 100_000  # at about 50 bytes each in the page
_MOST_SHAPE_BYTES = 2_000_000  # for the labels, and as much again for the detections
_WORST_OF_EACH = 100


class Cut(NamedTuple):
    """The lowest score that the page holds, or None if it holds all; and how many are lower."""

    floor: float | None
    left_out: int


def cut_for(report: "Report") -> Cut:
    """Leave out the lowest scores of a large run, but never one that its threshold keeps."""
    scores = np.concatenate([model.scored.detections.score for model in report.models])
    if len(scores) <= MOST_DETECTIONS:
        return Cut(None, 0)
    highest_left_out = np.partition(scores, -MOST_DETECTIONS - 1)[-MOST_DETECTIONS - 1]
    lowest_kept = scores[scores > highest_left_out].min(initial=scores.max())
    floor = min(Threshold(lowest_kept, highest_left_out).printed, report.threshold)
    left_out = int(np.count_nonzero(scores < floor))
    return Cut(floor if left_out else None, left_out)


def payload_of(report: "Report", cut: Cut, photos: Photos, curves: Sequence[ClassCurves]) -> Json:
    last = report.models[-1]
    classes, class_places = _one_numbering([model.classes for model in report.models])
    names, image_places = _one_numbering([model.data.images.names for model in report.models])
    floor = -np.inf if cut.floor is None else cut.floor
    rows = []
    for model, images, labels in zip(report.models, image_places, class_places, strict=True):
        score = model.scored.detections.score
        kept = highest_first(np.flatnonzero(score >= floor), score)
        rows.append(ModelRows(model, kept, images, labels, len(classes)))
    worst_images = _worst_images(report)
    image_rank = np.full(len(names), len(worst_images))
    image_rank[worst_images] = np.arange(len(worst_images))
    shape_bytes = _MOST_SHAPE_BYTES // len(rows)
    sets, set_of_image = _slice_sets(report, len(names))

    payload = {
        "protocol": printable(report.lead.protocol),
        "metric": report.lead.headline,
        "higherIsBetter": report.metric.higher_is_better,
        "missRate": report.has_miss_rate,
        "overlap": report.words.overlap,
        "threshold": report.threshold,
        "floor": cut.floor,
        "scoreRange": _score_range(rows),
        "statuses": [status.word for status in Status],
        "kinds": [_kind(kind, report) for kind in Kind],
        "relations": list(RELATIONS.values()),
        "hasDisputes": len(report.comparison) > 1,
        "sizes": SIZES if report.data.reading.has_pixels else [],
        "iouLevels": report.iou_levels,
        "skeleton": skeleton_of(report.data),
        "classes": list(map(printable, classes)),
        "shortClasses": short_names(classes, 24),
        "classIou": _class_iou(last.scored, len(classes)),
        "usedClasses": np.unique(np.concatenate([own.used_classes for own in rows])).tolist(),
        "sliceAttribute": printable(report.slice_attribute),
        "slices": [printable(part.name) for part in report.slices],
        "sliceImages": [part.images for part in report.slices],
        "sliceSets": sets,
        "imagesCounted": int(last.scored.images.sum()),
        "sliceImagesCounted": [
            int((last.scored.images & part.keep).sum()) for part in report.slices
        ],
        "images": _images(report, names, photos, worst_images)
        | {"sliceSet": integers(set_of_image)},
        "annotations": _annotations(report, image_rank),
        "models": [
            model_payload(own, other, drawn, image_rank, report.threshold, shape_bytes)
            for own, other, drawn in zip(rows, reversed(rows), curves, strict=True)
        ],
    }
    if report.change:
        payload["change"] = {
            "byClass": estimates(report.change.by_class, rows[-1]),
            "bySlice": estimates(report.change.by_slice),
            "classImages": integers(_images_by_class(last.scored, len(classes))),
        }
    return payload


def _one_numbering(lists: Sequence[Sequence[str]]) -> tuple[list[str], list[Ints]]:
    """The last list's names, then any that only the first has; and each list's places in that."""
    first, last = lists[0], lists[-1]
    if first == last:
        return list(last), [np.arange(len(last))] * len(lists)
    known = set(last)
    names = [*last, *(name for name in first if name not in known)]
    place = {name: index for index, name in enumerate(names)}
    return names, [np.array([place[name] for name in first], int), np.arange(len(last))]


def _padded(values: Floats, length: int, fill: float = 0) -> Floats:
    return np.pad(values, (0, length - len(values)), constant_values=fill)


def _class_iou(scored: Scored, classes: int) -> list[float]:
    """Each class's IoU threshold as it was written, without the last bits of a protocol's grid."""
    return _padded(scored.least_iou, classes, scored.rules.iou[0]).round(6).tolist()


def _images_by_class(scored: Scored, classes: int) -> Ints:
    """By class: the number of images that have an object of it."""
    groups = (scored.objects.image * classes + scored.objects.label)[scored.is_counted]
    return np.bincount(np.unique(groups) % max(classes, 1), minlength=classes)


def _kind(kind: Kind, report: "Report") -> Json:
    return {
        "key": report.words.name_of(kind).replace(" ", "-"),
        "name": report.words.name_of(kind),
        "meaning": MEANINGS[kind],
        "side": "fp" if kind < Kind.MISSED else "fn",
    }


def _score_range(rows: Iterable[ModelRows]) -> list[float]:
    """From 0 to 1, or the whole numbers around scores that lie outside that."""
    scores = np.concatenate([own.model.scored.detections.score[own.kept] for own in rows])
    return [float(np.floor(scores.min(initial=0))), float(np.ceil(scores.max(initial=1)))]


def _worst_images(report: "Report") -> list[int]:
    """The images of the first cards in each gallery, with those of equal rank together."""
    model = report.models[-1]
    detections, objects = model.scored.detections, model.scored.objects
    is_kept = detections.score >= report.threshold
    by_detection = [model.mistakes.kind >= 0, model.disputes.sentence >= 0]
    by_annotation = [model.scored.misses_at(report.threshold)]
    if report.change:
        by_annotation += [report.change.lost, report.change.gained]
    lists = [
        *(
            detections.image[highest_first(np.flatnonzero(flags & is_kept), detections.score)]
            for flags in by_detection
        ),
        *(objects.image[highest_first(rows, objects.area)] for rows in by_annotation),
        np.array([model.suspects.image_of(suspect) for suspect in model.suspects.ranked], int),
    ]
    heads = [images[:_WORST_OF_EACH] for images in lists]
    rank = np.concatenate([np.arange(len(images)) for images in heads])
    return list(dict.fromkeys(np.concatenate(heads)[np.argsort(rank, kind="stable")].tolist()))


def _images(report: "Report", names: list[str], photos: Photos, worst: list[int]) -> Json:
    """A width and a height of 0 are unknown."""
    size = np.nan_to_num(canvas_sizes(report.data), posinf=0)
    embedded = photos.embed(worst)
    for image, photo in embedded.items():
        if not size[:, image].all():
            size[:, image] = photo.width, photo.height
    return {
        "names": list(map(printable, shareable_names(names))),
        "width": floats(_padded(size[0], len(names))),
        "height": floats(_padded(size[1], len(names))),
        "embedded": {image: photo.address for image, photo in embedded.items()},
        "links": photos.links() if photos else [],
    }


def _slice_sets(report: "Report", images: int) -> tuple[list[list[int]], Ints]:
    """Each distinct set of slices that an image is in, and each image's place among those."""
    member: list[tuple[int, ...]] = [()] * images
    for place, part in enumerate(report.slices):
        for image in np.flatnonzero(part.keep).tolist():
            member[image] += (place,)
    places = {slices: place for place, slices in enumerate(dict.fromkeys(member))}
    return list(map(list, places)), np.array([places[slices] for slices in member], int)


def _annotations(report: "Report", image_rank: Ints) -> Json:
    scored = report.models[-1].scored
    objects = scored.objects[annotation_rows(scored)]
    by_need = np.argsort(image_rank[objects.image], kind="stable")
    return {
        "image": integers(objects.image),
        "label": integers(objects.label),
        "box": corners(objects),
        "area": floats(objects.area),
        "size": integers(size_of(objects.area, scored.rules)),
        "shapes": shapes(objects, by_need, by_need, _MOST_SHAPE_BYTES),
    }
