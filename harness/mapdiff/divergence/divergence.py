"""The outcome of a search for a disagreement, and the files that hold its case."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from pprint import pformat
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown
from mapdiff.data.messages import counted
from mapdiff.divergence.blame import Cause
from mapdiff.divergence.evaluators import Evaluator
from mapdiff.divergence.scene import Gap, Scene
from mapdiff.io.writing import write_files
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.render.document import Document, Items, Table, Text
from mapdiff.render.scenes import scene_table

if TYPE_CHECKING:
    import pandas as pd

    from mapdiff.render.figures import Plot

TEST = """\
import pytest

import mapdiff

DATASET = {dataset}
RESULTS = {results}


def {name}():
    with mapdiff.evaluator({a!r}) as a, mapdiff.evaluator({b!r}) as b:
        first, second = a(DATASET, RESULTS)[{metric!r}], b(DATASET, RESULTS)[{metric!r}]
    assert {check}
"""


@dataclass(frozen=True, eq=False, repr=False)
class Divergence(Shown):
    """`scene` is None if no disagreement was found, which does not prove that there is none."""

    a: Evaluator
    b: Evaluator
    scenes: int
    failures: list[str]
    seed: int
    scene: Scene | None = None
    gap: Gap | None = None
    causes: list[Cause] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        summary = {"found": self.scene is not None, "scenes": self.scenes, "seed": self.seed}
        summary |= {"raised": len(self.failures)}
        if not self.scene or not self.gap:
            return summary
        dataset, results = self.scene.to_coco()
        return summary | {
            "metric": self.gap.metric,
            "a": {"name": self.a.name, "value": self.gap.a},
            "b": {"name": self.b.name, "value": self.gap.b},
            "conventions": [cause._asdict() for cause in self.causes],
            "boxes": len(self.scene),
            "gt": dataset,
            "dt": results,
        }

    def document(self) -> Document:
        raised = [
            Text(f"Left out: {counted(count, 'scene')}. {failure}")
            for failure, count in Counter(self.failures).most_common(3)
        ]
        sides = f"{self.a.name} and {self.b.name}"
        if not self.scene or not self.gap:
            scenes = counted(self.scenes, "scene")
            return [
                Text(f"Differences between {sides}: none found in {scenes} (seed {self.seed})."),
                *raised,
            ]
        if self.gap.a is None and self.gap.b is None:
            return [
                Text(f"There is no answer on this scene. {self.failures[-1]}"),
                *scene_table(self.scene),
            ]
        # Four decimals would hide a small gap.
        shown = [v if v is None or self.gap.size > 1e-3 else f"{v:.12f}" for v in self.gap[2:]]
        values = [[side.name, value] for side, value in zip((self.a, self.b), shown, strict=True)]
        causes = [
            (name, f"{of_a} against {of_b}. {CONVENTIONS[name].metadata['about']}")
            for name, of_a, of_b in self.causes
        ]
        if not causes:
            causes = [("", "No single convention accounts for this. It may be a bug.")]
        return [
            Text(f"{sides} disagree on a scene of {counted(len(self.scene), 'box')}."),
            Table(["evaluator", self.gap.metric], values),
            *scene_table(self.scene),
            Items("Responsible", causes),
        ]

    def to_pandas(self) -> "pd.DataFrame":
        """The boxes of the scene."""
        import pandas as pd

        scene = self.scene or Scene()
        rows = [
            {"kind": type(r).__name__.lower(), **r._asdict()}
            for r in scene.objects + scene.detections
        ]
        return pd.DataFrame(rows)

    def plot(self) -> "Plot":
        """The boxes, and each side's curve."""
        from mapdiff.divergence.plot import plot_divergence

        return plot_divergence(self)

    def test(self) -> str:
        """With a user's function, it fails until the two agree. Otherwise it pins both values."""
        assert self.scene and self.gap
        dataset, results = (
            pformat(part, sort_dicts=False, width=100) for part in self.scene.to_coco()
        )
        tolerance = f"abs={min(1e-6, self.gap.size / 2):.0e}"
        name, check = "test_they_agree", f"first == pytest.approx(second, {tolerance})"
        if self.a.named and self.b.named:
            name, check = (
                "test_they_differ",
                f"(first, second) == pytest.approx({self.gap[2:]}, {tolerance})",
            )
        sides = {"a": self.a.name, "b": self.b.name, "metric": self.gap.metric}
        return TEST.format(dataset=dataset, results=results, name=name, check=check, **sides)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the case, if there is one: its COCO files, its picture and a pytest test."""
        if not self.scene:
            return []
        dataset, results = (json.dumps(part, indent=1) + "\n" for part in self.scene.to_coco())
        files = {"gt.json": dataset, "dt.json": results, "test_case.py": self.test()}
        return write_files(Path(folder), {**files, "case.png": self.plot().png()})
