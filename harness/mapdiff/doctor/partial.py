"""Input that fits on most images and is being misread on the others. No option repairs that."""

from dataclasses import replace

import numpy as np

from mapdiff.data.messages import counted, examples
from mapdiff.doctor.images import misjoined_images
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.placing import misplaced
from mapdiff.doctor.weighing import is_confident
from mapdiff.io.evidence import MEETS

_LEAST_IMAGES = 3
_LEAST_DETECTIONS = 6
_LEAST_SHARE = 0.05  # of the confident detections; good models fail wholly on fewer


def misread_in_part(case: Case) -> Objection | None:
    """Examines by themselves the images on which no confident detection is on an object.

    That finds ids that slip after a skipped image, files joined from two tools, and photographs
    of which some were turned.
    """
    sample = case.sample
    if not len(sample):
        return None
    detections, images = sample.data.detections, case.data.images
    confident = is_confident(detections.score)
    has_a_fit = np.bincount(detections.image, sample.best_iou >= MEETS, len(images)) > 0
    is_lost = confident & ~has_a_fit[detections.image]
    lost_images = np.flatnonzero(np.bincount(detections.image[is_lost]))
    enough = max(_LEAST_DETECTIONS, _LEAST_SHARE * confident.sum())
    if is_lost.sum() < enough or len(lost_images) < _LEAST_IMAGES:
        return None
    if has_a_fit.sum() < _LEAST_IMAGES:
        return None

    everything = case.unclassed.detections
    rows = np.flatnonzero(np.isin(everything.position, detections.position[is_lost]))
    data = replace(case.unclassed, detections=everything[rows])
    part = replace(case, data=data, unclassed=data, joined=None, is_stopped=False)
    objection = misjoined_images(part) or misplaced(part)
    if objection is None:
        return None
    examined = np.count_nonzero(np.bincount(detections.image))
    names = examples(images.names[image] for image in lost_images[:4])
    return Objection(
        "partial-fit",
        f"On {len(lost_images):,} of {counted(examined, 'image')} examined ({names}), no confident"
        f" detection is on an object. For those alone: {objection.message} No option holds for some"
        " images only: mend the files, or score each part with --split FILE.",
    )
