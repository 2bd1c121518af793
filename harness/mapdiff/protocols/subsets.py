"""Subsets: parts of a data set that are scored on their own, and what becomes of the rest."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Images


@dataclass(frozen=True)
class Range:
    """The rows whose attribute lies from `low` to `high`, both included.

    Besides the labels' own attributes, boxes have `area`, `box_height`, `x1`, `y1`, `x2` and `y2`,
    and images have those in `DERIVED_OF_IMAGES`.
    """

    attribute: str
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Subset:
    """The annotations, detections, images and classes that meet all of their conditions.

    Attributes:
        name: What follows the metric's name, as in `AP/moderate`.
        annotations: The objects that are to be found.
        other_annotations: What the others become: objects that each take one detection out of
            the count, difficult objects, or crowds.
        detections: The detections that can be false positives.
        other_detections: Whether the others are ignored unless they match, or dropped beforehand.
        images: The images that are scored.
        frequency: LVIS's band of classes (`r`, `c` or `f`), or "" for all classes.
    """

    name: str = ""
    annotations: tuple[Range, ...] = ()
    other_annotations: Literal["ignored", "difficult", "crowd"] = "ignored"
    detections: tuple[Range, ...] = ()
    other_detections: Literal["ignored", "dropped"] = "ignored"
    images: tuple[Range, ...] = ()
    frequency: str = ""

    @property
    def matched_as(self) -> "Subset":
        """The part that matching must know. Images and classes are picked afterwards."""
        return replace(self, name="", images=(), frequency="")

    @property
    def is_matched_alone(self) -> bool:
        """Whether it changes what is matched, so that it cannot share a pass with others."""
        return self.other_annotations != "ignored" or self.other_detections != "ignored"


EVERYTHING = Subset()


def by_area(name: str, low: float, high: float) -> Subset:
    """A size range as COCO scores it."""
    area = (Range("area", low, high),)
    return Subset(name, annotations=area, detections=area)


def size_subsets(borders: tuple[float, float]) -> tuple[Subset, Subset, Subset]:
    """Small, medium and large, given their borders as sides in pixels."""
    small, large = (side**2 for side in borders)
    return (
        by_area("small", -math.inf, small),
        by_area("medium", small, large),
        by_area("large", large, math.inf),
    )


@dataclass(frozen=True, eq=False)
class SubsetList:
    """A benchmark's named subsets. `main` is the quoted one, or "" if the whole set is."""

    sentence: str
    subsets: tuple[Subset, ...] = ()
    main: str = ""

    @property
    def main_subset(self) -> Subset:
        return next((each for each in self.subsets if each.name == self.main), EVERYTHING)


def _above(value: float) -> float:
    return math.nextafter(value, math.inf)


def _below(value: float) -> float:
    return math.nextafter(value, -math.inf)


def _listed_faces(level: str) -> Subset:
    return Subset(level, annotations=(Range(level, 1, 1),), other_annotations="difficult")


def _kitti_level(name: str, height: float, occlusion: int, truncation: float) -> Subset:
    objects = (
        Range("box_height", _above(height)),
        Range("occlusion", high=occlusion),
        Range("truncation", high=truncation),
    )
    return Subset(name, annotations=objects, detections=(Range("box_height", height),))


def _citypersons_setup(
    name: str, height: tuple[float, float], visible: tuple[float, float]
) -> Subset:
    shortest, tallest = height
    return Subset(
        name,
        annotations=(Range("height", *height), Range("vis_ratio", *visible)),
        other_annotations="crowd",
        detections=(Range("box_height", shortest / 1.25, _below(tallest * 1.25)),),
        other_detections="dropped",
    )


def _kaist_setup(name: str, height: tuple[float, float], occlusion: tuple[int, int]) -> Subset:
    off_the_edge = (Range("x1", 5), Range("y1", 5), Range("x2", high=635), Range("y2", high=507))
    objects = (Range("height", *height), Range("occlusion", *occlusion), *off_the_edge)
    return Subset(name, annotations=objects, other_annotations="crowd")


_KAIST_NAME = re.compile(r"set(\d\d).V\d{3}")
_KAIST_NIGHT_SETS = (3, 4, 5, 9, 10, 11)
_KAIST_FIRST_NIGHT_ID = 1455


def _kaist_night(images: Images) -> Floats:
    """1 for the night and 0 for the day.

    It goes by the set in each name, since a converted file or one of the night alone has other ids.
    """
    sets = [int(found[1]) for found in map(_KAIST_NAME.search, images.names) if found]
    if len(sets) == len(images):
        return np.isin(sets, _KAIST_NIGHT_SETS).astype(float)
    return (np.array(images.ids, float) >= _KAIST_FIRST_NIGHT_ID).astype(float)


# Attributes of images that a benchmark's files only imply.
DERIVED_OF_IMAGES = {"kaist_night": _kaist_night}

_KAIST_REASONABLE = _kaist_setup("reasonable", (55, math.inf), (0, 1))

SUBSET_LISTS = {
    "none": SubsetList("scores all objects"),
    "widerface": SubsetList(
        "scores only the faces on WIDER FACE's lists",
        tuple(map(_listed_faces, ("easy", "medium", "hard"))),
        main="hard",
    ),
    "kitti": SubsetList(
        "scores only objects within KITTI's limits of height, occlusion and truncation",
        (
            _kitti_level("easy", height=40, occlusion=0, truncation=0.15),
            _kitti_level("moderate", height=25, occlusion=1, truncation=0.3),
            _kitti_level("hard", height=25, occlusion=2, truncation=0.5),
        ),
        main="moderate",
    ),
    "citypersons": SubsetList(
        "scores only people within CityPersons' limits of height and visibility",
        (
            _citypersons_setup("reasonable", height=(50, math.inf), visible=(0.65, math.inf)),
            _citypersons_setup("small", height=(50, 75), visible=(0.65, math.inf)),
            _citypersons_setup("heavy", height=(50, math.inf), visible=(0.2, 0.65)),
            _citypersons_setup("all", height=(20, math.inf), visible=(0.2, math.inf)),
        ),
        main="reasonable",
    ),
    "csp": SubsetList(
        "scores only people within the limits that CSP's copy of CityPersons' script has",
        (
            _citypersons_setup("reasonable", height=(50, math.inf), visible=(0.65, math.inf)),
            _citypersons_setup("bare", height=(50, math.inf), visible=(0.9, math.inf)),
            _citypersons_setup("partial", height=(50, math.inf), visible=(0.65, 0.9)),
            _citypersons_setup("heavy", height=(50, math.inf), visible=(0, 0.65)),
        ),
        main="reasonable",
    ),
    "kaist": SubsetList(
        "scores only people within KAIST's limits of height, occlusion and position",
        (
            _KAIST_REASONABLE,
            replace(_KAIST_REASONABLE, name="day", images=(Range("kaist_night", high=0),)),
            replace(_KAIST_REASONABLE, name="night", images=(Range("kaist_night", 1),)),
            _kaist_setup("small", height=(50, 75), occlusion=(0, 1)),
            _kaist_setup("heavy", height=(50, math.inf), occlusion=(2, 2)),
            _kaist_setup("all", height=(20, math.inf), occlusion=(0, 2)),
        ),
        main="reasonable",
    ),
    "crowdpose": SubsetList(
        "also scores images apart by their crowdIndex",
        (
            Subset("easy", images=(Range("crowdIndex", high=_below(0.2)),)),
            Subset("medium", images=(Range("crowdIndex", 0.2, _below(0.8)),)),
            Subset("hard", images=(Range("crowdIndex", 0.8),)),
        ),
    ),
}
