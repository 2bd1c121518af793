"""Images that the detections know by a longer or shorter name than the labels do."""

import re
from dataclasses import replace

import numpy as np

from mapdiff.data.messages import InputError, counted
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.weighing import objects_found
from mapdiff.io.annotations import Image
from mapdiff.io.evidence import TIGHT, confident_sample
from mapdiff.io.joining import Joined
from mapdiff.io.names import path_of

_MOST_COMPARED = 200  # of the images that only the detections have


def renamed_images(case: Case) -> Objection | None:
    """Unknown images, such as `a (1).jpg`, whose detections fit a labelled one, such as `a.jpg`."""
    joined = _with_unknown_images(case.joined)
    if joined is None:
        return None
    data, images = joined.unclassed, joined.labels.images
    has_objects, has_detections = (
        np.bincount(rows.image, minlength=len(images)) > 0
        for rows in (data.objects, data.detections)
    )
    labelled = {path_of(image) for image in joined.as_read[0].images}
    unknown = [
        index
        for index in np.flatnonzero(has_detections & ~has_objects).tolist()
        if path_of(images[index]) not in labelled
    ]
    without_detections = np.flatnonzero(has_objects & ~has_detections).tolist()
    bare = {index: _stem(images[index]) for index in without_detections}

    twin = np.full(len(images), -1)
    for index in unknown[:_MOST_COMPARED]:
        stem = _stem(images[index])
        alike = [other for other, own in bare.items() if _holds(stem, own) or _holds(own, stem)]
        twin[index] = alike[0] if len(alike) == 1 else -1
    moved = replace(data.detections, image=twin[data.detections.image])
    sample = confident_sample(replace(data, detections=moved.where(moved.image >= 0).by_image()))
    if sample.share() < 0.5 or objects_found(sample, TIGHT) < 3:
        return None
    first = int(np.argmax(twin >= 0))
    return Objection(
        "image-renamed",
        f"{case.detections.source} has {data.images.names[first]} where {case.labels.source} has"
        f" {data.images.names[twin[first]]}, and so on for {counted(int((twin >= 0).sum()), 'image')}:"
        f" {sample.share():.0%} of their best detections are on those images' objects."
        " Give both sides the same names.",
    )


def _with_unknown_images(joined: Joined | None) -> Joined | None:
    """The join in which images that only the detections have are background, if there may be any."""
    if joined is None or joined.options.background_images or joined.options.skip_unknown_images:
        return None
    if not (joined.stop and joined.stop.code == "image-unknown"):
        return joined if len(joined.labels.images) > len(joined.as_read[0].images) else None
    try:
        return joined.retry(["--background-images"])
    except InputError:
        return None


def _stem(image: Image) -> str:
    return path_of(image).stem


def _holds(longer: str, shorter: str) -> bool:
    """Whether one name stands in the other, and not merely as part of a longer number."""
    return shorter in longer and bool(re.search(rf"(?<!\d){re.escape(shorter)}(?!\d)", longer))
