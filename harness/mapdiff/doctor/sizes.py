"""Ground truth and detections that are scaled to images of different sizes."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.doctor.boxes import Proposal, moved
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.weighing import comparison, is_better, is_decisive
from mapdiff.io.evidence import MEETS, Sample

_USUAL_SIDES = sorted({*range(32, 4097, 32), *range(40, 4001, 40), 375, 500, 540, 1350, 3024})
_ADVICE = "--image-sizes takes the size of the original images, not the network's imgsz"


class _ScaleVotes(NamedTuple):
    scale: Floats  # 2 x votes: from an object's pixels to a detection's
    image: Ints


def has_stated_sizes(case: Case) -> bool:
    """Whether the ground truth is in fractions of the sizes that `--image-sizes` gave."""
    if case.joined is None or case.joined.options.image_sizes is None:
        return False
    return case.labels.box_format.units == "fractions"


def other_scale(case: Case) -> Proposal | None:
    """One scale for all images under which the objects fit the detections decisively better."""
    given, images = case.sample, case.data.images
    votes = _scale_votes(given)
    if len(votes.image) < 5:
        return None
    overall = _rescaled(given, np.tile(_commonest(votes.scale)[:, None], len(images)))
    if not is_better(overall, given, free_numbers=2, is_stopped=case.is_stopped):
        return None
    if overall.located * 1.15 < _each_rescaled(given, votes).located - len(np.unique(votes.image)):
        return None
    scale = np.median(_scale_votes(given, overall.iou >= MEETS).scale, axis=1)
    if not np.isfinite(scale).all() or np.abs(np.log(scale)).max() < 0.02:
        return None
    why, size = comparison(overall, given), images.size[:, 0]
    if not np.isfinite(size).all() or (images.size != size[:, None]).any():
        message = (
            f"The coordinates of {case.detections.source} are about {scale[0]:.3g} times the"
            f" labels' in x, and {scale[1]:.3g} times in y: {why}."
        )
        if has_stated_sizes(case):
            message += f" {_ADVICE}, with the width first."
        return Proposal(Objection("box-scale", message), overall)

    extent = case.unclassed.detections.boxes.far.max(axis=1)
    right = "{}x{}".format(*map(_snapped, (scale * size).tolist(), extent.tolist()))
    stated = "{:g}x{:g}".format(*size)
    if has_stated_sizes(case):
        message = f"The images are about {right}, not {stated}: {why}. {_ADVICE}."
        return Proposal(Objection("image-size", message, ("--image-sizes", right)), overall)
    message = (
        f"The coordinates of {case.detections.source} are for images of about {right},"
        f" and the labels' for {stated}: {why}."
    )
    return Proposal(Objection("box-stretch", message, ("--units", f"stretch:{right}")), overall)


def wrong_stated_sizes(case: Case) -> Objection | None:
    """`--image-sizes` that is wrong in a way that no one size repairs."""
    given = case.sample
    votes = _scale_votes(given)
    if len(votes.image) >= 5:
        each = _each_rescaled(given, votes)
        # A scale for each image can always be made to fit one box, so those prove nothing.
        spare = each.located - len(np.unique(votes.image)) - given.located
        if is_decisive(each, given) and spare >= 0.25 * len(given):
            return Objection(
                "image-size",
                f"The images have other sizes than stated: {comparison(each, given)}."
                f" {_ADVICE}: give a CSV file of each one's size.",
            )
    detections = given.data.detections
    centres = (detections.boxes.near + detections.boxes.far) / 2
    beyond = (centres > case.data.images.size[:, detections.image]).any(axis=0)
    if beyond.mean() >= 0.1 and beyond.sum() >= 2:
        message = f"{beyond.mean():.0%} of the best detections lie beyond the stated image size."
        return Objection("image-size", f"{message} {_ADVICE}.")
    return None


def _rescaled(sample: Sample, scale: Floats) -> Sample:
    """With the objects scaled. `scale` has a column for each image."""
    objects = sample.data.objects
    return sample.with_rows(moved(objects, scale[:, objects.image]), sample.data.detections)


def _each_rescaled(sample: Sample, votes: _ScaleVotes) -> Sample:
    scale = np.ones_like(sample.data.images.size)
    for image in np.unique(votes.image):
        scale[:, image] = _commonest(votes.scale[:, votes.image == image])
    return _rescaled(sample, scale)


def _scale_votes(sample: Sample, pairs: Flags | bool = True) -> _ScaleVotes:
    """The scales of those pairs whose sizes and positions agree on one."""
    detections = sample.data.detections.boxes[sample.detection]
    objects = sample.data.objects.boxes[sample.object]
    with np.errstate(all="ignore"):
        scale = detections.far / objects.far
        agree = (np.abs(np.log(detections.sides / objects.sides / scale)) < 0.15).all(axis=0)
    agree = agree & (scale > 0).all(axis=0) & pairs
    return _ScaleVotes(scale[:, agree], sample.data.detections.image[sample.detection[agree]])


def _commonest(scales: Floats) -> Floats:
    """The median of the scales around the one that has the most neighbours."""
    logs = np.log(scales[:, :: max(1, scales.shape[1] // 300)])
    near = (np.abs(logs[:, :, None] - logs[:, None, :]) < 0.04).all(axis=0)
    return np.exp(np.median(logs[:, near[near.sum(axis=1).argmax()]], axis=1))


def _snapped(side: float, extent: float) -> int:
    """The likeliest length near an estimate. Clipped detections often end at the very edge."""
    if extent == round(extent) and abs(extent / side - 1) < 0.015:
        return round(extent)
    usual = min(_USUAL_SIDES, key=lambda usual: abs(usual - side))
    return usual if abs(usual / side - 1) < 0.008 else max(round(side), 1)
