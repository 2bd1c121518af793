"""What a check found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from mapdiff.analysis.check.changes import ReadingChange
from mapdiff.analysis.check.limits import Held
from mapdiff.analysis.check.moves import Move
from mapdiff.analysis.explain.explain import Explanation
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.messages import Finding

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Shown):
    """Today's values against a baseline, absolute limits, or both.

    Attributes:
        path: The baseline's file, or None without one.
        updated: Whether the baseline was written.
        protocols: The protocols and real tools that were scored.
        limits: Each value that has a limit, beside it.
        findings: What may bend the numbers.
        changed: Which of "detections", "ground truth", "reading" and "evaluator" are not as they were.
        moves: Every value that differs from the baseline's.
        explanations: The causes of each change of evaluator, on today's data.
        reading_changes: Each way in which the files are read otherwise. Any of them fails the check.
        label_changes: The parts of the ground truth that differ, such as "boxes" or "crowd".
        improved: The first protocol's headline, such as "AP", if a new model has improved it.
    """

    path: str | None
    updated: bool
    protocols: list[str]
    limits: list[Held]
    findings: list[Finding]
    changed: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    explanations: list[Explanation] = field(default_factory=list)
    reading_changes: tuple[ReadingChange, ...] = ()
    label_changes: tuple[str, ...] = ()
    improved: str | None = None

    views = Views(
        document="regressions.outcome_document",
        table="regressions.outcome_table",
        junit="regressions.junit",
    )

    @property
    def passed(self) -> bool:
        """Whether nothing fails."""
        failing = [each.fails for each in self.moves] + [each.fails for each in self.limits]
        return not self.reading_changes and not any(failing)

    def __bool__(self) -> bool:
        """The same as `passed`, so that `assert check(...)` can fail."""
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("passed", "updated", "protocols", "changed")},
            "reading_changes": [change._asdict() for change in self.reading_changes],
            "label_changes": list(self.label_changes),
            "moves": [move.to_dict() for move in self.moves],
            "limits": [held.to_dict() for held in self.limits],
            "explanations": [explanation.to_dict() for explanation in self.explanations],
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_junit(self) -> str:
        """What `--junit` prints."""
        return cast(str, self._view("junit"))

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each move, or without a baseline for each limit."""
        return self.table().to_pandas()
