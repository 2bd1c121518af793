"""Which of the labels' images each of the detections' images is."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import LEFT_OUT, Annotations, Image, image_called, plain
from mapdiff.io.metadata.lists import split_images
from mapdiff.io.names import AMBIGUOUS, UNKNOWN, ImagePath, find_ids, find_images, path_of, title
from mapdiff.io.options import Options, cannot_apply

_JOINS = "names, ids, ids+N, ids-N, from0, from1, order+N or order-N"


class ImageJoin(NamedTuple):
    labels: Annotations  # with the images that count, background included
    image_of: Ints  # for each of the detections' images; negative if its detections are left out
    how: str  # the value of --join-images
    adds_background: bool = False  # an image that only the detections name would count
    stop: InputError | None = None


def join_images(labels: Annotations, detections: Annotations, options: Options) -> ImageJoin:
    _refuse_unpaired_lists(labels, detections)
    listed = split_images(options)
    if listed:
        labels, in_split = _with_listed(labels, listed, str(options.split))
    if options.join_images:
        how = options.join_images.lower().replace("stems", "names")
        image_of = _as_stated(how, detections.images, labels)
    else:
        how, image_of = _by_facts(detections.images, labels.images)
    if how == "ids" and _names_disagree(detections.images, labels.images, image_of):
        message = f"No file name in {detections.source} is in {labels.source}"
        labels = labels.with_finding("joined-by-id", f"{message}, so images are joined by id.")

    join = ImageJoin(labels, image_of, how)
    if how == "names":
        _refuse_two_spellings(labels)
        _refuse_ambiguous(join, detections)
    if not listed:
        return _with_unknown_settled(join, detections, options)
    if labels.lists_images and not options.background_images:
        join = _with_unknown_settled(join, detections, options)
    return _within_split(join, detections, in_split, str(options.split))


def _by_facts(wanted: Sequence[Image], known: Sequence[Image]) -> tuple[str, Ints]:
    """File names where both sides have them, and otherwise ids. An id may stand for a stem."""
    known_ids = [image.id for image in known]
    if all(key is None for key in known_ids):
        return "names", find_images(wanted, known)
    by_id = find_ids([image.id for image in wanted], known_ids)
    has_names = any(image.name for image in known)
    are_named = has_names and (any(image.name for image in wanted) or _are_stems(wanted, known))
    if not are_named and (by_id >= 0).all():
        return "ids", by_id
    by_name = find_images(wanted, known)
    if (by_name == by_id).all() or _ids_tell_namesakes_apart(wanted, known, by_name, by_id):
        return "ids", by_id
    has_name = by_name != UNKNOWN
    if has_name.any() and (are_named or has_name.all() or not (by_id >= 0).any()):
        return "names", by_name
    return ("ids", by_id) if (by_id >= 0).any() else ("names", by_name)


def _ids_tell_namesakes_apart(
    wanted: Sequence[Image], known: Sequence[Image], by_name: Ints, by_id: Ints
) -> bool:
    """Whether file names repeat among the labels, and each id picks one of the right name."""
    if not (by_name == AMBIGUOUS).any() or (by_id < 0).any():
        return False
    paths = list(map(path_of, wanted))
    # Ultralytics makes its ids from the stems, so those say nothing more than the names do.
    if all(
        plain(path.stem) == plain(image.id or 0) for path, image in zip(paths, wanted, strict=True)
    ):
        return False
    return all(path.may_be(path_of(known[row])) for path, row in zip(paths, by_id, strict=True))


def _are_stems(wanted: Sequence[Image], known: Sequence[Image]) -> bool:
    """Whether ids have leading zeros that the labels' own ids do not have."""
    padded = {i.id for i in wanted if isinstance(i.id, str) and re.fullmatch(r"0\d+", i.id)}
    return bool(padded) and padded.isdisjoint(image.id for image in known)


def _names_disagree(wanted: Sequence[Image], known: Sequence[Image], image_of: Ints) -> bool:
    """Whether both sides name the images that were joined by id, and never by the same name."""
    pairs = [
        (image, known[row])
        for image, row in zip(wanted, image_of.tolist(), strict=True)
        if image.name and row >= 0 and known[row].name
    ]
    return bool(pairs) and all(find_images([one], [other])[0] < 0 for one, other in pairs[:20])


