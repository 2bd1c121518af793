"""Shapley values over the mixtures of two protocols."""

from dataclasses import dataclass, replace
from itertools import product
from math import comb

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.progress import track
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import differences
from mapdiff.transitional import (
    SHAPE_MEASURES,
    by_class,
    headline,
    mean_over_classes,
    reporting,
    threshold_of,
)

MOST_CAUSES = 7
THRESHOLDS, TAIL, INTEGRATION = "IoU thresholds", "curve tail", "integration"
MATCHING, FLOOR = "matching rule", "score floor"
# The last three need no new matching, and so vary fastest in the walk.
CAUSES = {
    THRESHOLDS: ("iou", "class_iou"),
    "crowds and difficult objects": ("crowd", "difficult", "ignore"),
    "what is counted": ("empty_classes", "judged", "duplicates", "degenerate", "ids"),
    "detection cap": ("cap", "cap_per"),
    "overlap measure": SHAPE_MEASURES,
    "box arithmetic": ("pixel", "clip", "rounding", "passes", "arithmetic", "grid"),
    MATCHING: ("match", "iou_tie", "score_tie"),
    FLOOR: ("min_score",),
    INTEGRATION: ("backend",),
    TAIL: ("tail",),
}
MERGERS = (
    ("crowds and difficult objects", "what is counted", "crowds and what is counted"),
    ("detection cap", FLOOR, "detection cap and score floor"),
    ("box arithmetic", MATCHING, "arithmetic and matching"),
)
Players = dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Shares:
    start: Protocol
    end: Protocol
    players: Players  # each cause, with the conventions in which the two differ
    overall: dict[str, float]
    by_class: dict[str, Floats]  # of each class's own value
    values: tuple[float | None, float | None]


def mixture(start: Protocol, end: Protocol, conventions: tuple[str, ...]) -> Protocol:
    return replace(start, **{name: getattr(end, name) for name in conventions})


def players_of(start: Protocol, end: Protocol, metric: str | None) -> Players:
    causes = dict(CAUSES)
    if metric and threshold_of(metric):  # the other thresholds then matter only to matching once
        causes[THRESHOLDS], causes[MATCHING] = ("class_iou",), (*causes[MATCHING], "iou")
    differing = differences(start, end)
    players = {name: tuple(c for c in own if c in differing) for name, own in causes.items()}
    players = {name: own for name, own in players.items() if own}
    for first, second, both in MERGERS:
        if len(players) > MOST_CAUSES and first in players and second in players:
            players[first] += players.pop(second)
            players = {both if name == first else name: own for name, own in players.items()}
    return players


def shares_of(evaluation: Evaluation, start: Protocol, end: Protocol, metric: str | None) -> Shares:
    """With no metric, each mixture is scored by its own headline."""
    start, end = (reporting(side, [metric or ""]) for side in (start, end))
    if start.iou[0] == end.iou[0] == threshold_of(metric or ""):
        start, end = (replace(side, iou=side.iou[:1]) for side in (start, end))
    players = players_of(start, end, metric)

    known: dict[Protocol, Floats] = {}
    table = []
    for switched in track(list(product((False, True), repeat=len(players))), "Scoring mixtures"):
        chosen = (c for own, on in zip(players.values(), switched, strict=True) if on for c in own)
        protocol = mixture(start, end, tuple(chosen))
        if "recall" not in protocol.extras:  # whose metrics are named after the cap
            protocol = evaluation.facts.simplest(protocol)
        if protocol not in known:
            if (values := by_class(evaluation, protocol).get(metric or headline(protocol))) is None:
                raise InputError(
                    "metric", f"{metric} has no meaning under some mixtures of the two."
                )
            known[protocol] = values
        table.append(known[protocol])

    means = [mean_over_classes(values) for values in table]
    overall = shapley(np.array([mean or 0.0 for mean in means]), len(players))
    each = np.nan_to_num(shapley(np.array(table), len(players)))
    return Shares(
        start,
        end,
        players,
        {name: float(share) for name, share in zip(players, overall, strict=True)},
        dict(zip(players, each, strict=True)),
        (means[0], means[-1]),
    )


def shapley(values: Floats, count: int) -> Floats:
    """Each player's mean effect over all orders of switching. `values` is by subset, as bits."""
    subsets, shares = np.arange(1 << count), []
    for bit in (1 << player for player in reversed(range(count))):
        without = subsets[subsets & bit == 0]
        weights = [1 / (count * comb(count - 1, subset.bit_count())) for subset in without.tolist()]
        shares.append(((values[without | bit] - values[without]).T * weights).sum(axis=-1))
    return np.array(shares)
