"""Finding a data set's images and classes by what a user calls them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Images
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.data.nearest import nearest_names

UNKNOWN = -1

_ID = re.compile(r"(id:\s*)?(0|-?[1-9]\d{0,30})(\.0)?")
_FILE_ENDING = re.compile(
    r"\.(jpe?g|png|bmp|tiff?|webp|gif|p[gp]m|jp2|dng|heic|avif|dcm|txt|xml)$", re.IGNORECASE
)


def locate_images(images: Images, wanted: Sequence[str | int]) -> Ints:
    """The row of each wanted image, or UNKNOWN.

    An integer is an id, and so is text such as `id:7`. Other text is a path, a file name or a
    stem. Plain numbers in text are stems or ids, whichever finds more of the list.

    Raises:
        InputError: An entry fits several images, or the numbers fit as stems and as ids.
    """
    texts = [item.strip() if isinstance(item, str) else f"id:{item}" for item in wanted]
    row_of_id = {image_id: row for row, image_id in enumerate(images.ids)}
    numbers = [_ID.fullmatch(text) for text in texts]
    by_id = np.array([row_of_id.get(int(n[2]), UNKNOWN) if n else UNKNOWN for n in numbers], int)
    by_name = _locate_names(texts, images.names, _IMAGE_KEYS, "images")
    is_number = np.array([number is not None and not number[1] for number in numbers], bool)
    rows = np.where((by_name == UNKNOWN) & ~is_number, by_id, by_name)

    as_stems, as_ids = by_name[is_number], by_id[is_number]
    stems_found, ids_found = (as_stems != UNKNOWN).sum(), (as_ids != UNKNOWN).sum()
    if ids_found > stems_found:
        rows[is_number] = as_ids
    elif ids_found == stems_found:
        for place in np.flatnonzero(is_number & (by_id != by_name) & (by_id != UNKNOWN)):
            text = texts[place]
            if by_name[place] != UNKNOWN and images.names[by_name[place]] != text:
                raise InputError(
                    "ambiguous",
                    f"{text} is the stem of {images.names[by_name[place]]} and the id of"
                    f" {images.names[by_id[place]]}. List whole file names, or ids as id:{text}.",
                )
    return rows


def locate_classes(classes: Sequence[str], wanted: Sequence[str | int]) -> Ints:
    """The place of each wanted class, or UNKNOWN. Letter case and separators may differ."""
    return _locate_names([str(name).strip() for name in wanted], classes, _CLASS_KEYS, "classes")


def refuse_unknown(
    kind: str, wanted: Sequence[str | int], rows: Ints, known: Sequence[str], source: str = ""
) -> None:
    """Raise an error with the nearest names if any row is UNKNOWN. `kind` is image or class."""
    missing = [str(wanted[place]) for place in np.flatnonzero(rows == UNKNOWN).tolist()]
    if not missing:
        return
    message = f"The labels have no {kind} called {missing[0][:80]!r}"
    if source:
        message += f", which {source} lists"
    message += f". {nearest_names(missing[0], known)}"
    if len(missing) > 1:
        message += f" Also unknown: {counted(len(missing) - 1, kind)} ({examples(missing[1:])})."
    raise InputError(f"unknown-{kind}", message)


def _path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def _folded_stem_path(name: str) -> str:
    return unicodedata.normalize("NFKC", _FILE_ENDING.sub("", _path(name))).casefold()


def _folded_class(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


_IMAGE_KEYS = (_path, _folded_stem_path)
_CLASS_KEYS = (str, _folded_class)


def _locate_names(
    wanted: Sequence[str], known: Sequence[str], keys: Sequence[Callable[[str], str]], kind: str
) -> Ints:
    """Match by the strictest key that finds anything. Either path of an image may be the longer."""
    rows = np.full(len(wanted), UNKNOWN)
    for key in keys:
        places = np.flatnonzero(rows == UNKNOWN).tolist()
        if not places:
            break
        whole: dict[str, list[int]] = defaultdict(list)
        endings: dict[str, list[int]] = defaultdict(list)
        for row, name in enumerate(map(key, known)):
            whole[name].append(row)
            if kind == "images":
                for ending in _shorter_paths(name):
                    endings[ending].append(row)
        for place in places:
            name = key(wanted[place])
            fits = whole.get(name) or endings.get(name)
            if not fits and kind == "images":
                fits = next((whole[end] for end in _shorter_paths(name) if end in whole), None)
            if fits and len(fits) > 1:
                raise InputError(
                    "ambiguous",
                    f"{wanted[place]!r} fits {len(fits)} {kind} ({examples(known[r] for r in fits)})."
                    " Write it as the labels do.",
                )
            if fits:
                rows[place] = fits[0]
    return rows


def _shorter_paths(path: str) -> list[str]:
    """`a/b/c.jpg` gives `b/c.jpg` and `c.jpg`."""
    parts = path.rsplit("/", 32)
    return ["/".join(parts[start:]) for start in range(1, len(parts))]
