"""Scoring Ultralytics' own validation batches under several protocols, as it runs."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mapdiff.analysis.compare import Comparison
from mapdiff.data.arrays import Floats
from mapdiff.integrations.accumulator import Accumulator
from mapdiff.io.python_shapes import as_array
from mapdiff.protocols import Spec

_TASKS_WITH_UPRIGHT_BOXES = ("detect", "segment", "pose")


def watch_ultralytics(
    model: Any,
    protocols: Spec | Iterable[Spec] | None = None,
    report: Callable[[Comparison], Any] | None = None,
) -> None:
    """Score the boxes of each validation that `model.train()` or `model.val()` runs.

    A task without upright boxes, such as "obb", gets a warning and is left alone.

    Args:
        model: An Ultralytics 8.4 model, which validates on one device.
        protocols: The protocols to score under. By default, those of `compare`.
        report: Called with the Comparison after each validation. By default one line is printed,
            with each protocol's main metric.

    Example:
        >>> model = YOLO("yolo11n.pt")  # doctest: +SKIP
        >>> watch_ultralytics(model, ["coco", "voc12"])  # doctest: +SKIP
        >>> model.train(data="data.yaml")  # doctest: +SKIP
    """
    accumulator: Accumulator | None = None

    def on_start(validator: Any) -> None:
        nonlocal accumulator
        accumulator = None
        if validator.args.task not in _TASKS_WITH_UPRIGHT_BOXES:
            message = f"mapdiff scores upright boxes, and the task {validator.args.task} has none."
            warnings.warn(message, stacklevel=1)
            return

        # Callbacks are not shown a batch's predictions, so listen in where they are scored.
        def update_metrics(predictions: Any, batch: Any) -> None:
            nonlocal accumulator
            if accumulator is None:
                classes = ["all"] if validator.args.single_cls else validator.names
                accumulator = Accumulator(classes, protocols)
            accumulator.update(*_detections_and_labels(validator, predictions, batch))
            type(validator).update_metrics(validator, predictions, batch)

        validator.update_metrics = update_metrics

    def on_end(validator: Any) -> None:
        if accumulator is not None:
            (report or _print_line)(accumulator.compute(gather=False))

    model.add_callback("on_val_start", on_start)
    model.add_callback("on_val_end", on_end)


def _detections_and_labels(
    validator: Any, predictions: Any, batch: Any
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    detections, labels = [], []
    for index, prediction in enumerate(predictions):
        truth = validator._prepare_batch(index, batch)
        # Under single_cls its loader has already set the labels' classes to 0, but not these.
        classes = prediction["cls"] * 0 if validator.args.single_cls else prediction["cls"]
        boxes = _in_image(prediction["bboxes"], truth["ratio_pad"])
        detections.append({"boxes": boxes, "labels": classes, "scores": prediction["conf"]})
        labels.append(
            {
                "boxes": _in_image(truth["bboxes"], truth["ratio_pad"]),
                "labels": truth["cls"],
                "image_id": truth["im_file"],
                "size": truth["ori_shape"],
            }
        )
    return detections, labels


def _in_image(boxes: Any, ratio_pad: Any) -> Floats:
    """Move corners from the network's input to the original image's pixels, without clipping."""
    # A stretched image, as RT-DETR takes it, may come with its two ratios and no padding.
    ratios, padding = ratio_pad if np.ndim(ratio_pad) == 2 else (ratio_pad, (0, 0))
    down, across = ratios
    corners: Floats = as_array(boxes).reshape(-1, 4)
    return (corners - np.tile(padding, 2)) / np.tile([across, down], 2)


def _print_line(comparison: Comparison) -> None:
    parts = []
    for result in comparison:
        value = result.metrics[result.headline]
        number = "-" if value is None else f"{value:.4f}"
        parts.append(f"{result.protocol} {result.headline} {number}")
    print("mapdiff: " + " | ".join(parts))
