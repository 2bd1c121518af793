"""The last guard: confident detections that have nothing to do with the ground truth."""

from dataclasses import replace

import numpy as np

from mapdiff.data.dataset import Dataset, Detections
from mapdiff.data.messages import counted
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.weighing import (
    beats_chance,
    is_confident,
    is_unlikely,
    objects_found,
    on_other_images,
)
from mapdiff.io.evidence import MEETS, MOST_PER_IMAGE, TIGHT, Sample, confident_sample

_PAIRS = 60_000
_PLENTY = 0.35  # so many on objects are a fit, or else a scene that is always the same
_NEXT_TO_NOTHING = 0.03
_FEWEST_MISSES = 12  # so many confident detections, without one on an object, are no bad luck
_WEAK_SKILL = 0.2  # chance is the verdict only if the counts rule out a model this good
_WEAK_CLASS_SKILL = 0.25
_PLAIN_AGREEMENT = 0.62


def no_fit(case: Case) -> Objection | None:
    """Confident detections that land on next to nothing, or whose classes are those of chance."""
    if not len(case.data.objects) or not len(case.data.detections):
        return None
    located = case.sample.located
    plenty_land = located >= max(_PLENTY * len(case.sample), 1)
    if plenty_land and case.sample.agreeing(case.class_of) >= _PLAIN_AGREEMENT * located:
        return None
    confident = _confident_part(case.data)
    if fault := _lands_on_nothing(confident):
        causes = "They may be for other images, or in coordinates that mapdiff does not know"
        if case.data.geometry == "keypoints":
            causes += ", or list their keypoints in another order"
        tried = _PLACINGS_TRIED[case.data.geometry]
    elif fault := _classes_of_chance(confident):
        causes = "They may be for other images, or numbered by another list of classes"
        tried = (
            "counting classes from 0, from 1, by COCO's ids, alphabetically and in any one order"
        )
    else:
        return None
    return Objection(
        "no-fit",
        f"The detections of {case.detections.source} do not fit {case.labels.source}: {fault}."
        f" {causes}."
        f" Tried without success: {tried}.",
        may_be_the_model=True,
    )


_UNITS_TRIED = "fractions, a network's pixels, other image sizes and shifted image ids"
_PLACINGS_TRIED = {
    "box": f"corners, centres, y before x, turned images, {_UNITS_TRIED}",
    "mask": _UNITS_TRIED,
    "keypoints": _UNITS_TRIED,
    "rotated": f"angles in degrees, {_UNITS_TRIED}",
}


def lands_somewhere(data: Dataset) -> bool:
    """Whether the detections are seen to fit, or too few of them are confident for it to show."""
    sample = confident_sample(_confident_part(data), pairs=_PAIRS)
    return len(sample) < 2 or sample.share() >= 0.25 or beats_chance(sample)


def finds_labelled_classes(data: Dataset) -> bool:
    """Whether the detections fit, apart from those of classes that have no objects."""
    is_labelled = np.isin(data.detections.label, data.objects.label)
    part = replace(data, detections=data.detections.where(is_labelled))
    return beats_chance(confident_sample(part, pairs=_PAIRS))


def _confident_part(data: Dataset) -> Dataset:
    return replace(data, detections=data.detections.where(is_confident(data.detections.score)))


def _lands_on_nothing(confident: Dataset) -> str | None:
    sample = confident_sample(confident, MOST_PER_IMAGE, _PAIRS)
    if not len(sample):
        return _only_on_empty_images(confident)
    # An image can show as many finds as it has objects, or detections if those are fewer.
    images = len(confident.images)
    objects = np.bincount(sample.data.objects.image, minlength=images)
    detections = np.bincount(sample.data.detections.image, minlength=images)
    possible = int(np.minimum(objects, detections).sum())
    count = min(objects_found(sample), possible)
    if count >= _PLENTY * possible:
        return None
    what = f"the confident ones are on {count:,} of {counted(possible, 'object')} examined"

    is_rare = count < _NEXT_TO_NOTHING * possible and is_unlikely(count, possible, 0.08)
    is_rare |= not count and possible >= _FEWEST_MISSES
    if is_rare and objects_found(sample, 0.3) < 0.25 * possible:
        return what
    if beats_chance(sample, classes_are_joined=True):
        return None
    if count >= _NEXT_TO_NOTHING * possible and _scene_repeats(sample):
        return None
    others = on_other_images(sample)
    chance = sum(objects_found(other) for other in others) / max(len(others), 1) / possible
    weak = min(chance, _PLENTY) + _WEAK_SKILL * (1 - chance)
    if count < weak * possible and is_unlikely(count, possible, weak):
        return f"{what}, which is no more than chance gives" if count else what
    return None


def _only_on_empty_images(confident: Dataset) -> str | None:
    """For detections of which no confident one shares an image with an object."""
    labelled = np.unique(confident.objects.image)
    detected = np.unique(confident.detections.image)
    share = len(labelled) / len(confident.images)
    if len(labelled) < 5 or len(detected) < 10 or np.isin(detected, labelled).any():
        return None
    if not is_unlikely(0, len(detected), share):
        return None
    return f"the confident ones are on {len(detected):,} images, and none of those has objects"


def _scene_repeats(sample: Sample) -> bool:
    """Whether objects are mostly where other images' are, so that skill looks like chance."""
    objects = sample.data.objects
    itself = replace(
        sample.data,
        detections=Detections(
            objects.image,
            objects.label,
            objects.boxes,
            objects.position,
            np.ones(len(objects)),
            shapes=objects.shapes,
        ),
    )
    others = on_other_images(confident_sample(itself))
    return bool(others) and float(np.mean([other.share() for other in others])) >= 0.4


def _classes_of_chance(confident: Dataset) -> str | None:
    sample = confident_sample(confident, pairs=_PAIRS)
    votes = sample.votes(np.arange(len(confident.classes)))
    if sample.share() < 0.25:
        return None
    first = np.unique(sample.object[votes.pair], return_index=True)[1]
    said, meant, iou = votes.said[first], votes.meant[first], sample.iou[votes.pair[first]]
    verdict = None
    for least_iou in (TIGHT, MEETS):
        close = iou >= least_iou
        total, right = int(close.sum()), int((said == meant)[close].sum())
        if not total:
            continue
        said_count, meant_count = (
            np.bincount(labels[close], minlength=len(confident.classes)) for labels in (said, meant)
        )
        chance = float(said_count @ meant_count) / total**2
        if right > chance * total and is_unlikely(right, total, chance):
            return None
        weak = chance + _WEAK_CLASS_SKILL * (1 - chance)
        if right < min(weak, _PLAIN_AGREEMENT) * total and is_unlikely(right, total, weak):
            verdict = (
                f"{right:,} of {counted(total, 'confident detection')} on an object have its class,"
                f" and guessing would give {chance * total:,.0f}"
            )
    return verdict
