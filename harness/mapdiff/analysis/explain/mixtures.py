"""Each cause's share of a gap, from the mixtures of two protocols.

A mixture has the conventions of some causes from one side, and those of the rest from the other.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from mapdiff.analysis.explain.shapley import shapley_values
from mapdiff.analysis.measurer import Measurer
from mapdiff.data.arrays import Flags, Floats
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.metric import Metric
from mapdiff.progress import track
from mapdiff.protocols.convention import CAUSES, MATCHING
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.signature import differences, signature
from mapdiff.protocols.subsets import size_subsets

METRIC = "metric"  # the cause where one side quotes AP, and the other a miss rate or an LRP error

# Mixtures double with each cause, so only so many causes are tried in every order.
_FEWEST_IN_FULL, _MOST_IN_FULL = 3, 7
_MOST_DETECTIONS_SCORED = 4_000_000

Players = dict[str, tuple[str, ...]]


class Rules(NamedTuple):
    """All that fixes one number."""

    protocol: Protocol
    metric: Metric


@dataclass(frozen=True, eq=False)
class Mixtures:
    """The rules that lie between two sides."""

    start: Rules
    end: Rules

    @property
    def players(self) -> Players:
        """Each cause, with those of its conventions on which the sides differ."""
        differing = set(differences(self.start.protocol, self.end.protocol))
        for field, name in self._decided_by.items():
            if getattr(self.start.metric, field) != getattr(self.end.metric, field):
                differing.add(name)
        cause_of = {name: each.cause for name, each in CONVENTIONS.items() if name in differing}
        if "iou" in cause_of and self.start.metric.thresholds == self.end.metric.thresholds:
            cause_of["iou"] = (
                MATCHING  # the other thresholds matter only to a tool that matches once
            )
        players = {cause: tuple(n for n in cause_of if cause_of[n] == cause) for cause in CAUSES}
        return {cause: names for cause, names in players.items() if names}

    def with_switched(self, conventions: Collection[str]) -> Rules:
        """The start's rules, with the end's value for each of these conventions."""
        of_protocol = {name: getattr(self.end.protocol, name) for name in conventions}
        of_metric = {
            field: getattr(self.end.metric, field)
            for field, name in self._decided_by.items()
            if name in conventions
        }
        return Rules(
            replace(self.start.protocol, **of_protocol), replace(self.start.metric, **of_metric)
        )

    @property
    def _decided_by(self) -> dict[str, str]:
        """For each field of a Metric that the protocol fills in, the convention that it goes with."""
        is_size = self.start.metric.subset in size_subsets(self.start.protocol.sizes)
        subset = "sizes" if is_size else "subsets"
        return {"thresholds": "iou", "subset": subset, "cap": "cap", "reducer": "cap"}


@dataclass(frozen=True, eq=False)
class Shares:
    """A gap in parts.

    Attributes:
        mixtures: The two sides, between which the conventions were switched.
        players: Each cause, with its conventions that differ.
        overall: Each cause's share. They add up to the gap.
        by_class: Each cause's share of the gap in each class's own value.
        by_slice: Each cause's share of the gap on each slice.
        values: The value on either side, or None where it is undefined.
        slice_values: Two rows with the same for each slice, NaN where it is undefined.
    """

    mixtures: Mixtures
    players: Players
    overall: dict[str, float]
    by_class: dict[str, Floats]
    by_slice: dict[str, Floats]
    values: tuple[float | None, float | None]
    slice_values: Floats


def shares_of(
    evaluation: Evaluation,
    start: Protocol,
    end: Protocol,
    metrics: tuple[Metric, Metric] | None = None,
    slices: Sequence[Flags] = (),
) -> Shares:
    """Split the gap between each side's metric, by default its headline, into causes."""
    measurer = Measurer(evaluation, [*slices])
    first, second = metrics or (headline_of(start), headline_of(end))
    quoted = walked = Mixtures(Rules(start, first), Rules(end, second))
    if metrics is None and start.headline != end.headline:
        # A rule that lowers a miss rate raises AP, so the conventions are all switched in AP.
        walked = Mixtures(_as_average_precision(start), _as_average_precision(end))

    players, shares = walked.players, _shares(measurer, walked)
    if walked is not quoted:
        players = {METRIC: ("headline",), **players}
        shares = {METRIC: _gap(measurer, quoted) - _gap(measurer, walked), **shares}

    first_class = 1 + len(slices)
    ends = np.array([_values(measurer, side) for side in (quoted.start, quoted.end)])
    before, after = (None if np.isnan(value) else float(value) for value in ends[:, 0])
    in_both = ~np.isnan(ends).any(axis=0)
    return Shares(
        mixtures=walked,
        players=players,
        overall={cause: float(shares[cause][0]) for cause in players},
        by_class={cause: (shares[cause] * in_both)[first_class:] for cause in players},
        by_slice={cause: shares[cause][1:first_class] for cause in players},
        values=(before, after),
        slice_values=ends[:, 1:first_class],
    )


def _as_average_precision(protocol: Protocol) -> Rules:
    return Rules(protocol, headline_of(replace(protocol, headline="ap")))


def _values(measurer: Measurer, rules: Rules) -> Floats:
    """The overall value, then each slice's, then each class's. NaN where one is undefined."""
    task = measurer.task(rules.protocol, [rules.metric])
    measured = [metrics[0] for metrics in measurer.measure_slices(task)]
    return np.append(np.array([each.value for each in measured], float), measured[0].by_class)


def _gap(measurer: Measurer, sides: Mixtures) -> Floats:
    before, after = (np.nan_to_num(_values(measurer, side)) for side in (sides.start, sides.end))
    return after - before


def _shares(measurer: Measurer, mixtures: Mixtures) -> dict[str, Floats]:
    """Shapley values, but where there are too many causes the smallest are switched in turn first."""
    if signature(mixtures.start.protocol) > signature(mixtures.end.protocol):
        # Always walked from the same side, so that swapping the sides negates each share.
        back = _shares(measurer, Mixtures(mixtures.end, mixtures.start))
        return {cause: 0.0 - share for cause, share in back.items()}
    players = mixtures.players

    def value(causes: Iterable[str]) -> Floats:
        switched = {name for cause in causes for name in players[cause]}
        return np.nan_to_num(_values(measurer, mixtures.with_switched(switched)))

    def size(cause: str) -> float:
        as_first = value([cause]) - value([])
        as_last = value(players) - value(players.keys() - {cause})
        return float(abs(as_first[0]) + abs(as_last[0]))

    minor: list[str] = []
    in_full = _causes_in_full(measurer.evaluation)
    if len(players) > in_full:
        sizes = {cause: size(cause) for cause in track(list(players), "Weighing causes")}
        minor = sorted(players, key=sizes.__getitem__)[:-in_full]
    shares = {cause: value(minor[: n + 1]) - value(minor[:n]) for n, cause in enumerate(minor)}

    major = [cause for cause in players if cause not in minor]
    choices = list(product((False, True), repeat=len(major)))
    table = [value([*minor, *compress(major, on)]) for on in track(choices, "Scoring mixtures")]
    return shares | dict(zip(major, shapley_values(np.array(table), len(major)), strict=True))


def _causes_in_full(evaluation: Evaluation) -> int:
    affordable = _MOST_DETECTIONS_SCORED // max(len(evaluation.data.detections), 1)
    return min(max(affordable.bit_length() - 1, _FEWEST_IN_FULL), _MOST_IN_FULL)
