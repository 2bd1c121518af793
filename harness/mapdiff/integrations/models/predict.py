"""`predict` and `sweep`: from a model to its mAP."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from mapdiff.analysis.sweep import CONFIDENCES, Sweep, sweep_over
from mapdiff.data.dataset import Dataset
from mapdiff.integrations.models.detect import detect, labels_with_sizes, results_of, split_keywords
from mapdiff.integrations.models.nms import IOU
from mapdiff.integrations.models.sources import Stopwatch
from mapdiff.io.annotations import Annotations
from mapdiff.io.options import Options
from mapdiff.io.writing import write_files
from mapdiff.loading import join
from mapdiff.protocols import Spec

NMS_THRESHOLDS = (0.3, 0.45, 0.6, 0.7)
STAGES = ("load", "forward", "decode", "NMS", "evaluate")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    truth: Annotations
    found: Annotations
    options: Options
    seconds: Stopwatch

    @cached_property
    def data(self) -> Dataset:
        """For any other verb. The doctor sees it as it would the saved file."""
        truth = replace(
            self.truth, findings=list(self.truth.findings), classes=list(self.truth.classes)
        )
        return join(truth, self.found, replace(self.options, class_names=None)).data

    def save(self, file: str | Path) -> None:
        """As COCO results."""

        def pieces() -> Iterator[bytes]:
            yield b"["
            for index, records in enumerate(results_of(self.found)):
                yield b"," * bool(index) + msgspec.json.encode(records)[1:-1]
            yield b"]\n"

        write_files(Path(file).parent, {Path(file).name: pieces()})


def predict(model: Any, ground_truth: Any, *, nms: float = IOU, **keywords: Any) -> Prediction:
    """Run a model file, an .npz of heads or any callable over the ground truth's images.

    A callable takes N x height x width x 3 floats from 0 to 1. The keywords are the command's options.
    """
    return predictions(model, ground_truth, [nms], keywords)[0]


def predictions(
    model: Any, ground_truth: Any, ious: Sequence[float], keywords: dict[str, Any]
) -> list[Prediction]:
    (settings, options), watch = split_keywords(keywords), Stopwatch()
    truth = labels_with_sizes(ground_truth, settings, options)
    return [
        Prediction(truth, found, options, watch)
        for found in detect(model, truth, settings, options, ious, watch)
    ]


def sweep(
    source: Any,
    ground_truth: Any = None,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    confidences: Sequence[float] = CONFIDENCES,
    nms: Sequence[float] = NMS_THRESHOLDS,
    **keywords: Any,
) -> Sweep:
    """mAP over confidence and NMS thresholds for a model, or over confidence alone for a Dataset."""
    if isinstance(source, Dataset):
        return sweep_over({None: source}, protocols, confidences)
    runs = predictions(source, ground_truth, nms, keywords | {"min_score": min(confidences)})
    return sweep_over(
        {iou: run.data for iou, run in zip(nms, runs, strict=True)}, protocols, confidences
    )
