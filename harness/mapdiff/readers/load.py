"""Ground truth and detections, in any two formats, as one Dataset."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.core.dataset import Dataset
from mapdiff.core.messages import InputError
from mapdiff.readers.assemble import assemble, with_classes
from mapdiff.readers.box_readings import stated
from mapdiff.readers.hierarchy import with_hierarchy
from mapdiff.readers.image_sizes import stated_sizes, with_sizes
from mapdiff.readers.join_classes import join_classes
from mapdiff.readers.join_images import join_images
from mapdiff.readers.open_spelling import settle_spelling
from mapdiff.readers.options import Options
from mapdiff.readers.recognise import read
from mapdiff.readers.sheet import Sheet


def load(ground_truth: Any, detections: Any, **options: Any) -> Dataset:
    """Read labels and detections: files, folders, a COCO dict or a list of COCO results.

    The keywords are the command line's input options, such as `image_sizes` and `as_is`. Raises
    InputError, with the file and the place, for input that cannot be scored.
    """
    settings = Options(**options)
    found = read(detections, "detections", replace(settings, split=None))
    truth = read(ground_truth, "ground truth", settings, found)
    check_roles(truth, found)
    truth = with_sizes(truth, stated_sizes(settings), "--image-sizes")
    if settings.hierarchy:
        truth = with_hierarchy(truth, Path(settings.hierarchy))
    truth = as_stated(
        truth, settings.gt_boxes or (settings.boxes if truth.spelling_is_open else None)
    )
    found = as_stated(found, settings.boxes, settings.units)
    image_of = join_images(truth, found, settings)
    truth, found = settle_spelling(truth, found, image_of)
    data = assemble(truth, found, image_of)
    data = with_classes(data, truth, join_classes(truth, found, data, settings))
    return replace(data, findings=(*truth.findings, *found.findings))


def as_stated(sheet: Sheet, spelling: str | None, units: str | None = None) -> Sheet:
    return replace(
        sheet,
        reading=stated(sheet.reading, spelling, units),
        spelling_is_open=sheet.spelling_is_open and not spelling,
        rival=sheet.rival and as_stated(sheet.rival, spelling, units),
    )


def check_roles(truth: Sheet, found: Sheet) -> None:
    if found.score is None and len(found.image):
        if truth.score is not None:
            message = f"{truth.source} holds detections and {found.source} holds labels."
            raise InputError("swapped", f"{message} Give the ground truth first.")
        raise InputError("no-scores", f"{found.source} lacks scores, so it is not detections.")
    if truth.score is not None and not truth.columns:
        raise InputError("format", f"{truth.source} holds detections, not ground truth.")
    if found.score is None:
        found.score = np.zeros(0)
