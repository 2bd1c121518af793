"""Which of a data set's splits the detections are for."""

from collections.abc import Mapping, Sequence

from mapdiff.data.messages import Finding, InputError
from mapdiff.io.annotations import Annotations, Image
from mapdiff.io.names import UNKNOWN, find_images
from mapdiff.io.options import Options

VALIDATION = ("val", "valid", "validation")


def choose_split(
    splits: Mapping[str, Sequence[str]], source: object, options: Options, found: Annotations | None
) -> str | None:
    """The split asked for; or the smallest that has all the detections' images; or most of them."""
    if options.split is not None:
        wanted = str(options.split).lower()
        spellings = VALIDATION if wanted in VALIDATION else [wanted]
        if chosen := [name for name in splits if name.lower() == wanted] or [
            n for n in splits if n.lower() in spellings
        ]:
            return chosen[0]
        has = f"It has {', '.join(splits)}." if splits else "It has none."
        raise InputError("split", f"{source} has no split called {str(options.split)!r}. {has}")
    if found is None or not found.images:
        return next((name for name in (*VALIDATION, "test") if name in splits), None)

    def share(name: str) -> float:
        known = [Image(name=image) for image in splits[name]]
        return float((find_images(found.images, known) != UNKNOWN).mean())

    shares = {name: share(name) for name in splits}
    best = max(splits, key=lambda n: (shares[n], n == found.split, -len(splits[n])), default=None)
    return best if best and shares[best] > 0.5 else None


def split_for(
    splits: Mapping[str, Sequence[str]], source: object, options: Options, found: Annotations | None
) -> tuple[str, list[Finding]]:
    """Where one must be taken. With a finding, if there was a choice."""
    if len(splits) == 1 and options.split is None:
        return next(iter(splits)), []
    if (split := choose_split(splits, source, options, found)) is None:
        message = (
            f"The detections fit no split of {source} ({', '.join(splits)}). Pick one with --split."
        )
        raise InputError("split", message)
    return split, [Finding("split", f"Took the split {split} of {source}.")] * (
        options.split is None
    )
