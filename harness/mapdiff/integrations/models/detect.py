"""A model over a data set's images: decode, undo the letterbox, name the classes, suppress."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.integrations.models.decode import (
    MIN_SCORE,
    Candidates,
    arranged,
    decode,
    input_size_of,
    read_anchors,
)
from mapdiff.integrations.models.frameworks import Network, load_network
from mapdiff.integrations.models.nms import nms
from mapdiff.integrations.models.placement import Size, placement
from mapdiff.integrations.models.sources import (
    Output,
    Stopwatch,
    forward_passes,
    size_from,
    stored_outputs,
)
from mapdiff.io.annotations import Annotations, Category, Image, four_rows
from mapdiff.io.joining.assemble import whole_ids
from mapdiff.io.metadata.class_names import stated_names
from mapdiff.io.metadata.image_sizes import with_sizes
from mapdiff.io.names import CLASS_SPELLINGS, find_names, title
from mapdiff.io.options import Options, PathName
from mapdiff.io.parsing.image_files import image_files, measure
from mapdiff.loading import read_labels_for
from mapdiff.progress import track

USUAL_INPUT = 416, 416
MOST_CANDIDATES = 30_000  # of an image, before NMS


@dataclass(frozen=True)
class Settings:
    """The keywords of `predict` and `sweep` that are about the model."""

    images: PathName | None = None
    anchors: Any = None  # a file, or pairs
    input_size: Any = None
    stretch: bool = False
    softmax: bool = False
    single_label: bool = False
    across_classes: bool = False
    min_score: float = MIN_SCORE


def split_keywords(keywords: dict[str, Any]) -> tuple[Settings, Options]:
    own = {field.name for field in fields(Settings)} & keywords.keys()
    return Settings(**{k: keywords[k] for k in own}), Options(
        **{k: keywords[k] for k in keywords.keys() - own}
    )


def labels_with_sizes(ground_truth: Any, settings: Settings, options: Options) -> Annotations:
    truth = read_labels_for(None, ground_truth, options)
    if settings.images and any(np.isinf(image.width) for image in truth.images):
        paths = image_files([title(image) for image in truth.images], Path(settings.images))
        sized = with_sizes(
            replace(truth, lists_images=True), measure(list(filter(None, paths))), "--images"
        )
        return replace(sized, lists_images=truth.lists_images)
    return truth


def detect(
    model: Any,
    truth: Annotations,
    settings: Settings,
    options: Options,
    ious: Sequence[float],
    watch: Stopwatch,
) -> list[Annotations]:
    """The detections at each NMS threshold, from one forward pass."""
    size, anchors, names = size_from(settings.input_size), settings.anchors, stated_names(options)
    anchors = read_anchors(anchors) if isinstance(anchors, str | PathLike) else anchors
    if not callable(model) and Path(model).suffix.lower() == ".npz":
        total, outputs = stored_outputs(Path(model), truth.images, watch)
    else:
        if not settings.images:
            raise InputError("usage", "A model needs the images. Give their folder with --images.")
        network = Network(model) if callable(model) else load_network(Path(model))
        own_names = (
            network.names
            and (find_names(network.names, class_names(truth), CLASS_SPELLINGS) >= 0).any()
        )
        size, names = (
            size or network.input_size or USUAL_INPUT,
            names or (network.names if own_names else None),
        )
        total = len(truth.images)
        outputs = forward_passes(
            network, truth.images, Path(settings.images), size, settings.stretch, watch
        )
    label_of = labels_of(names, truth)

    kept: list[list[tuple[Ints, Floats, Floats, Ints]]] = [[] for _ in ious]
    for output in track(outputs, "Predicting", total):
        with watch.timing("decode"):
            found = in_image(
                output, truth.images[output.image], len(label_of), anchors, size, settings
            )
        with watch.timing("NMS"):
            for parts, iou in zip(kept, ious, strict=True):
                rows = nms(
                    found.boxes,
                    found.scores,
                    iou,
                    None if settings.across_classes else found.classes,
                )
                parts.append((np.full(len(rows), output.image), *found.take(rows)))
    return [sheet_of(parts, truth, label_of, names) for parts in kept]


def class_names(truth: Annotations) -> list[str | None]:
    return [category.name for category in truth.classes]


def labels_of(names: list[str] | None, truth: Annotations) -> Ints:
    """For each of the model's classes, the labels' class or -1."""
    if not names:
        return np.arange(len(truth.classes))
    label_of = find_names(names, class_names(truth), CLASS_SPELLINGS)
    if (label_of < 0).all():
        theirs = examples(category.name or category.id for category in truth.classes)
        raise InputError(
            "category-unknown",
            f"No class of the model ({examples(names)}) is in {truth.source} ({theirs}).",
        )
    return label_of


def in_image(
    output: Output, image: Image, classes: int, anchors: Any, size: Size | None, settings: Settings
) -> Candidates:
    if not size:
        if output.arrays[0].ndim == 2:
            raise InputError(
                "usage", "A decoded output does not tell the input's size. Give --input-size."
            )
        size = input_size_of(arranged(output.arrays, anchors, classes))
    try:
        found = decode(
            output.arrays,
            classes,
            anchors,
            size,
            settings.min_score,
            settings.softmax,
            not settings.single_label,
        )
    except InputError as error:
        raise InputError(error.code, f"On the image {title(image)}: {error}") from None
    if len(found.scores) > MOST_CANDIDATES:
        found = found.take(
            np.sort(np.argpartition(-found.scores, MOST_CANDIDATES)[:MOST_CANDIDATES])
        )
    if not output.placement and np.isinf(image.width + image.height):
        raise InputError(
            "image-size-missing",
            f"The size of {title(image)} is unknown. Give --image-sizes or --images.",
        )
    where = output.placement or placement(
        (int(image.width), int(image.height)), size, settings.stretch
    )
    return found._replace(boxes=where.to_image(found.boxes))


def sheet_of(
    parts: list[Any], truth: Annotations, label_of: Ints, names: list[str] | None
) -> Annotations:
    nothing = np.arange(0), np.zeros((0, 4)), np.zeros(0), np.arange(0)
    image, boxes, score, index = map(np.concatenate, zip(nothing, *parts, strict=True))
    boxes[:, 2:] -= boxes[:, :2]
    known = label_of[index] >= 0
    sheet = Annotations(
        "the model's output",
        [own._replace(id=title(own) if own.id is None else own.id) for own in truth.images],
        [
            Category(key)
            for key in (
                c.id if c.id is not None else i
                for c, i in zip(truth.classes, whole_ids(truth.classes), strict=True)
            )
        ],
        image[known],
        label_of[index[known]],
        four_rows(boxes[known]),
        str,
        score=score[known],
    )
    if names and (dropped := int((~known).sum())):
        which = examples(names[own] for own in np.unique(index[~known]))
        sheet = sheet.with_finding(
            "category-unknown",
            f"Dropped: {counted(dropped, 'detection')} of classes that the labels lack ({which}).",
            dropped,
        )
    return sheet


def results_of(sheet: Annotations) -> Iterator[list[dict[str, Any]]]:
    """As COCO results, some thousands at a time."""
    assert sheet.score is not None
    for start in range(0, len(sheet.image), 10_000):
        rows = slice(start, start + 10_000)
        columns = sheet.image[rows], sheet.label[rows], sheet.numbers.T[rows], sheet.score[rows]
        yield [
            {
                "image_id": sheet.images[image].id,
                "category_id": sheet.classes[label].id,
                "bbox": box,
                "score": score,
            }
            for image, label, box, score in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
