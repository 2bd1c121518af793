"""`predict` and `sweep`: from a model to its mAP."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mapdiff.analysis.sweep import CONFIDENCES, Sweep, sweep_over
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.integrations.models.classes import keeps_model_numbers
from mapdiff.integrations.models.decode import MIN_SCORE
from mapdiff.integrations.models.detect import Model, detect
from mapdiff.integrations.models.settings import Anchors, ModelOptions, Settings, SizeLike
from mapdiff.integrations.models.sources import Stopwatch
from mapdiff.io.annotations import Annotations
from mapdiff.io.joining import join
from mapdiff.io.metadata.image_sizes import stated_sizes, with_sizes
from mapdiff.io.names import title
from mapdiff.io.options import Options, PathName
from mapdiff.io.parsing.image_files import image_files, measure
from mapdiff.io.sides import read_labels
from mapdiff.io.writing import write_file
from mapdiff.loading import checked
from mapdiff.protocols import Spec

STAGES = ("load", "forward", "decode", "NMS", "evaluate")

_NMS_THRESHOLDS = (0.3, 0.45, 0.6, 0.7)
_RECORDS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A model's detections on a data set.

    Attributes:
        data: The ground truth and the detections, for any other verb.
        settings: The input size, NMS threshold and so on that the run used.
        seconds: The time that each stage took.
    """

    truth: Annotations
    detections: Annotations
    settings: Settings
    seconds: Stopwatch
    _options: Options
    _inputs: tuple[object, ...]

    @cached_property
    def data(self) -> Dataset:
        options = self._options
        if not keeps_model_numbers(options.classes):
            # The detections already carry the ground truth's own names and ids.
            by = "names" if all(category.name for category in self.truth.classes) else "ids"
            options = replace(options, class_names=None, classes=options.classes or by)
        return checked(join(self.truth, self.detections, options))

    def save(self, file: PathName) -> None:
        """Write the detections as COCO results.

        Raises:
            InputError: The file is an input, or exists and was not written by `predict`.
        """
        write_file(Path(file), _as_json(self.detections), by="predict", inputs=self._inputs)

    def __repr__(self) -> str:
        return f"Prediction({len(self.detections.image):,} detections; {self.settings})"


def predict(
    model: Model,
    ground_truth: object,
    *,
    images: PathName | None = None,
    anchors: Anchors | None = None,
    input_size: SizeLike | None = None,
    stretch: bool = False,
    softmax: bool = False,
    single_label: bool = False,
    across_classes: bool = False,
    min_score: float = MIN_SCORE,
    nms: float | None = None,
    **input_options: Any,
) -> Prediction:
    """Run a model over the ground truth's images, in the way that its file declares.

    Args:
        model: A Keras, ONNX or Ultralytics file; an .npz of saved heads; or a function that takes
            N x height x width x 3 floats from 0 to 1, in RGB.
        ground_truth: Labels in any form that `mapdiff.load` takes.
        images: The images' folder. By default, where the labels' format keeps them.
        anchors: For raw YOLOv3 heads: a file, or pairs of width and height, smallest first.
        input_size: A side, or a width and a height. By default the model's own.
        stretch: Stretch the images to the input, and do not letterbox them.
        softmax: Raw class scores go through a softmax, not through sigmoids.
        single_label: Keep only the best class of each box.
        across_classes: NMS suppresses boxes of other classes too.
        min_score: Lower scores are dropped.
        nms: The IoU above which NMS suppresses. By default 0.7 for an Ultralytics model, 0.6 for
            YOLOv5's exports, no NMS for a model that gives final boxes, and otherwise 0.45.
        **input_options: The keywords of `mapdiff.load`, such as `class_names` and `split`.

    Returns:
        The detections, with `data` for any other verb and `save(file)`.

    Raises:
        InputError: The model cannot be loaded, is no detector or does not fit the labels' classes;
            an image is missing; or an option does not apply to this model.

    Example:
        >>> run = predict("best.onnx", "data.yaml")  # doctest: +SKIP
        >>> mapdiff.compare(run.data)  # doctest: +SKIP
    """
    options = ModelOptions(
        images, anchors, input_size, stretch, softmax, single_label, across_classes, min_score
    )
    ious = [] if nms is None else [nms]
    return _predictions(model, ground_truth, options, Options(**input_options), ious)[0]


