"""The figures that each candidate accounts for: its own, and those that ties or saving allow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mapdiff.analysis.identify.claims import Claim
from mapdiff.analysis.identify.luck import NEIGHBOURHOOD
from mapdiff.analysis.identify.margin import saving_margins
from mapdiff.analysis.identify.search import Scorer, Trial
from mapdiff.analysis.measurer import Task
from mapdiff.data.arrays import Flags, Floats
from mapdiff.data.dataset import Dataset
from mapdiff.doctor.ties import tie_range

_MOST_TIE_RANGES = 24


@dataclass(frozen=True, eq=False)
class Acceptance:
    """Each table has the trials down and the claims across."""

    claimed: Floats
    slack: Floats  # by claim, for its digits
    values: Floats
    margin: Floats  # for what saving does to a YOLO validator's boxes
    lowest: Floats  # over the orders of tied scores, where the real tool leaves the order open
    highest: Floats
    is_measured: Flags  # by trial: none of its row is an estimate

    @property
    def low(self) -> Floats:
        """The least figure that each trial accounts for."""
        return self.lowest - self.margin - self.slack

    @property
    def high(self) -> Floats:
        """The greatest."""
        return self.highest + self.margin + self.slack

    @property
    def fits(self) -> Flags:
        """By trial: it accounts for every claim."""
        inside = (self.low <= self.claimed) & (self.claimed <= self.high)
        return self.is_measured & inside.all(axis=1)

    def is_within(self, margin: Floats | float = 0.0) -> Flags:
        """By trial: its own values give the claims to their digits, or within this margin."""
        within = np.abs(self.values - self.claimed) <= self.slack + margin
        return np.asarray(within.all(axis=1))


def acceptance_of(
    data: Dataset,
    scorer: Scorer,
    trials: Sequence[Trial],
    claims: Sequence[Claim],
    stated_margin: float | None,
) -> Acceptance:
    """Work out what each trial accounts for. `scorer` is the one that scored them on all the data."""
    values = np.array([trial.values for trial in trials])
    acceptance = Acceptance(
        claimed=np.array([claim.value for claim in claims]),
        slack=np.array([claim.slack for claim in claims]) * (1 + 1e-9),
        values=values,
        margin=saving_margins(data, trials, stated_margin),
        lowest=values.copy(),
        highest=values.copy(),
        is_measured=np.array([not trial.is_estimate for trial in trials]),
    )
    _widen_for_ties(acceptance, scorer, trials)
    return acceptance


def _widen_for_ties(acceptance: Acceptance, scorer: Scorer, trials: Sequence[Trial]) -> None:
    """Ties move all the candidates about alike, so only those near the claims get a range of their own.

    The rest get that of the nearest preset, which counts towards luck but makes no match.
    """
    known: dict[tuple[object, Task], Floats] = {}

    def range_of(trial: Trial) -> Floats:
        candidate, task = trial.candidate, scorer.task(trial.candidate)
        if (candidate.scope, task) not in known:
            evaluation = scorer.measurer(candidate.scope).evaluation
            ends = [tie_range(evaluation, task.protocol, metric) for metric in task.metrics]
            known[candidate.scope, task] = np.array(ends, float).T
        return known[candidate.scope, task]

    tools = [trial.candidate.named.tool for trial in trials]
    is_open = np.array([bool(tool and tool.open_ties) for tool in tools])
    distance = np.abs(acceptance.values - acceptance.claimed).max(axis=1)
    settings = np.array([trial.candidate.settings for trial in trials])
    order = np.lexsort((distance, settings, distance > NEIGHBOURHOOD))
    order = order[(is_open & acceptance.is_measured)[order]]
    if not len(order):
        return
    # A tool that rounds its scores makes ties of its own, and so cannot stand for the others.
    typical = min(order, key=lambda index: trials[index].candidate.named.protocol.rounding == "yes")
    below, above = range_of(trials[typical]) - acceptance.values[typical]
    if (above - below < acceptance.slack).all():
        return  # ties do not reach the printed digits

    fitted_without = acceptance.fits
    acceptance.lowest[is_open] += below
    acceptance.highest[is_open] += above
    may_fit = acceptance.is_within(acceptance.margin + 2 * (above - below))
    acceptance.is_measured[is_open & acceptance.fits & ~fitted_without] = False
    for index in order[may_fit[order]]:
        if len(known) >= _MOST_TIE_RANGES:
            break
        acceptance.lowest[index], acceptance.highest[index] = range_of(trials[index])
        acceptance.is_measured[index] = True
