"""Help with a mistyped name."""

from collections.abc import Iterable
from difflib import get_close_matches

from mapdiff.data.messages import examples


def nearest_names(name: str, known: Iterable[str]) -> str:
    """A sentence that gives the known names most like `name`, or else the first few of them."""
    by_folded = {other.casefold(): other for other in known}
    close = get_close_matches(name[:200].casefold(), by_folded, n=3)
    if close:
        return f"Nearest: {examples(by_folded[other] for other in close)}."
    if by_folded:
        return f"There are: {examples(by_folded.values(), most=8)}."
    return "There are none."
