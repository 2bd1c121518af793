"""Ground truth and detections, in any two formats, as one Dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from mapdiff.core.dataset import Dataset
from mapdiff.core.messages import InputError
from mapdiff.readers.assemble import assemble, with_classes
from mapdiff.readers.image_sizes import stated_sizes, with_sizes
from mapdiff.readers.join_classes import join_classes
from mapdiff.readers.join_images import join_images
from mapdiff.readers.options import Options
from mapdiff.readers.recognise import read
from mapdiff.readers.sheet import Sheet


def load(ground_truth: Any, detections: Any, **options: Any) -> Dataset:
    """Read labels and detections: files, folders, a COCO dict or a list of COCO results.

    The keywords are `image_sizes`, `class_names`, `split`, `skip_unknown_images` and `as_is`, as on
    the command line. Raises InputError, with the file and the place, for input that cannot be scored.
    """
    settings = Options(**options)
    found = read(detections, "detections", replace(settings, split=None))
    truth = read(ground_truth, "ground truth", settings, found)
    check_roles(truth, found)
    truth = with_sizes(truth, stated_sizes(settings), "--image-sizes")
    data = assemble(truth, found, join_images(truth, found, settings))
    data = with_classes(data, truth, join_classes(truth, found, data, settings))
    return replace(data, findings=(*truth.findings, *found.findings))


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
