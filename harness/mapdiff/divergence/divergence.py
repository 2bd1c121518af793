"""The outcome of a search for a disagreement, and the files that hold its case."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from pprint import pformat
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.divergence.blame import Cause
from mapdiff.divergence.evaluators import Evaluator
from mapdiff.divergence.scene import Gap, Scene
from mapdiff.io.writing import write_files

if TYPE_CHECKING:
    import pandas as pd


_TEST_FILE = """\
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
    """The outcome of `diverge`.

    Attributes:
        a: The first evaluator.
        b: The second.
        scenes: How many scenes were compared.
        failures: The error of each scene that was left out because a side raised.
        seed: The seed of the random scenes.
        scene: The smallest scene on which they disagree. None does not prove that there is none.
        gap: The metric, and both values on that scene.
        causes: The conventions that account for the gap. Empty if none does.
        not_compared: If no scene was found, the conventions that this search could not show.
    """

    a: Evaluator
    b: Evaluator
    scenes: int
    failures: list[str]
    seed: int
    scene: Scene | None = None
    gap: Gap | None = None
    causes: list[Cause] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)

    views = Views(
        document="divergences.divergence_document", plot="divergence_plot.plot_divergence"
    )

    def to_dict(self) -> dict[str, Any]:
        summary = {"found": self.scene is not None, "scenes": self.scenes, "seed": self.seed}
        summary |= {"raised": len(self.failures)}
        if not self.scene or not self.gap:
            return summary | {"not_compared": self.not_compared}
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

    def to_pandas(self) -> "pd.DataFrame":
        """The boxes of the scene."""
        import pandas as pd

        scene = self.scene or Scene()
        rows = [
            {"kind": type(r).__name__.lower(), **r._asdict()}
            for r in scene.objects + scene.detections
        ]
        return pd.DataFrame(rows)

    def test(self) -> str:
        """Return the source of a pytest test for this case.

        With a user's function, it fails until the two agree. Otherwise it pins both values.
        """
        assert self.scene and self.gap
        dataset, results = (
            pformat(part, sort_dicts=False, width=100) for part in self.scene.to_coco()
        )
        tolerance = f"abs={min(1e-6, self.gap.size / 2):.0e}"
        name, check = "test_they_agree", f"first == pytest.approx(second, {tolerance})"
        if self.a.named and self.b.named:
            name = "test_they_differ"
            check = f"(first, second) == pytest.approx({(self.gap.a, self.gap.b)}, {tolerance})"
        sides = {"a": self.a.name, "b": self.b.name, "metric": self.gap.metric}
        return _TEST_FILE.format(dataset=dataset, results=results, name=name, check=check, **sides)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the case, if there is one: its COCO files, its picture and a pytest test.

        Raises:
            InputError: The folder has a file of one of these names that `diverge` did not write.
        """
        if not self.scene:
            return []
        dataset, results = (json.dumps(part, indent=1) + "\n" for part in self.scene.to_coco())
        files = {"gt.json": dataset, "dt.json": results, "test_case.py": self.test()}
        return write_files(Path(folder), {**files, "case.png": self.plot().png()}, by="diverge")
