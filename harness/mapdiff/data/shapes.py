"""What a geometry other than boxes supplies: an area, and the overlap of pairs."""

from abc import ABC, abstractmethod
from typing import Any, Literal, Protocol, get_args

from mapdiff.data.arrays import Floats, Ints

Geometry = Literal["box", "mask", "keypoints", "rotated"]
GEOMETRIES: tuple[Geometry, ...] = get_args(Geometry)
PLURALS = {"box": "boxes", "mask": "masks", "keypoints": "keypoints", "rotated": "rotated boxes"}


class OverlapRules(Protocol):
    """The conventions that say how shapes overlap. A `mapdiff.Protocol` has them all."""

    @property
    def arithmetic(self) -> str: ...
    @property
    def mask_grid(self) -> int | None: ...
    @property
    def raster(self) -> str: ...
    @property
    def mask_layers(self) -> str: ...
    @property
    def mask_overlap(self) -> str: ...
    @property
    def sigmas(self) -> tuple[float, ...] | None: ...
    @property
    def oks(self) -> str: ...
    @property
    def rotated(self) -> str: ...


class Shapes(ABC):
    """One shape a row, beside the rows' boxes."""

    # As pycocotools sizes a detection: by its box if it came with one, or else by `own_area`.
    area: Floats
    sigmas: Floats | None = None  # of keypoints, if the data or the user gave any

    @property
    @abstractmethod
    def own_area(self) -> Floats:
        """The area of the shape itself: a mask's pixels, or the box around keypoints."""

    @abstractmethod
    def __getitem__(self, rows: Ints | slice) -> "Shapes": ...

    def as_seen(self, protocol: OverlapRules, image: Ints, are_objects: bool) -> "Shapes":
        """The shapes as the protocol holds them when it measures overlap."""
        return self

    @abstractmethod
    def reach(self, protocol: OverlapRules, least: float) -> Floats | None:
        """Boxes, as four rows of corners. Shapes whose boxes keep apart overlap under `least`.

        None says that no box can tell.
        """

    @abstractmethod
    def overlap(
        self, rows: Ints, objects: Any, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        """The overlap of these detections with those Objects, pair by pair.

        A pair whose overlap is under `least` may be given any value under `least`.
        """

    @abstractmethod
    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        """Each one's keys in a COCO file. With `coded`, in the form that results must have."""

    def about(self) -> dict[str, Any]:
        """The settings that hold for every row, as keys of a COCO file's `info`."""
        return {}

    @abstractmethod
    def marks(self, row: int) -> Floats:
        """Points that show one shape in a picture, one a row."""
