"""Findings about valid input that bends the number."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mapdiff.backends import find_backend
from mapdiff.core.dataset import Dataset
from mapdiff.core.messages import Finding, counted
from mapdiff.core.metrics import class_metrics, headline, mean_over_classes
from mapdiff.core.pipeline import Pipeline
from mapdiff.core.protocol import Cap, Protocol
from mapdiff.protocols import Named
from mapdiff.protocols.presets import PYCOCOTOOLS


def notes_on(pipeline: Pipeline, rows: list[Named]) -> Iterator[Finding]:
    data = pipeline.data
    if not len(data.detections):
        yield Finding("no-detections", "There are no detections, so every AP is 0.")
    if not len(data.objects):
        yield Finding("no-objects", "The ground truth has no objects, so AP is undefined.")
    if negative := np.count_nonzero((data.detections.boxes.sides < 0).any(axis=0)):
        what = counted(negative, "detection")
        yield Finding("negative-size", f"False positives by their shape: {what} of negative size.")
    clipping = [row.name for row in rows if row.protocol.clip == "yes"]
    if clipping and (unsized := np.isinf(data.images.size).any(axis=0).sum()):
        message = (
            f"{clipping[0]} clips boxes, but the size of {counted(unsized, 'image')} is unknown."
        )
        yield Finding("image-size-unknown", f"{message} Give --image-sizes to clip those too.")
    for row in rows:
        if row.tool and row.tool.name in ("coco", "pycocotools"):
            yield from pycocotools_faults(pipeline, row)
            break


def pycocotools_faults(pipeline: Pipeline, row: Named) -> Iterator[Finding]:
    def value(protocol: Protocol) -> float | None:
        by_class = class_metrics(pipeline, protocol, find_backend(protocol.backend))
        return mean_over_classes(by_class[headline(protocol)])

    if row.tool and row.tool.name == "pycocotools":
        if not len(pipeline.data.detections):
            yield Finding("tool-fails", "The real pycocotools raises an error on empty results.")
        if row.protocol.cap != Cap(100):
            yield Finding(
                "tool-fails", "With a cap other than 100, the real pycocotools prints AP -1."
            )
    if reasons := list(traps(pipeline.data)):
        faulty = value(
            replace(row.protocol, ids=PYCOCOTOOLS.ids, degenerate=PYCOCOTOOLS.degenerate)
        )
        sound = value(replace(row.protocol, ids="unused", degenerate="ignore-objects"))
        if faulty is not None and sound is not None and faulty != sound:
            numbers = f"{headline(row.protocol)} {faulty:.4f} here, where coco gives {sound:.4f}"
            yield Finding(
                "pycocotools-differs", f"pycocotools prints {numbers}: {'; '.join(reasons)}."
            )


def traps(data: Dataset) -> Iterator[str]:
    objects, area = data.objects, data.detections.boxes.area
    if (objects.id == 0).any():
        yield "it takes a match to annotation id 0 for a miss"
    if repeats := np.count_nonzero(objects.last_with_id != objects.position):
        yield f"it replaces {counted(repeats, 'annotation')} by a later one with the same id"
    if odd := np.count_nonzero((area < 0) | (area > 1e10)):
        yield f"it ignores {counted(odd, 'detection')} of impossible area"
    if (np.diff(data.images.id_rank) < 0).any():
        yield "it orders tied scores by image ids sorted as text"
