"""What a user can say about the input that the files themselves do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

PathName = str | PathLike[str]


@dataclass(frozen=True)
class Options:
    """The keywords of `mapdiff.load`. On the command line, `image_sizes` is `--image-sizes`."""

    geometry: str | None = None
    sigmas: PathName | Sequence[float] | None = None
    image_sizes: PathName | tuple[int, int] | Mapping[str, tuple[int, int]] | None = None
    class_names: PathName | Sequence[str] | None = None
    split: PathName | None = None
    boxes: str | None = None
    gt_boxes: str | None = None
    units: str | None = None
    gt_units: str | None = None
    classes: str | None = None
    image_labels: PathName | None = None
    hierarchy: PathName | None = None
    skip_unknown_images: bool = False
    as_is: bool = False
