"""A finding whose effect on the number has not been measured yet, and ways to measure it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, in_points
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import headline_of
from mapdiff.protocols import Named


class Alternative(NamedTuple):
    """What could be done instead, and how far that moves one protocol's headline metric."""

    action: str  # the subject of a sentence, such as "Lifting the cap"
    row: Named
    delta: Callable[[], float | None]


@dataclass(frozen=True)
class Draft:
    code: str
    count: int
    message: str
    alternative: Alternative | None = None

    def finished(self, rows: Sequence[Named], sized: bool) -> Finding:
        """With `sized`, the alternative is measured and the message says what it is worth."""
        if not sized or not self.alternative or (delta := self.alternative.delta()) is None:
            return Finding(self.code, self.message, self.count)
        metric = headline_name(self.alternative.row, rows)
        worth = f"{self.alternative.action} moves {metric} by {in_points(delta)} points."
        return Finding(self.code, f"{self.message} {worth}", self.count, delta)


def headline_name(row: Named, rows: Sequence[Named]) -> str:
    """`AP`, or `AP under coco` where several protocols are shown."""
    name = headline_of(row.protocol).name
    return name if len(rows) == 1 else f"{name} under {row.name}"


def other_rules(action: str, evaluation: Evaluation, row: Named, **conventions: Any) -> Alternative:
    """The same data under the row's protocol with some conventions changed."""

    def delta() -> float | None:
        after = evaluation.measure(replace(row.protocol, **conventions)).value
        return difference(after, evaluation.measure(row.protocol).value)

    return Alternative(action, row, delta)


def other_data(
    action: str, evaluation: Evaluation, row: Named, changed: Callable[[], Dataset]
) -> Alternative:
    """Changed data under the same protocol."""

    def delta() -> float | None:
        after = Evaluation(changed()).measure(row.protocol).value
        return difference(after, evaluation.measure(row.protocol).value)

    return Alternative(action, row, delta)


def first_where(rows: Sequence[Named], **conventions: Any) -> Named | None:
    """The first row whose protocol has these values."""
    for row in rows:
        if all(getattr(row.protocol, name) == value for name, value in conventions.items()):
            return row
    return None


def difference(after: float | None, before: float | None) -> float | None:
    return None if after is None or before is None else after - before
