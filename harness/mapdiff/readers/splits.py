"""Which of a data set's splits the detections are for."""

from collections.abc import Mapping, Sequence

from mapdiff.core.messages import InputError
from mapdiff.readers.names import UNKNOWN, find_images
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Image, Sheet


def choose_split(
    splits: Mapping[str, Sequence[str]], source: object, options: Options, found: Sheet | None
) -> str | None:
    """The split asked for; or the smallest that has all the detections' images; or most of them."""
    if options.split is not None:
        if chosen := [name for name in splits if name.lower() == str(options.split).lower()]:
            return chosen[0]
        has = f"It has {', '.join(splits)}." if splits else "It has none."
        raise InputError("split", f"{source} has no split called {str(options.split)!r}. {has}")
    if found is None or not found.images:
        return next((name for name in ("val", "valid", "test") if name in splits), None)

    def share(name: str) -> float:
        known = [Image(name=image) for image in splits[name]]
        return float((find_images(found.images, known) != UNKNOWN).mean())

    shares = {name: share(name) for name in splits}
    best = max(splits, key=lambda n: (shares[n], n == found.split, -len(splits[n])), default=None)
    return best if best and shares[best] > 0.5 else None