def _as_stated(how: str, wanted: Sequence[Image], labels: Annotations) -> Ints:
    known = labels.images
    if how == "names":
        return find_images(wanted, known)
    if how == "ids":
        if known and all(image.id is None for image in known):
            raise cannot_apply("join_images", f"the images of {labels.source} have no ids")
        return find_ids([_number_of(image) for image in wanted], [image.id for image in known])
    if how in ("from0", "from1"):
        first = int(how[-1])
        return find_ids(_places(wanted), range(first, first + len(known)))
    if not (shift := re.fullmatch(r"(ids|order)([-+]\d{1,9})", how)):
        raise InputError("usage", f"--join-images takes {_JOINS}, not {how}.")
    if shift[1] == "ids":
        return _by_facts(_renumbered(wanted, int(shift[2])), known)[1]
    rows = _by_facts(wanted, known)[1]
    return np.where(rows >= 0, (rows + int(shift[2])) % max(len(known), 1), rows)


def _number_of(image: Image) -> int | str:
    return path_of(image).stem if image.id is None else image.id


def _places(images: Sequence[Image]) -> list[int | str]:
    """The images' numbers. One video's frames may have its name before theirs, as in `clip_7`."""
    numbers = list(map(_number_of, images))
    videos = {str(number).rstrip("0123456789") for number in numbers}
    if len(videos) != 1 or len({path_of(image).folders for image in images}) != 1:
        return numbers
    (video,) = videos
    return [str(number).removeprefix(video) for number in numbers]


def _renumbered(images: Sequence[Image], step: int) -> list[Image]:
    """The images whose id, or else the last number in whose name, is higher by `step`."""
    names = [title(image).removesuffix(path_of(image).suffix) for image in images]
    numbers = [re.search(r"(?<!\d)(\d{1,30})\D*$", name) for name in names]
    are_padded = any(number and re.match(r"0\d", number[1]) for number in numbers)
    renumbered = []
    for image, name, number in zip(images, names, numbers, strict=True):
        if image.id is not None and (key := image_called(str(image.id)).id) is not None:
            renumbered.append(Image(int(key) + step))
        elif number:
            moved = str(int(number[1]) + step).zfill(len(number[1]) if are_padded else 0)
            renumbered.append(Image(name=name[: number.start()] + moved + name[number.end(1) :]))
        else:
            renumbered.append(image)
    return renumbered


def _used(detections: Annotations) -> Flags:
    """For each of the detections' images, whether it has any."""
    return np.bincount(detections.image + 1, minlength=len(detections.images) + 1)[1:] > 0


def _refuse_unpaired_lists(labels: Annotations, detections: Annotations) -> None:
    """Images known only by their place in a list pair up only with a list as long."""
    lists = [side for side in (labels, detections) if side.images and side.images[0].id == "#0"]
    if not lists or not detections.images:
        return
    if len(lists) == 1 or len(labels.images) != len(detections.images):
        lengths = " and ".join(f"{s.source} lists {counted(len(s.images), 'image')}" for s in lists)
        advice = "Give two lists of one length, or a dict by image id or file name."
        if len(lists) == 1:
            advice = "The other side names its images, so give a dict by image id or file name."
        raise InputError("image-unknown", f"{lengths} by position alone. {advice}")


def _refuse_two_spellings(labels: Annotations) -> None:
    """Rows that say `a.jpg`, `a.JPG` and `a` would split one image's objects among three."""
    if labels.lists_images:
        return
    seen: dict[tuple[tuple[str, ...], str], dict[str, Image]] = {}
    for image in labels.images:
        folders, stem, suffix = path_of(image)
        namesakes, suffix = seen.setdefault((folders, stem), {}), suffix.casefold()
        for other_suffix, other in namesakes.items():
            if suffix == other_suffix or "" in (suffix, other_suffix):
                raise InputError(
                    "image-ambiguous",
                    f"{labels.source} has both {title(other)} and {title(image)}. If they are one"
                    " image, write its name one way. If they are two, rename one.",
                )
        namesakes[suffix] = image


def _refuse_ambiguous(join: ImageJoin, detections: Annotations) -> None:
    """One name must not fit two images, and two images must not become one."""
    labels, image_of = join.labels, join.image_of
    if (image_of == AMBIGUOUS).any():
        image = detections.images[int(np.argmax(image_of == AMBIGUOUS))]
        namesakes = (title(i) for i in labels.images if path_of(i).stem == path_of(image).stem)
        raise InputError(
            "image-ambiguous",
            f"{detections.source} names the image {title(image)}, which fits several in"
            f" {labels.source} ({examples(namesakes)}). Save the detections with each image's folder.",
        )
    shared = np.flatnonzero(np.bincount(image_of[image_of >= 0]) > 1)
    seen: dict[int, dict[ImagePath, Image]] = {row: {} for row in shared.tolist()}
    for index in np.flatnonzero(np.isin(image_of, shared)).tolist():
        image, row = detections.images[index], int(image_of[index])
        path = path_of(image)
        for other_path, other in seen[row].items():
            if not path.may_be(other_path):
                raise InputError(
                    "image-ambiguous",
                    f"{detections.source} has the two images {title(other)} and {title(image)}, and"
                    f" both fit {title(labels.images[row])} of {labels.source}. Give the labels the"
                    " same paths, or leave out the detections of one.",
                )
        seen[row][path] = image


