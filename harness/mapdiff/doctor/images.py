"""Detections that are being joined to the wrong images."""

from collections.abc import Iterator

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.doctor.objection import Case, Objection, Words
from mapdiff.doctor.weighing import beats_chance, comparison, fits_well, is_unlikely
from mapdiff.io.annotations import plain
from mapdiff.io.evidence import MEETS, TIGHT, Sample, confident_sample
from mapdiff.io.joining import Joined
from mapdiff.io.names import path_of

_SHIFTS = (1, -1, 2, -2)
_LEAST_T = 4.5  # standard errors between no gain in IoU and the mean gain by image
_OTHER_FACTS = {
    "from0": "are places in the labels' list of images, counted from 0",
    "from1": "are places in the labels' list of images, counted from 1",
    "names": "are the stems of the labels' file names",
    "ids": "are the labels' ids",
}


def misjoined_images(case: Case) -> Objection | None:
    """The join of images under which the detections fit decisively better."""
    given, joined = case.sample, case.joined
    if not len(case.data.objects):
        return None
    # In a video, detections fit the next frame fairly well too.
    if fits_well(given) and confident_sample(case.unclassed, pairs=500, shift=1).share() < 0.25:
        return None
    shifted = {shift: confident_sample(case.unclassed, shift=shift) for shift in _SHIFTS}
    shifts = [shift for shift in _SHIFTS if _is_better(shifted[shift], case)]
    shifts = sorted(shifts, key=lambda shift: -shifted[shift].fit)[:1]
    if joined is None:
        if not shifts:
            return None
        return _objection(case, _shift_claim(shifts[0]), shifted[shifts[0]])
    # Joining again takes time, so it is left alone while a fair share of the detections land.
    if not (shifts or joined.stop or given.share() < 0.15 or _ids_may_be_stems(joined)):
        return None

    better: list[tuple[float, Objection]] = []
    for name, claim in _joins(joined, shifts):
        try:
            other = joined.retry(["--join-images", name])
        except InputError:
            continue
        sample = confident_sample(other.unclassed)
        if _is_better(sample, case):
            # The join that leaves no detection without an image is the likelier, if it fits alike.
            merit = sample.fit - (0.1 if other.stop else 0)
            merit -= 0.05 if name.startswith("order") else 0  # it takes the last image to the first
            better.append((merit, _objection(case, claim, sample, "--join-images", name)))
    if better:
        return max(better, key=lambda pair: pair[0])[1]
    if shifts:
        return _objection(case, _shift_claim(shifts[0]), shifted[shifts[0]])
    return None


def renumbered_images(case: Case) -> list[Words]:
    """The joins that leave no detection on an unknown image, and fit about as well as the given one.

    Where all images look alike, the boxes cannot speak for these, but the ids do.
    """
    assert case.joined is not None
    if case.joined.options.join_images:
        return []
    for name in ("ids+1", "ids-1"):
        words = ("--join-images", name)
        try:
            other = case.joined.retry(words)
        except InputError:
            continue
        if not other.stop and confident_sample(other.unclassed).fit >= case.sample.fit - 0.03:
            return [words]
    return []


def _ids_may_be_stems(joined: Joined) -> bool:
    """Whether images were joined by id, though the labels' files have other numbers for names."""
    if joined.data.reading.join_images != "ids":
        return False
    return any(
        (stem := path_of(image).stem).isdecimal() and plain(stem) != image.id
        for image in joined.labels.images[:200]
    )


def _joins(joined: Joined, shifts: list[int]) -> Iterator[tuple[str, str]]:
    """Values of `--join-images`, the likeliest first, each with what it says of the detections."""
    ours, theirs = (
        [image.id for image in side.images if isinstance(image.id, int)]
        for side in (joined.labels, joined.detections)
    )
    offsets = [*shifts, 1, -1]
    if ours and theirs:
        offsets += [min(ours) - min(theirs), max(ours) - max(theirs)]
    for offset in dict.fromkeys(offsets):
        if offset:
            direction = "lower" if offset > 0 else "higher"
            yield (
                f"ids{offset:+d}",
                f"have ids that are {abs(offset):,} {direction} than the labels'",
            )
    yield from _OTHER_FACTS.items()
    for shift in shifts:
        yield f"order{shift:+d}", _shift_claim(shift)


def _shift_claim(shift: int) -> str:
    direction = "later" if shift > 0 else "earlier"
    places = "one place" if abs(shift) == 1 else f"{abs(shift)} places"
    return f"are those that come {places} {direction} among the labels' images"


def _objection(case: Case, claim: str, other: Sample, *repair: str) -> Objection:
    message = f"The images of {case.detections.source} {claim}: {comparison(other, case.sample)}."
    return Objection("image-offset", message, repair)


def _is_better(other: Sample, case: Case) -> bool:
    if not (other.is_tight or (case.is_stopped and beats_chance(other))):
        return False
    return _lands_far_more(other, case.sample) or _is_closer_throughout(other, case.sample)


def _is_closer_throughout(other: Sample, given: Sample) -> bool:
    """Whether the same detections overlap more in nearly every image, as in a video a frame off."""
    _, ours, theirs = np.intersect1d(
        given.data.detections.position, other.data.detections.position, return_indices=True
    )
    if not len(ours):
        return False
    image = np.unique(given.data.detections.image[ours], return_inverse=True)[1]
    gain = np.bincount(image, other.best_iou[theirs] - given.best_iou[ours]) / np.bincount(image)
    if len(gain) < 10 or gain.mean() < 0.03 or not fits_well(other):
        return False
    return bool(gain.mean() >= _LEAST_T * gain.std(ddof=1) / np.sqrt(len(gain)))


def _lands_far_more(other: Sample, given: Sample) -> bool:
    """Compares samples of different detections, by the shares that land on objects."""
    for least_iou in (MEETS, TIGHT):
        before, after = given.share(least_iou), other.share(least_iou)
        # Near-copies of a detection land together, so they are one piece of evidence.
        on_objects = other.object[other.iou >= least_iou]
        count = len(set(on_objects.tolist()))
        if count < 5 or not (after >= before + 0.35 or after >= max(6 * before, 0.1)):
            continue
        # Both shares are uncertain, so the better one must stand out from the middle of the two.
        if is_unlikely(count, round(count / after), max(before + (after - before) / 3, 0.01)):
            return True
    return False
