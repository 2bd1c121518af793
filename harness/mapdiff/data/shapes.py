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
    def oks(self) -> str: ...
    @property
    def rotated(self) -> str: ...


class Shapes(ABC):
    """One shape a row, beside the rows' boxes."""

    area: Floats  # which decides a detection's size range

    @abstractmethod
    def __getitem__(self, rows: Ints | slice) -> "Shapes": ...

    def as_seen(self, protocol: OverlapRules, image: Ints, are_objects: bool) -> "Shapes":
        """The shapes as the protocol holds them when it measures overlap."""
        return self

    @abstractmethod
    def reach(self, protocol: OverlapRules, least: float) -> Floats:
        """Corners, in four rows. Shapes whose corners keep apart overlap by less than `least`."""

    @abstractmethod
    def overlap(
        self, rows: Ints, objects: Any, object_rows: Ints, protocol: OverlapRules, least: float
    ) -> Floats:
        """Of these detections with those Objects, pair by pair. Under `least`, 0 will do."""

    @abstractmethod
    def records(self, coded: bool = False) -> list[dict[str, Any]]:
        """Each one's keys in a COCO file. With `coded`, in the form that results must have."""

    def about(self) -> dict[str, Any]:
        """What holds for all of them."""
        return {}

    @abstractmethod
    def marks(self, row: int) -> Floats:
        """Points that show one shape in a picture, one a row."""
