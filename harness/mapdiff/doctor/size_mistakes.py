"""Labels in fractions that are being scaled by the wrong image size, such as the network's."""

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints
from mapdiff.data.boxes import Boxes
from mapdiff.doctor.box_mistakes import evidence, is_decisive
from mapdiff.doctor.mistake import Mistake
from mapdiff.io.evidence import MEETS, Sample

USUAL_SIDES = sorted({*range(32, 4097, 32), *range(40, 4001, 40), 375, 500, 540, 1350, 3024, 3000})
ADVICE = "--image-sizes takes the size of the original images, not the network's imgsz"


def rescaled(sample: Sample, scale: Floats) -> Sample:
    """`scale` has a column for each image."""
    objects = sample.data.objects
    values = objects.boxes.values * np.tile(scale[:, objects.image], (2, 1))
    return sample.with_boxes(Boxes(values, objects.boxes.has_corners), sample.data.detections.boxes)


def scale_votes(sample: Sample, pairs: Flags | bool = True) -> tuple[Floats, Ints]:
    """From pairs whose sizes and positions agree on one scale: that scale, and the pair's image."""
    found, truth = sample.data.detections[sample.detection], sample.data.objects[sample.object]
    with np.errstate(all="ignore"):
        scale = found.boxes.far / truth.boxes.far
        agree = (np.abs(np.log(found.boxes.sides / truth.boxes.sides / scale)) < 0.15).all(axis=0)
    agree = agree & (scale > 0).all(axis=0) & pairs
    return scale[:, agree], found.image[agree]


def commonest(votes: Floats) -> Floats:
    """The median of the votes around the one that has the most neighbours."""
    logs = np.log(votes[:, :: max(1, votes.shape[1] // 300)])
    near = (np.abs(logs[:, :, None] - logs[:, None, :]) < 0.04).all(axis=0)
    return np.exp(np.median(logs[:, near[near.sum(axis=1).argmax()]], axis=1))


def snapped(side: float, extent: float) -> int:
    """Detections are clipped to the image, so their farthest edge is often its very size."""
    if extent == round(extent) and abs(extent / side - 1) < 0.015:
        return round(extent)
    usual = min(USUAL_SIDES, key=lambda usual: abs(usual - side))
    return usual if abs(usual / side - 1) < 0.008 else round(side)


def wrong_size(sample: Sample, extent: Floats, one_size: bool) -> tuple[Sample, Mistake] | None:
    """`extent` is the farthest x and y of any detection."""
    size, images = sample.data.images.size, len(sample.data.images)
    votes, image = scale_votes(sample)
    if len(image) >= 5:
        overall = rescaled(sample, np.tile(commonest(votes)[:, None], images))
        each = np.ones((2, images))
        for index in np.unique(image):
            each[:, index] = commonest(votes[:, image == index])
        separately = rescaled(sample, each)
        if (
            one_size
            and is_decisive(overall, sample)
            and separately.located < 1.15 * overall.located
        ):
            close = scale_votes(sample, overall.iou >= MEETS)[0]
            estimate = np.median(close, axis=1) * size[:, 0]
            sides = [
                snapped(*pair) for pair in zip(estimate.tolist(), extent.tolist(), strict=True)
            ]
            right, stated = "{}x{}".format(*sides), "{:g}x{:g}".format(*size[:, 0])
            message = f"The images are about {right}, not {stated}: {evidence(overall, sample)}. {ADVICE}."
            return overall, Mistake("image-size", message, ["--image-sizes", right])
        # A scale for each image can always be made to fit one box, so those prove nothing.
        spare = separately.located - len(np.unique(image)) - sample.located
        if is_decisive(separately, sample) and (
            spare >= 0.25 * len(sample) or is_decisive(overall, sample)
        ):
            message = (
                f"The images have other sizes than stated: {evidence(separately, sample)}. {ADVICE}"
            )
            return sample, Mistake(
                "image-size", f"{message}: give a CSV file of each one's size.", []
            )
    found = sample.data.detections
    beyond = ((found.boxes.near + found.boxes.far) / 2 > size[:, found.image]).any(axis=0)
    if beyond.mean() >= 0.1 and beyond.sum() >= 2:
        message = f"{beyond.mean():.0%} of confident detections lie beyond the stated image size. {ADVICE}."
        return sample, Mistake("image-size", message, [])
    return None
