"""Whether one sample fits better than another, or better than chance."""

import math

import numpy as np

from mapdiff.data.arrays import Flags, Floats
from mapdiff.io.evidence import MEETS, TIGHT, Sample

_UNLIKELY = math.log(100)  # a count with odds of at most 1 in 100
_OTHER_IMAGES = 6  # how many pairings with other images' objects measure chance


def is_confident(score: Floats) -> Flags:
    """Whether each score is a half or more, on a scale of 1 or of 100."""
    return score >= (50 if score.max(initial=0) > 20 else 0.5)


def fits_well(sample: Sample) -> bool:
    """Whether the fit is so good that no other placing of the boxes can be decisively better."""
    return sample.share(TIGHT) >= 0.5


def is_decisive(other: Sample, given: Sample) -> bool:
    """Whether many of the same detections gain, hardly any lose, and too tightly to be chance."""
    after, before = other.best_iou, given.best_iou
    gains = np.count_nonzero((after >= MEETS) & (after > before + 0.1))
    losses = np.count_nonzero((before >= MEETS) & (before > after + 0.1))
    if not given.located and np.count_nonzero(after >= 0.8) >= max(3, 0.6 * len(after)):
        return True  # a handful of boxes will do, if they fit that closely
    if gains < 5 or gains < 5 * losses or not other.is_tight:
        return False
    # Rescaling can shrink boxes that are merely too large onto their objects, but only somewhat.
    if other.fit < given.fit + 0.1 and other.located < 1.5 * given.located:
        return False
    share = gains / len(after)
    if gains >= 12 and share >= 0.3:
        return True
    return bool(10 * given.located <= gains and (share >= 0.6 or (gains >= 20 and share >= 0.1)))


def is_better(other: Sample, given: Sample, free_numbers: int, is_stopped: bool) -> bool:
    """Whether the evidence for another placing of the boxes is enough to name it.

    Args:
        other: The sample under that placing.
        given: The sample as it is.
        free_numbers: How many numbers were chosen to make it fit.
        is_stopped: Whether the run stops anyway. A few loose fits will then do.
    """
    if is_decisive(other, given) and _is_no_coincidence(other, free_numbers):
        return True
    if not is_stopped:
        is_far_more = other.located >= max(3 * given.located, 15, 0.4 * len(other))
        return is_far_more and other.fit >= given.fit + 0.15 and beats_chance(other)
    if other.located < max(3 * given.located, 6):
        return False
    return beats_chance(other) or (
        not free_numbers and other.share() >= max(0.3, 6 * given.share())
    )


def _is_no_coincidence(other: Sample, free_numbers: int) -> bool:
    """Whether a reading's good fit says anything, given how many numbers were chosen to get it.

    Where objects are always in the same places, a box that is always wrong can be made to fit them
    all at once. The fit must then be very good, and in more places than the numbers can account for.
    """
    if beats_chance(other):
        return True
    if other.share(0.8) < 0.4:
        return False
    boxes = other.data.objects.boxes[other.object[other.iou >= TIGHT][:200]].xyxy()
    places = 0
    while len(boxes) and places <= free_numbers:
        reach = np.tile(boxes[0, 2:] - boxes[0, :2], 2) / 2
        boxes = boxes[(np.abs(boxes - boxes[0]) > reach).any(axis=1)]
        places += 1
    return places > free_numbers


def beats_chance(sample: Sample, classes_are_joined: bool = False) -> bool:
    """Whether the detections find their own images' objects clearly more often than others'."""
    others = on_other_images(sample)
    other_pairs = sum(len(other.iou) for other in others)
    trials = max(len(sample), len(sample.data.objects))
    tests = [(least_iou, False) for least_iou in (MEETS, TIGHT)]
    if classes_are_joined:
        tests += [(least_iou, True) for least_iou in (0.3, MEETS, TIGHT)]
    for test in tests:
        by_chance = sum(objects_found(other, *test) for other in others)
        expected = (by_chance + 0.5) * len(sample.iou) / max(other_pairs, len(sample.iou), 1)
        count = objects_found(sample, *test)
        if count >= 1.5 * expected and is_unlikely(count, trials, expected / max(trials, 1)):
            return True
    return False


def on_other_images(sample: Sample) -> list[Sample]:
    """The detections paired with the objects of distant images, in a few ways."""
    images = len(np.unique(sample.data.detections.image))
    steps = {images * part // (_OTHER_IMAGES + 1) for part in range(1, _OTHER_IMAGES + 1)}
    return [sample.on_other_images(step) for step in sorted(steps - {0})]


def objects_found(sample: Sample, least_iou: float = MEETS, same_class: bool = False) -> int:
    """How many objects some detection is on. Near-copies of a detection thus count once."""
    is_on: Flags = sample.iou >= least_iou
    if same_class:
        said = sample.data.detections.label[sample.detection]
        is_on &= said == sample.data.objects.label[sample.object]
    return len(np.unique(sample.object[is_on]))


def is_unlikely(count: int, trials: int, rate: float) -> bool:
    """Whether so many successes, or so few, are rare at this rate, by Chernoff's bound."""
    if not trials:
        return False
    rate = min(max(rate, 1e-9), 1 - 1e-9)
    outcomes = ((count, rate), (trials - count, 1 - rate))
    return sum(n * math.log(n / trials / p) for n, p in outcomes if n > 0) >= _UNLIKELY


def comparison(other: Sample, given: Sample) -> str:
    """The evidence for a reading, for a message."""
    text = (
        f"{given.share():.0%} of the best detections are on an object as given,"
        f" and {other.share():.0%} that way"
    )
    if other.share() < 1.5 * given.share():
        text += f", and their mean IoU goes from {given.fit:.2f} to {other.fit:.2f}"
    return text
