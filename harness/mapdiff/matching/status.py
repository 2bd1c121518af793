"""What can become of a detection or an annotation, and why."""

from enum import IntEnum


class Status(IntEnum):
    TP = 0  # a detection that found an object, and that object
    FP = 1
    FN = 2  # an object that counts and was not found
    IGNORED = 3  # it took part in matching, and counts neither way
    DROPPED = 4  # it was removed before matching

    @property
    def word(self) -> str:
        return self.name.lower()


class Reason(IntEnum):
    """Why a row is ignored or dropped. A detection that is ignored has its annotation's reason."""

    NONE = 0
    CROWD = 1
    DIFFICULT = 2
    IGNORE_FLAG = 3
    OUTSIDE_SUBSET = 4
    NEIGHBOUR_CLASS = 5
    UNSCORED_CLASS = 6
    IMPOSSIBLE_SIZE = 7
    NOT_EXHAUSTIVE = 8
    UNJUDGED = 9
    OVER_CAP = 10
    LOW_SCORE = 11
    IN_IGNORE_REGION = 12
    REPEATED_LABEL = 13
    SHARED_ID = 14
    IMPOSSIBLE_AREA = 15  # unlike IMPOSSIBLE_SIZE, of a detection that may still match
    ID_ZERO = 16  # of a false positive that took an annotation with id 0

    @property
    def word(self) -> str:
        return "" if self is Reason.NONE else self.name.lower().replace("_", " ")
