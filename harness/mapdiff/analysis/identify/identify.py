"""Which protocols give a published figure, and whether that can be more than luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from mapdiff.analysis.identify.acceptance import Acceptance, acceptance_of
from mapdiff.analysis.identify.candidates import Candidate
from mapdiff.analysis.identify.claims import Claim, read_claims
from mapdiff.analysis.identify.luck import chance_of_luck
from mapdiff.analysis.identify.matches import Match, Shortlist, telling_figure
from mapdiff.analysis.identify.scopes import scopes_of
from mapdiff.analysis.identify.search import Search, Trial
from mapdiff.analysis.named_metrics import Figures
from mapdiff.analysis.shown import Shown, Views
from mapdiff.analysis.slices import AttributeTable, By, slices_of
from mapdiff.data.arrays import Floats
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError, counted
from mapdiff.evaluation import evaluation_of

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["match", "inconclusive", "none"]

MOST_LUCK = 0.05  # of a match that is not a plain preset's, to the digits
_MOST_MATCHES = 8
_MOST_NEAREST = 3


class Tried(NamedTuple):
    """A candidate in brief."""

    label: str
    settings: int  # how many things it assumes beyond a plain preset
    values: Floats  # one for each claim; on large data, those far from the claims are estimates


@dataclass(frozen=True, eq=False, repr=False)
class Identification(Shown):
    """What gives the claimed figures.

    Attributes:
        claims: The figures, as they were read.
        matches: The candidates that give them, the simplest first.
        nearest: The nearest candidates that do not.
        candidates: All that were tried.
        margin: The most that was allowed for what saving does to a YOLO validator's boxes.
        luck: The share of made-up figures near the claims that would find as simple a match.
        settle: The further figure that best tells the leading candidates apart, with their values.
        findings: What may bend the numbers.
    """

    claims: list[Claim]
    matches: list[Match]
    nearest: list[Match]
    candidates: list[Tried]
    margin: float
    luck: float
    settle: dict[str, Any] | None
    findings: tuple[Finding, ...]

    views = Views(
        document="identification.identification_document",
        table="identification.identification_table",
        plot="identification_plot.plot_identification",
    )

    @property
    def verdict(self) -> Verdict:
        """`match` takes a plain preset that gives the digits, or else luck under 5%."""
        if not self.matches:
            return "none"
        is_plain_and_exact = self.matches[0].settings == 0 and self.matches[0].exact
        return "match" if is_plain_and_exact or self.luck < MOST_LUCK else "inconclusive"

    @property
    def range(self) -> dict[str, tuple[float, float]]:
        """For each claimed metric, its least and greatest value over the presets."""
        fewest = min(candidate.settings for candidate in self.candidates)
        values = np.array([c.values for c in self.candidates if c.settings == fewest])
        return {
            claim.metric: (float(column.min()), float(column.max()))
            for claim, column in zip(self.claims, values.T, strict=True)
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "claims": {claim.metric: claim.value for claim in self.claims},
            "matches": [match.to_dict() for match in self.matches],
            "nearest": [match.to_dict() for match in self.nearest],
            "candidates": len(self.candidates),
            **{name: getattr(self, name) for name in ("range", "margin", "luck", "settle")},
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_pandas(self) -> "pd.DataFrame":
        """The matches, or with none the nearest candidates."""
        return self.table().to_pandas()


def identify(
    data: Dataset,
    claims: Figures,
    margin: float | None = None,
    *,
    threshold: float | None = None,
    by: By | None = None,
    image_attributes: "AttributeTable | None" = None,
) -> Identification:
    """Find the protocols under which the data gives some published figures.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        claims: The figures with the digits that they were printed with, as `{"AP50": "0.946"}` or
            `["AP=64.4%"]`. `mAP` stands for any protocol's headline.
        margin: How far saving may have moved a YOLO validator's figure. By default it is measured,
            and allowed only for files that a YOLO tool saved.
        threshold: A score. Claims of `P`, `R` and `F1` are then for the detections from that up.
        by: An attribute of the images, as in `compare`. Each of its slices is tried too.
        image_attributes: A CSV file or a DataFrame with a column `image`, and the one `by` names.

    Returns:
        A verdict (`match`, `inconclusive` or `none`), the candidates, and a figure to ask for next.

    Raises:
        InputError: A claim cannot be read, or no preset has its metric for this data.

    Example:
        >>> found = identify(load(*demo_files()), {"AP50": "0.831", "AP": "59.2"})
        >>> found.verdict, found.matches[0].protocol
        ('match', 'ultralytics@8.3.0')
    """
    if margin is not None and not 0 <= margin <= 1:
        raise InputError("usage", f"The margin is a fraction from 0 to 1, not {margin!r}.")
    read, evaluation = read_claims(claims, threshold), evaluation_of(as_dataset(data))
    data = evaluation.data
    search = Search(evaluation, read, scopes_of(data, slices_of(data, by, image_attributes)))
    trials = search.trials()
    if not trials:
        names = " and ".join(claim.metric for claim in read)
        raise InputError("claim", f"No preset gives a value for {names} on this data.")

    acceptance = acceptance_of(data, search.full, trials, read, margin)
    shortlist = Shortlist(data, search, trials, acceptance, threshold)
    matches = shortlist.grouped(_fitting(trials, acceptance), _MOST_MATCHES)
    nearest = shortlist.grouped(_nearest(trials, acceptance), _MOST_NEAREST)
    simplest = matches[0].settings if matches else np.inf
    rivals = [trial.candidate.settings <= simplest for trial in trials]
    leaders = matches if len(matches) > 1 else matches + nearest[:1]
    return Identification(
        claims=read,
        matches=matches,
        nearest=nearest,
        candidates=[Tried(t.candidate.label, t.candidate.settings, t.values) for t in trials],
        margin=float(acceptance.margin.max()),
        luck=chance_of_luck(acceptance.claimed, acceptance.low[rivals], acceptance.high[rivals]),
        settle=telling_figure(leaders, read) if matches else None,
        findings=(*data.findings, *([] if matches else _about_sampling(trials))),
    )


def _fitting(trials: Sequence[Trial], acceptance: Acceptance) -> list[int]:
    """The trials that give the claims, the simplest first, without those with a needless setting."""
    fitting = {trials[index].candidate: index for index in np.flatnonzero(acceptance.fits).tolist()}
    presets = {(c.named.protocol, c.subset, c.scope) for c in fitting if c.base is None}

    def is_needless(variant: Candidate) -> bool:
        """Its base fits without it, or it spells a preset, as `voc12,backend=voc11` does `voc07`."""
        spelled = (variant.named.protocol, variant.subset, variant.scope)
        return variant.base in fitting or spelled in presets

    kept = [index for c, index in fitting.items() if c.base is None or not is_needless(c)]
    exact = acceptance.is_within()
    return sorted(kept, key=lambda index: (trials[index].candidate.settings, not exact[index]))


def _nearest(trials: Sequence[Trial], acceptance: Acceptance) -> list[int]:
    """The trials that do not give the claims, the nearest first, and only the simplest at a value."""
    distance = np.abs(acceptance.values - acceptance.claimed).max(axis=1)
    fitting = {values.tobytes() for values in acceptance.values[acceptance.fits]}
    fewest_settings: dict[tuple[float, ...], int] = {}
    missing = [
        i
        for i, trial in enumerate(trials)
        if trial.values.tobytes() not in fitting and not trial.is_estimate
    ]
    nearest = []
    for index in sorted(
        missing, key=lambda i: (round(distance[i], 4), trials[i].candidate.settings)
    ):
        settings, values = trials[index].candidate.settings, tuple(trials[index].values.round(4))
        if fewest_settings.setdefault(values, settings) == settings:
            if len(fewest_settings) > _MOST_NEAREST:
                break
            nearest.append(index)
    return nearest


def _about_sampling(trials: Sequence[Trial]) -> list[Finding]:
    estimates = sum(trial.is_estimate for trial in trials)
    if not estimates:
        return []
    message = (
        f"The data is large, so {counted(estimates, 'candidate')} with a setting went no further than"
        " a sample of the images. Score one that you suspect with `mapdiff compare -p`."
    )
    return [Finding("sampled", message, estimates)]