def _with_unknown_settled(join: ImageJoin, detections: Annotations, options: Options) -> ImageJoin:
    """Detections on images that the labels lack are false positives, left out, or a reason to stop.

    Labels with one file an image often have no file for an image without objects.
    """
    labels, skips = join.labels, options.skip_unknown_images
    adds = options.background_images or not (labels.lists_images or skips)
    join = join._replace(adds_background=adds)
    if (join.image_of >= 0).all():
        return join
    used = _used(detections)
    unknown = np.flatnonzero((join.image_of < 0) & used).tolist()
    if not unknown:
        return join
    names = examples(title(detections.images[index]) for index in unknown[:4])
    which = f"{counted(len(unknown), 'image')} ({names})"
    are_most = 2 * len(unknown) > used.sum()

    if adds and (options.background_images or options.as_is or not are_most):
        image_of = join.image_of.copy()
        image_of[unknown] = len(labels.images) + np.arange(len(unknown))
        message = f"Taken as background: {which} with detections but no labels."
        labels = labels.with_background([detections.images[index] for index in unknown])
        labels = labels.with_finding(
            "background-images", f"{message} Their detections are false positives.", len(unknown)
        )
        return join._replace(labels=labels, image_of=image_of)
    if skips or options.as_is:
        message = f"Left out: the detections on {which} that the labels lack."
        return join._replace(labels=labels.with_finding("image-unknown", message, len(unknown)))

    holder = f"the split {labels.split} of {labels.source}" if labels.split else labels.source
    message = (
        f"{detections.source} has detections on {which} that {holder} does not have"
        f" (it has {examples(map(title, labels.images[:4]))}). Are the two from the same split?"
    )
    choices = []
    if len(unknown) < used.sum():
        if adds:
            message += " If those images have no objects, their detections are false positives."
            choices.append(["--background-images"])
        choices.append(["--skip-unknown-images"])
    return join._replace(stop=InputError("image-unknown", message, choices=choices))


def _with_listed(labels: Annotations, listed: list[Image], file: str) -> tuple[Annotations, Flags]:
    """The labels with every image of `--split FILE`, and for each image whether it is listed."""
    rows = _by_facts(listed, labels.images)[1]
    missing = [image for image, row in zip(listed, rows, strict=True) if row < 0]
    which = f"{counted(len(missing), 'image')} ({examples(map(title, missing[:4]))})"
    if (rows == AMBIGUOUS).any():
        name = title(listed[int(np.argmax(rows == AMBIGUOUS))])
        raise InputError("split", f"{file} lists {name}, which fits several in {labels.source}.")
    if missing and (labels.lists_images or len(missing) == len(listed)):
        raise InputError("split", f"{file} lists {which} that {labels.source} does not have.")
    in_split = np.arange(len(labels.images) + len(missing)) >= len(labels.images)
    in_split[rows[rows >= 0]] = True
    if missing:
        message = f"Taken as background: {which} that {Path(file).name} lists, without labels."
        labels = labels.with_background(missing).with_finding("background-images", message)
    return labels, in_split


def _within_split(
    join: ImageJoin, detections: Annotations, in_split: Flags, file: str
) -> ImageJoin:
    new_index = np.where(in_split, np.cumsum(in_split) - 1, LEFT_OUT)
    kept = [image for image, keep in zip(join.labels.images, in_split, strict=True) if keep]
    labels = replace(join.labels.with_images(kept, new_index), lists_images=True, split=None)
    image_of = np.append(new_index, LEFT_OUT)[np.maximum(join.image_of, LEFT_OUT)]
    outside = int(np.count_nonzero((image_of < 0) & _used(detections)))
    message = f"Scored: the {counted(len(kept), 'image')} that {Path(file).name} lists."
    if outside:
        message += f" Left out: the detections on {counted(outside, 'other image')}."
    if outside and not (image_of >= 0).any() and not join.stop:
        raise InputError(
            "split", f"{detections.source} is on none of the images that {file} lists."
        )
    labels = labels.with_finding("split", message, outside)
    return join._replace(labels=labels, image_of=image_of, adds_background=False)
