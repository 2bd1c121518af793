"""Which of a data set's splits the detections are for. Only the names of images decide that."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from mapdiff.data.messages import Finding, InputError
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.metadata.lists import LISTED
from mapdiff.io.names import UNKNOWN, find_images, title
from mapdiff.io.options import Options

_VALIDATION = ("val", "valid", "validation")
Splits = Mapping[str, Sequence[str]]


def choose_split(
    splits: Splits, source: object, options: Options, detections: Annotations | None
) -> str | None:
    """One of several lists over one pool of labels, as in VOC, or None for the whole pool.

    Raises:
        InputError: The split asked for does not exist, or the detections fit several.
    """
    if options.split is not None:
        return _asked_for(splits, source, str(options.split))
    if detections is not None and detections.split == LISTED:
        return None
    # Lists that hold the same images are one reading.
    distinct = {frozenset(splits[name]): name for name in sorted(splits, key=_preference)[::-1]}
    if detections is not None and detections.split and detections.split in splits:
        distinct[frozenset(splits[detections.split])] = detections.split
    return _holding({name: splits[name] for name in distinct.values()}, source, detections)


def split_for(
    splits: Splits, source: object, options: Options, detections: Annotations | None
) -> tuple[str, list[Finding]]:
    """One of several splits that each have labels of their own, as in YOLO.

    Raises:
        InputError: The split asked for does not exist, or the detections fit none or several.
    """
    if options.split is not None:
        return _asked_for(splits, source, str(options.split)), []
    split = next(iter(splits)) if len(splits) == 1 else _holding(splits, source, detections)
    if split is None:
        message = f"The detections fit no split of {source} ({', '.join(splits)})."
        raise InputError("split", f"{message} Pick one with --split.")
    return split, []


def sole_split(
    splits: Mapping[str, Sequence[Image]],
    source: object,
    options: Options,
    detections: Annotations | None,
) -> str | None:
    """The one part of a table or of its shards that the detections are on, or None for all parts.

    Raises:
        InputError: The split asked for does not exist, or the splits give their images the same names.
    """
    if options.split is not None:
        return _asked_for(splits, source, str(options.split))
    wanted = detections.images if detections else []
    held = {name: find_images(wanted, images) != UNKNOWN for name, images in splits.items()}
    names = [name for name in splits if held[name].any()]
    if len(names) == 1:
        return names[0]
    titles = Counter(name for images in splits.values() for name in set(map(title, images)))
    if max(titles.values(), default=0) > 1:
        raise _several_splits(names or list(splits), source)
    return None


def _several_splits(names: list[str], source: object) -> InputError:
    message = (
        f"The detections' images are in several splits of {source}: {', '.join(names)}."
        " Say which they are for with --split."
    )
    return InputError("split", message, choices=[["--split", name] for name in names])


def _asked_for(splits: Collection[str], source: object, wanted: str) -> str:
    for spellings in ([wanted.lower()], _VALIDATION if wanted.lower() in _VALIDATION else []):
        for name in splits:
            if name.lower() in spellings:
                return name
    has = f"It has {', '.join(splits)}." if splits else "It has none."
    raise InputError("split", f"{source} has no split called {wanted!r}. {has}")


def _holding(splits: Splits, source: object, detections: Annotations | None) -> str | None:
    """The split that has the most of the detections' images, if that is more than half."""
    if detections is None or not detections.images:
        return next((name for name in (*_VALIDATION, "test") if name in splits), None)
    rows = {
        name: find_images(detections.images, [Image(name=image) for image in images])
        for name, images in splits.items()
    }
    held = {name: np.count_nonzero(own != UNKNOWN) for name, own in rows.items()}
    most = max(held.values(), default=0)
    if 2 * most <= len(detections.images):
        return None
    names = sorted((name for name in splits if held[name] == most), key=_preference)
    if detections.split in names:
        return detections.split
    names = [name for name in names if len(set(splits[name])) == most] or names  # covered in full
    names = [name for name in names if "train" not in name.lower()] or names
    names = [name for name in names if not _is_union(name, names, splits)]
    if len(names) > 1:
        raise _several_splits(names, source)
    return names[0]


def _is_union(name: str, candidates: list[str], splits: Splits) -> bool:
    """Whether a split only puts others together, one of them a candidate, as trainval does."""
    whole = set(splits[name])
    parts = [other for other in splits if set(splits[other]) < whole]
    covered = {image for part in parts for image in splits[part]}
    return covered == whole and any(part in candidates for part in parts)


def _preference(name: str) -> tuple[bool, bool, str]:
    return name.lower() not in _VALIDATION, name.lower() != "test", name
