"""Feeding an Accumulator from Ultralytics' own validation loop."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mapdiff.analysis.compare import Comparison
from mapdiff.integrations.accumulator import Accumulator
from mapdiff.io.python_shapes import as_array
from mapdiff.protocols import Spec


def watch_ultralytics(
    model: Any,
    protocols: Spec | Iterable[Spec] | None = None,
    report: Callable[[Comparison], Any] = print,
) -> None:
    """Call `report` with a Comparison after each validation, in `model.train()` or `model.val()`."""
    accumulators: list[Accumulator] = []

    def on_start(validator: Any) -> None:
        accumulators.clear()

        # Callbacks are not shown a batch's predictions, so listen in where they are scored.
        def update_metrics(predictions: Any, batch: Any) -> None:
            if not accumulators:
                accumulators.append(Accumulator(validator.names, protocols))
            labels = [validator._prepare_batch(index, batch) for index in range(len(predictions))]
            pairs = list(zip(predictions, labels, strict=True))
            accumulators[0].update(
                [{**in_image(found, own), "scores": found["conf"]} for found, own in pairs],
                [
                    {**in_image(own, own), "image_id": own["im_file"], "size": own["ori_shape"]}
                    for own in labels
                ],
            )
            type(validator).update_metrics(validator, predictions, batch)

        validator.update_metrics = update_metrics

    def on_end(validator: Any) -> None:
        if accumulators:
            report(accumulators[0].compute(gather=False))

    model.add_callback("on_val_start", on_start)
    model.add_callback("on_val_end", on_end)


def in_image(rows: Any, labels: Any) -> dict[str, Any]:
    """From the letterboxed frame to the original's pixels, unclipped."""
    (down, across), padding = labels["ratio_pad"]
    boxes = (as_array(rows["bboxes"]).reshape(-1, 4) - np.tile(padding, 2)) / np.tile(
        [across, down], 2
    )
    return {"boxes": boxes, "labels": rows["cls"]}
