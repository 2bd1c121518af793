"""Which of the labels' images each of the detections' images is."""

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, plain
from mapdiff.io.evidence import confident_sample
from mapdiff.io.joining.assemble import assemble
from mapdiff.io.names import AMBIGUOUS, UNKNOWN, find_ids, find_images, title
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import stem_of


def join_images(
    truth: Annotations, found: Annotations, options: Options
) -> tuple[Annotations, Ints]:
    """-1 for an image whose detections are dropped. Background images are added to `truth`."""
    check_positions(truth, found)
    truth, image_of = best_reading(truth, found)
    used = np.bincount(found.image + 1, minlength=len(found.images) + 1)[1:] > 0
    for index in np.flatnonzero((image_of == AMBIGUOUS) & used)[:1]:
        name = title(found.images[index])
        message = f"{found.source} names the image {name}, which fits several in {truth.source}."
        raise InputError("image-ambiguous", message)
    unknown = np.flatnonzero((image_of == UNKNOWN) & used)
    if not len(unknown):
        return truth, image_of

    which = (
        f"{counted(len(unknown), 'image')} ({examples(title(found.images[i]) for i in unknown)})"
    )
    most = 2 * len(unknown) > used.sum()
    if not (truth.lists_images or options.skip_unknown_images) and (not most or options.as_is):
        image_of[unknown] = len(truth.images) + np.arange(len(unknown))
        truth = truth.with_background([found.images[index] for index in unknown])
        message = f"Taken as background: {which} with detections but no labels."
        truth = truth.with_finding(
            "background-images", f"{message} Their detections are false positives."
        )
    elif options.skip_unknown_images or options.as_is:
        truth = truth.with_finding(
            "image-unknown", f"Left out: the detections on {which} that the labels lack."
        )
    else:
        theirs = examples(map(title, truth.images[:4]))
        message = (
            f"{found.source} has detections on {which} that {truth.source} does not have"
            f" (it has {theirs}). Are the two from the same split?"
        )
        repair = ["--skip-unknown-images"] if len(unknown) < used.sum() else []
        raise InputError("image-unknown", message, repair)
    return truth, image_of


def check_positions(truth: Annotations, found: Annotations) -> None:
    """Images known only by their place in a list pair up only with a list as long."""
    listed = [sheet for sheet in (truth, found) if sheet.images[:1] and sheet.images[0].id == "#0"]
    if listed and found.images and (len(listed) == 1 or len(truth.images) != len(found.images)):
        lengths = " and ".join(
            f"{s.source} lists {counted(len(s.images), 'image')}" for s in listed
        )
        advice = "Give two lists of one length, or a dict by image id or file name."
        raise InputError("image-unknown", f"{lengths} by position alone. {advice}")


def best_reading(truth: Annotations, found: Annotations) -> tuple[Annotations, Ints]:
    """File names where both sides have them. A bare id may be the labels' id or a file's stem."""
    by_id = find_ids([image.id for image in found.images], [image.id for image in truth.images])
    if all(image.name is None for image in truth.images):
        return truth, by_id if (by_id >= 0).any() else find_images(found.images, truth.images)
    named = any(image.name for image in found.images)
    if (
        not named
        and (by_id >= 0).all()
        and all(plain(stem_of(i.name or "")) == i.id for i in truth.images)
    ):
        return truth, by_id  # as in COCO, where the two readings are one
    by_name = find_images(found.images, truth.images)
    by_name_count, by_id_count = (by_name != UNKNOWN).sum(), (by_id >= 0).sum()
    if named and by_id_count and not by_name_count:
        message = (
            f"No file name in {found.source} is in {truth.source}, so images are joined by id."
        )
        truth = truth.with_finding("joined-by-id", message)
    if by_name_count > (0 if named else by_id_count):
        return truth, by_name
    if named or by_name_count < by_id_count or (by_name == by_id).all():
        return truth, by_id

    def met(image_of: Ints) -> int:
        return confident_sample(assemble(truth, found, image_of)).located

    if met(by_name) < 2 * met(by_id) + 5:
        return truth, by_id
    message = f"The image ids in {found.source} are taken as file stems: only so do the boxes fit."
    truth = truth.with_finding("joined-by-stem", message)
    return truth, by_name
