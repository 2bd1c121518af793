"""Names cut to a length, in a way that still tells them apart."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from mapdiff.render.document import printable

_HEAD = 7  # the characters kept from the start of a name that is cut in the middle


def short_names(names: Sequence[str], most: int) -> list[str]:
    """Cut each long name at its end, or keep the part where it differs from a similar name."""
    names = [printable(name) for name in names]
    ordered = sorted(set(names))
    shared = dict.fromkeys(ordered, 0)
    for one, other in pairwise(ordered):
        length = shared_start([one, other])
        shared[one], shared[other] = max(shared[one], length), length
    cut = [_cut(name, shared[name], most) for name in names]
    uses = Counter(cut)
    return [text if uses[text] == 1 else f"{text} #{place}" for place, text in enumerate(cut, 1)]


def shared_start(sequences: Sequence[Sequence[str]]) -> int:
    """The number of letters, or of parts, with which all the sequences begin."""
    levels = zip(*sequences, strict=False)
    return len(list(takewhile(lambda level: len(set(level)) == 1, levels)))


def _cut(name: str, shared: int, most: int) -> str:
    if len(name) <= most:
        return name
    if shared < most - 4:
        return name[: most - 1] + "…"
    room = most - _HEAD - 1
    start = min(shared - 3, len(name) - room)
    rest = name[start:] if len(name) - start <= room else name[start : start + room - 1] + "…"
    return f"{name[:_HEAD]}…{rest}"
