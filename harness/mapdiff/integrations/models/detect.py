"""A model over a data set's images: decode, suppress, undo the letterbox, name the classes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.integrations.models.classes import ClassMap, map_classes
from mapdiff.integrations.models.decode import (
    WITHOUT_NMS,
    Candidates,
    Layout,
    decode,
    input_size_of,
    layout_of,
    read_anchors,
)
from mapdiff.integrations.models.frameworks import load_network
from mapdiff.integrations.models.network import Declared, network_of
from mapdiff.integrations.models.nms import nms
from mapdiff.integrations.models.placement import Placement, Size, placement
from mapdiff.integrations.models.settings import ModelOptions, Settings, size_from
from mapdiff.integrations.models.sources import (
    Output,
    Stopwatch,
    find_image_files,
    forward_passes,
    stored_outputs,
)
from mapdiff.io.annotations import LEFT_OUT, Annotations, Category, Codes, Image, four_rows
from mapdiff.io.metadata.class_names import stated_names
from mapdiff.io.names import title
from mapdiff.io.options import Options, PathName
from mapdiff.progress import track

Model = PathName | Callable[[Any], Any]

_USUAL_INPUT = 416, 416
_MOST_CANDIDATES = 30_000  # of an image, before NMS


class Run(NamedTuple):
    """A model's detections at one NMS threshold, and the settings that gave them."""

    detections: Annotations
    settings: Settings


class _Source(NamedTuple):
    outputs: Iterator[Output]
    images: int
    declared: Declared
    input_size: Size | None  # None for saved heads, unless the user gave it
    is_size_assumed: bool = False


def detect(
    model: Model,
    truth: Annotations,
    options: ModelOptions,
    reading: Options,
    watch: Stopwatch,
    ious: Sequence[float] = (),
    default_ious: Sequence[float] = (),
) -> list[Run]:
    """Run the model once, and give its detections at each NMS threshold.

    `ious` are the thresholds that the user asked for. Without any, final boxes get no NMS, and
    other outputs get `default_ious`, or else the model's own threshold.
    """
    source = _open(model, truth, options, watch)
    declared = source.declared
    classes = map_classes(stated_names(reading), declared.names, truth, reading.classes)
    if (first := next(source.outputs, None)) is None:
        raise InputError("usage", "There are no images to run the model on.")
    decoder = _decoder_for(first, source, options, len(classes.names))

    thresholds: Sequence[float | None] = ious or default_ious or [declared.nms_iou]
    if not ious and decoder.layout in WITHOUT_NMS:
        thresholds = [None]
    options.refuse_unused(decoder.layout, has_nms=thresholds[0] is not None)

    kept: dict[float | None, dict[int, Candidates]] = {iou: {} for iou in thresholds}
    for output in track(chain([first], source.outputs), "Predicting", source.images):
        with watch.timing("decode"):
            image = truth.images[output.image]
            candidates = decoder.candidates(output, image)
            where = output.placement or decoder.placement_of(image)
            in_image = candidates._replace(boxes=where.to_image(candidates.boxes))
        with watch.timing("NMS"):
            compared = in_image if declared.clip_before_nms else candidates
            for iou, by_image in kept.items():
                by_image[output.image] = in_image.take(_kept_rows(compared, iou, options))

    runs = []
    for iou, by_image in kept.items():
        detections = _as_annotations(by_image, truth, classes)
        if source.is_size_assumed:
            message = "The model does not say its input size, so 416 was used. Give --input-size."
            detections = detections.with_finding("input-size-assumed", message)
        runs.append(Run(detections, decoder.settings(iou, classes)))
    return runs


def _open(model: Model, truth: Annotations, options: ModelOptions, watch: Stopwatch) -> _Source:
    size = size_from(options.input_size)
    if not callable(model) and Path(model).suffix.lower() == ".npz":
        count, outputs = stored_outputs(Path(model), truth.images, watch)
        return _Source(outputs, count, Declared(), size)
    paths = find_image_files(truth.images, options.images)
    network = network_of(model) if callable(model) else load_network(Path(model))
    size = size or network.declared.input_size
    stretch = options.stretch or network.declared.stretch
    outputs = forward_passes(network, paths, size or _USUAL_INPUT, stretch, watch)
    return _Source(outputs, len(paths), network.declared, size or _USUAL_INPUT, size is None)