def sweep(
    source: Model | Dataset,
    ground_truth: object = None,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    confidences: Sequence[float] = CONFIDENCES,
    nms: Sequence[float] = (),
    images: PathName | None = None,
    anchors: Anchors | None = None,
    input_size: SizeLike | None = None,
    stretch: bool = False,
    softmax: bool = False,
    single_label: bool = False,
    across_classes: bool = False,
    **input_options: Any,
) -> Sweep:
    """Score a grid of confidence and NMS thresholds, from one forward pass.

    Args:
        source: A model, as for `predict`; or a Dataset, whose confidences alone are swept.
        ground_truth: The labels, for a model.
        protocols: The protocols to score under. By default, those of `compare`.
        confidences: The lowest scores to keep.
        nms: The NMS thresholds. By default 0.3, 0.45, 0.6 and 0.7, and none for final boxes.
        images: As for `predict`.
        anchors: As for `predict`.
        input_size: As for `predict`.
        stretch: As for `predict`.
        softmax: As for `predict`.
        single_label: As for `predict`.
        across_classes: As for `predict`.
        **input_options: The keywords of `mapdiff.load`, for a model's labels.

    Returns:
        Each protocol's main metric for each pair of thresholds. `plot()` draws a heat map.

    Raises:
        InputError: As for `predict`, or an option for models was given with a Dataset.

    Example:
        >>> data = mapdiff.load(*mapdiff.demo_files())
        >>> len(sweep(data, protocols="coco", confidences=[0.001, 0.5]).cells())
        2
    """
    if not len(confidences):
        raise InputError("usage", "A sweep needs at least one confidence.")
    options = ModelOptions(
        images, anchors, input_size, stretch, softmax, single_label, across_classes
    )
    if isinstance(source, Dataset) or hasattr(source, "to_dataset"):
        if len(nms) or input_options or anchors is not None or options != ModelOptions():
            message = "Saved detections are past NMS: that option needs a model in their place."
            raise InputError("usage", message)
        return sweep_over({None: as_dataset(source)}, protocols, confidences)
    options, reading = replace(options, min_score=min(confidences)), Options(**input_options)
    runs = _predictions(source, ground_truth, options, reading, list(nms), _NMS_THRESHOLDS)
    return sweep_over({run.settings.nms: run.data for run in runs}, protocols, confidences)


def _predictions(
    model: Model,
    ground_truth: object,
    options: ModelOptions,
    reading: Options,
    ious: Sequence[float],
    default_ious: Sequence[float] = (),
) -> list[Prediction]:
    truth, watch = _labels_with_sizes(ground_truth, options.images, reading), Stopwatch()
    inputs = (model, ground_truth, options.anchors, *vars(reading).values())
    return [
        Prediction(truth, run.detections, run.settings, watch, reading, inputs)
        for run in detect(model, truth, options, reading, watch, ious, default_ious)
    ]


def _labels_with_sizes(
    ground_truth: object, folder: PathName | None, reading: Options
) -> Annotations:
    """Read the labels, and measure the images in `folder` if the labels lack their sizes."""
    truth = with_sizes(read_labels(ground_truth, reading), stated_sizes(reading), "--image-sizes")
    if not folder or not any(np.isinf(image.width) for image in truth.images):
        return truth
    paths = image_files([title(image) for image in truth.images], Path(folder))
    sizes = measure([path for path in paths if path])
    sized = with_sizes(replace(truth, lists_images=True), sizes, "--images")
    return replace(sized, lists_images=truth.lists_images)


def _as_json(detections: Annotations) -> Iterator[bytes]:
    """Encode COCO results a piece at a time, so that their records are never all in memory."""
    assert detections.score is not None
    columns = detections.image, detections.label, detections.numbers.T, detections.score
    yield b"["
    for start in range(0, len(detections.image), _RECORDS_AT_ONCE):
        piece = [column[start : start + _RECORDS_AT_ONCE].tolist() for column in columns]
        records = [
            {
                "image_id": detections.images[image].id,
                "category_id": detections.classes[label].id,
                "bbox": box,
                "score": score,
            }
            for image, label, box, score in zip(*piece, strict=True)
        ]
        if start:
            yield b","
        yield msgspec.json.encode(records)[1:-1]
    yield b"]\n"
