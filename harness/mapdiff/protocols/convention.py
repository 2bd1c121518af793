"""A convention: one point on which evaluators differ."""

from dataclasses import dataclass, field
from typing import Any

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import GEOMETRIES
from mapdiff.protocols.stages import Stage
from mapdiff.protocols.values import Kind, OneOf

# The causes into which `explain` divides a gap. The last ones need no new matching.
THRESHOLDS = "IoU thresholds"
CLASSES = "classes"
SUBSET = "subset"
CROWDS = "crowds and difficult objects"
COUNTED = "what is counted"
CAP = "detection cap"
OVERLAP = "overlap measure"
ARITHMETIC = "box arithmetic"
MATCHING = "matching rule"
SIZES = "object sizes"
FLOOR = "score floor"
CLASS_MEAN = "class mean"
INTEGRATION = "integration"
TAIL = "curve tail"
CAUSES = (
    THRESHOLDS,
    CLASSES,
    SUBSET,
    CROWDS,
    COUNTED,
    CAP,
    OVERLAP,
    ARITHMETIC,
    MATCHING,
    SIZES,
    FLOOR,
    CLASS_MEAN,
    INTEGRATION,
    TAIL,
)


@dataclass(frozen=True, eq=False)
class Convention:
    """All that mapdiff knows of a convention, but for the code that applies it.

    Attributes:
        name: Its key in signatures, and its field of `Protocol`.
        default: The value that signatures leave out.
        about: The question that it answers.
        kind: Its values, each with a sentence.
        stages: Where it acts. Stages before these cannot read it.
        cause: The part of a gap that `explain` counts it to. None if it only picks what to report.
        geometries: The geometries on which it acts.
    """

    name: str
    default: Any
    about: str
    kind: Kind
    stages: tuple[Stage, ...]
    cause: str | None
    geometries: tuple[str, ...]

    @property
    def choices(self) -> tuple[str, ...]:
        """Its values, if it has a fixed few."""
        return self.kind.examples if type(self.kind) is OneOf else ()

    def read(self, value: Any) -> Any:
        """The value in the form that a Protocol holds, from text or from a Python value."""
        try:
            return self.kind.read(value)
        except (ValueError, TypeError, AttributeError, OverflowError, ZeroDivisionError):
            message = f"{self.name}={value} cannot be used: {self.name} takes {self.kind.accepted}."
            raise InputError("protocol", message) from None


def convention(
    default: Any,
    about: str,
    values: Kind | dict[str, str],
    *,
    stage: Stage | tuple[Stage, ...],
    cause: str | None,
    on: tuple[str, ...] = GEOMETRIES,
) -> Any:
    """Declare a field of `Protocol`. The arguments are those of `Convention`."""
    declared = {
        "about": about,
        "kind": values if isinstance(values, Kind) else OneOf(values),
        "stages": stage if isinstance(stage, tuple) else (stage,),
        "cause": cause,
        "geometries": on,
    }
    return field(default=default, metadata=declared)
