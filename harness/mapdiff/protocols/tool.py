"""An evaluator, as data."""

from dataclasses import dataclass, field
from typing import Any, Literal, cast

from mapdiff.data.shapes import Geometry
from mapdiff.protocols.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Tool:
    """What one evaluator does, and how well that is known.

    Attributes:
        name: The name of its preset.
        about: What it is, in a few words.
        rules: Its protocol, by the first release that has it; under "" if it has no releases.
        checked: Whether the preset is held to the live tool, to values that it gave, or to its source.
        newest: The newest release known, where that is later than the last change of rules.
        float32: Its result is only as exact as a float32.
        open_ties: It sorts scores unstably, so equal ones may be ranked in any order.
        scores_before_saving: Its saved detections give its own figure only roughly.
        saves_unstretched_from: The release that mended how it scales boxes back when saving.
        file_order: What it does in the order of an image's detections, trusting them to be sorted
            by score: its `matching`, also its score `cuts`, or only its `cap`.
        shapes: The geometries that it scores besides boxes, and how its rules change for each.
    """

    name: str
    about: str
    rules: dict[str, Protocol]
    checked: Literal["live", "recorded", "source"]
    newest: str = ""
    float32: bool = False
    open_ties: bool = False
    scores_before_saving: bool = False
    saves_unstretched_from: str = ""
    file_order: Literal["", "matching", "cuts", "cap"] = ""
    shapes: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tool) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def geometries(self) -> tuple[Geometry, ...]:
        """Those that it scores, the usual one first."""
        only = next(iter(self.rules.values())).geometry
        return cast(tuple[Geometry, ...], ("box", *self.shapes) if only == "any" else (only,))

    def scores(self, geometry: str) -> bool:
        return geometry in self.geometries

    @property
    def newest_release(self) -> str:
        return self.newest or list(self.rules)[-1]

    @property
    def runs_live(self) -> bool:
        """Whether `--verify` can run it. `coco` is no program, and is checked through pycocotools."""
        return self.checked == "live" and "" not in self.rules
