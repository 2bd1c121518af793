"""Finding things by name, where two sources may spell a name differently."""

import re
from collections.abc import Callable, Hashable, Sequence
from unicodedata import normalize

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.io.annotations import Image, Key, plain
from mapdiff.io.parsing.files import base_name, stem_of

UNKNOWN, AMBIGUOUS = -1, -2
Spelling = Callable[[str], Hashable]

IMAGE_SPELLINGS: tuple[Spelling, ...] = (
    lambda name: name.replace("\\", "/"),
    base_name,
    stem_of,
    lambda name: plain(normalize("NFKC", stem_of(name)).casefold()),
    lambda name: plain(
        re.sub("^[0-9a-f]{8}-", "", stem_of(name))
    ),  # Label Studio's prefix on upload
)
CLASS_SPELLINGS: tuple[Spelling, ...] = (
    str,
    lambda name: re.sub(r"[\s_-]", "", normalize("NFKC", name).casefold()),
)


def find_names(
    wanted: Sequence[str | None], known: Sequence[str | None], spellings: Sequence[Spelling]
) -> Ints:
    """Where each wanted name is among the known, by the strictest spelling that finds it."""
    found = np.full(len(wanted), UNKNOWN)
    open_ = {index: name for index, name in enumerate(wanted) if name is not None}
    for spelling in spellings:
        if not open_:
            break
        table: dict[Hashable, int] = {}
        for index, name in enumerate(known):
            if name is not None:
                key = spelling(name)
                table[key] = AMBIGUOUS if key in table else index
        found[list(open_)] = [table.get(spelling(name), UNKNOWN) for name in open_.values()]
        open_ = {index: name for index, name in open_.items() if found[index] == UNKNOWN}
    return found


def find_ids(wanted: Sequence[Key | None], known: Sequence[Key | None]) -> Ints:
    table = {plain(key): index for index, key in enumerate(known) if key is not None}
    return np.array([UNKNOWN if k is None else table.get(plain(k), UNKNOWN) for k in wanted], int)


def title(image: Image) -> str:
    """What an image goes by: its name, or else its id, which may be a stem."""
    return image.name or str(image.id)


def find_images(wanted: Sequence[Image], known: Sequence[Image]) -> Ints:
    return find_names(list(map(title, wanted)), list(map(title, known)), IMAGE_SPELLINGS)
