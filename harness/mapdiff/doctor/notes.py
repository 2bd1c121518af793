"""Findings about valid input that bends the number."""

from collections.abc import Iterator

import numpy as np

from mapdiff.core.messages import Finding, counted
from mapdiff.core.pipeline import Pipeline
from mapdiff.doctor.quirks import quirks_of
from mapdiff.protocols import Named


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
    yield from quirks_of(pipeline, rows)
