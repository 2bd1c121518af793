"""The kinds of error, and the words for them in each geometry."""

from enum import IntEnum
from typing import NamedTuple

from mapdiff.data.shapes import Geometry


class Kind(IntEnum):
    """Five kinds of false positive, then the kinds of false negative. The first six are TIDE's."""

    WRONG_CLASS = 0
    LOOSE_BOX = 1
    BOTH = 2
    DUPLICATE = 3
    BACKGROUND = 4
    MISSED = 5
    MISCLASSIFIED = 6  # TIDE counts these two under the false positive that is on the object
    MISLOCATED = 7
    LOW_SCORE = 8  # only where a score threshold is applied

    @property
    def word(self) -> str:
        """Its name in JSON and in columns, whatever the geometry."""
        return self.name.lower().replace("_", " ")


TIDE_KINDS = tuple(kind for kind in Kind if kind <= Kind.MISSED)

MEANINGS = {
    Kind.WRONG_CLASS: "fits an object of another class",
    Kind.LOOSE_BOX: "has an object's class, but too little overlap",
    Kind.BOTH: "has too little overlap, with an object of another class",
    Kind.DUPLICATE: "fits an object that a better detection took",
    Kind.BACKGROUND: "is on no object",
    Kind.MISSED: "is not found, even loosely or as another class",
    Kind.MISCLASSIFIED: "is detected, but as another class",
    Kind.MISLOCATED: "is detected, but with too little overlap",
    Kind.LOW_SCORE: "is found, but under the score threshold",
}


class Words(NamedTuple):
    """What a geometry's shapes, and their overlap, are called."""

    singular: str
    plural: str
    overlap: str

    def name_of(self, kind: Kind) -> str:
        return f"loose {self.singular}" if kind is Kind.LOOSE_BOX else kind.word


WORDS: dict[Geometry, Words] = {
    "box": Words("box", "boxes", "IoU"),
    "mask": Words("mask", "masks", "IoU"),
    "keypoints": Words("pose", "poses", "OKS"),
    "rotated": Words("box", "rotated boxes", "IoU"),
}
