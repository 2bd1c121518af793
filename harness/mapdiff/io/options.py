"""What a user can say about the input that the files themselves do not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import Any

from mapdiff.data.messages import InputError
from mapdiff.io.box_format import ANGLE_UNITS

PathName = str | PathLike[str]

_ANGLES = tuple(ANGLE_UNITS)
_ONE_OF = {"score_column": ("first", "last"), "angles": _ANGLES, "gt_angles": _ANGLES}


@dataclass(frozen=True)
class Options:
    """The keywords of `mapdiff.load`, which documents them. `image_sizes` is `--image-sizes`."""

    geometry: str | None = None
    sigmas: PathName | Sequence[float] | None = None
    image_sizes: PathName | tuple[int, int] | Mapping[str, tuple[int, int]] | None = None
    class_names: PathName | Sequence[str] | Mapping[int, str] | None = None
    split: PathName | None = None
    join_images: str | None = None
    classes: str | None = None
    boxes: str | None = None
    gt_boxes: str | None = None
    units: str | None = None
    gt_units: str | None = None
    score_column: str | None = None
    angles: str | None = None
    gt_angles: str | None = None
    image_labels: PathName | None = None
    hierarchy: PathName | None = None
    only_classes: PathName | Iterable[str] | None = None
    only_images: PathName | Iterable[str | int] | None = None
    skip_unknown_images: bool = False
    background_images: bool = False
    as_is: bool = False

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            if value is None:
                continue
            if option.type == str | None and not isinstance(value, str):
                raise InputError("usage", f"{name} takes text, not {value!r:.60}.")
            if option.type == PathName | None and not isinstance(value, str | PathLike):
                raise InputError("usage", f"{name} takes text or a path, not {value!r:.60}.")
            if isinstance(value, str) and not value.strip():
                raise InputError(
                    "usage", f"{flag_of(name)} is empty. Give a value or leave it out."
                )
            if name in _ONE_OF and value not in _ONE_OF[name]:
                either = " or ".join(_ONE_OF[name])
                raise InputError("usage", f"{flag_of(name)} is {either}, not {value}.")
        if self.skip_unknown_images and self.background_images:
            message = "Give --skip-unknown-images or --background-images, not both."
            raise InputError("usage", message)

    def with_words(self, words: Sequence[str]) -> "Options":
        """These options with command-line words after them, as in a repair."""
        changes: dict[str, Any] = {}
        rest = iter(words)
        for word in rest:
            name = word.removeprefix("--").replace("-", "_")
            changes[name] = True if isinstance(getattr(self, name), bool) else next(rest)
        return replace(self, **changes)


def flag_of(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def cannot_apply(keyword: str, reason: str) -> InputError:
    """The refusal of an option that would have no effect on this input."""
    return InputError("usage", f"{flag_of(keyword)} cannot apply: {reason}. Leave it out.")