@dataclass(frozen=True)
class _Decoder:
    """How every output of one run is decoded."""

    options: ModelOptions
    layout: Layout
    classes: int
    anchors: Floats | None
    input_size: Size
    stretch: bool

    def candidates(self, output: Output, image: Image) -> Candidates:
        try:
            candidates = decode(
                output.arrays,
                self.classes,
                self.anchors,
                self.input_size,
                min_score=self.options.min_score,
                softmax=self.options.softmax,
                multi_label=not self.options.single_label,
                layout=self.layout,
            )
        except InputError as error:
            raise InputError(error.code, f"On the image {title(image)}: {error}") from None
        if len(candidates.scores) > _MOST_CANDIDATES:
            best = np.argpartition(-candidates.scores, _MOST_CANDIDATES)[:_MOST_CANDIDATES]
            return candidates.take(np.sort(best))
        return candidates

    def placement_of(self, image: Image) -> Placement:
        if np.isinf(image.width + image.height):
            message = f"The size of {title(image)} is unknown. Give --image-sizes or --images."
            raise InputError("image-size-missing", message)
        return placement((int(image.width), int(image.height)), self.input_size, self.stretch)

    def settings(self, iou: float | None, classes: ClassMap) -> Settings:
        return Settings(
            input_size=self.input_size,
            stretch=self.stretch,
            layout=self.layout,
            min_score=self.options.min_score,
            nms=iou,
            across_classes=self.options.across_classes,
            classes_by=classes.by,
        )


def _decoder_for(first: Output, source: _Source, options: ModelOptions, classes: int) -> _Decoder:
    """Settle from the first output whatever the model did not declare."""
    anchors = None
    if isinstance(options.anchors, str | PathLike):
        anchors = read_anchors(options.anchors)
    elif options.anchors is not None:
        anchors = np.array(options.anchors, float)
    layout = source.declared.layout or layout_of(first.arrays, classes)
    if layout not in ("heads", "rt-detr") and _holds_fractions(first.arrays[0], layout):
        raise InputError(
            "head-shape",
            "The model's boxes are fractions, and nothing says whether of corners or of centres."
            " In Python, give `predict` a function that returns corners in the input's pixels.",
        )
    if layout != "heads" and not source.input_size:
        message = "A decoded output does not tell the input's size. Give --input-size."
        raise InputError("usage", message)
    size = source.input_size or input_size_of(first.arrays, anchors, classes)
    stretch = options.stretch or source.declared.stretch
    return _Decoder(options, layout, classes, anchors, size, stretch)


def _holds_fractions(output: Floats, layout: Layout) -> bool:
    boxes = output[:4] if layout == "yolov8" else output[:, :4]
    return bool(0 < boxes.max(initial=0) <= 2)


def _kept_rows(candidates: Candidates, iou: float | None, options: ModelOptions) -> Any:
    if iou is None:
        return np.argsort(-candidates.scores, kind="stable")
    classes = None if options.across_classes else candidates.classes
    return nms(candidates.boxes, candidates.scores, iou, classes)


def _as_annotations(
    by_image: dict[int, Candidates], truth: Annotations, classes: ClassMap
) -> Annotations:
    """Gather the images' detections under the ground truth's ids, as COCO results would have them."""
    rows = Candidates(*map(np.concatenate, zip(*by_image.values(), strict=True)))
    image = np.repeat(list(by_image), [len(own.scores) for own in by_image.values()])
    rows.boxes[:, 2:] -= rows.boxes[:, :2]
    codes = Codes[Category]()
    label_of = [LEFT_OUT if own is None else codes[own] for own in classes.categories]
    label = np.array(label_of, int)[rows.classes]
    known = label >= 0
    detections = Annotations(
        source="the model's output",
        images=[own._replace(id=title(own) if own.id is None else own.id) for own in truth.images],
        classes=list(codes),
        image=image[known],
        label=label[known],
        numbers=four_rows(rows.boxes[known]),
        place=lambda row: f"The model's detection {row}",
        score=rows.scores[known],
    )
    if dropped := int((~known).sum()):
        names = examples(classes.names[index] for index in np.unique(rows.classes[~known]))
        message = f"Dropped: {counted(dropped, 'detection')} of classes that the labels lack"
        return detections.with_finding("category-unknown", f"{message} ({names}).", dropped)
    return detections
