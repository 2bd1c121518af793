"""What each candidate gives for the claimed metrics.

Presets are always scored on all the data. On a large data set, settings are tried only if no preset
gives the claims. Most are first scored on a sample of the images, and then in full if that puts them
near the claims.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mapdiff.analysis.identify import candidates
from mapdiff.analysis.identify.candidates import Candidate
from mapdiff.analysis.identify.claims import Claim
from mapdiff.analysis.identify.luck import NEIGHBOURHOOD
from mapdiff.analysis.identify.scopes import Scope
from mapdiff.analysis.measurer import Measurer, Task
from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.data.subset import restricted, subset
from mapdiff.evaluation import Evaluation
from mapdiff.progress import track
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.stages import Stage

SAMPLE_DETECTIONS = 15_000
_MOST_DETECTIONS_SCORED = 6_000_000  # over all the variants that are scored in full
_FEWEST_IN_FULL = 12
# A variant's effect on all the data is taken to be within this of its effect on the sample.
_RELATIVE_DOUBT, _LEAST_DOUBT = 1.0, 0.003
# What these stages' conventions do depends on the length of the curves, so a sample misleads.
_NEVER_SAMPLED = {Stage.CLASSES, Stage.METRICS}


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate with its value for each claim."""

    candidate: Candidate
    values: Floats
    is_estimate: bool = False  # from the sample alone, so it cannot be a match


class Scorer:
    """Scores candidates on all the images, or on every `step`-th."""

    def __init__(self, evaluation: Evaluation, step: int = 1) -> None:
        self._whole, self._step = evaluation, step
        self._measurers: dict[Scope | None, Measurer] = {}

    def measurer(self, scope: Scope | None) -> Measurer:
        """The one for the images and classes of this scope."""
        if scope not in self._measurers:
            data = self._whole.data
            if scope:
                data = subset(data, scope.images, scope.classes)
            if self._step > 1:
                images = np.arange(len(data.images)) % self._step == 0
                data = restricted(data, images, np.ones(len(data.classes), bool))
            self._measurers[scope] = Measurer(
                self._whole if data is self._whole.data else Evaluation(data)
            )
        return self._measurers[scope]

    def task(self, candidate: Candidate) -> Task:
        """Equal for candidates of one scope that this data cannot tell apart."""
        return self.measurer(candidate.scope).task(candidate.named.protocol, candidate.metrics)

    def values(self, candidate: Candidate) -> Floats:
        """NaN where a value is undefined, or the protocol needs what the labels lack."""
        try:
            measured = self.measurer(candidate.scope).measure(self.task(candidate))
        except InputError:
            return np.full(len(candidate.metrics), np.nan)
        return np.array([each.value for each in measured], float)


class Search:
    """The trials for one data set and its claims."""

    def __init__(
        self, evaluation: Evaluation, claims: Sequence[Claim], scopes: Sequence[Scope]
    ) -> None:
        self._data, self._claims, self._scopes = evaluation.data, claims, scopes
        self._claimed = np.array([claim.value for claim in claims])
        self._slack = np.array([claim.slack for claim in claims])
        self.full = Scorer(evaluation)
        step = min(len(self._data.detections) // SAMPLE_DETECTIONS, len(self._data.images))
        self.sample = Scorer(evaluation, step) if step > 1 else self.full

    def trials(self) -> list[Trial]:
        """Every candidate that has a value for each claim, the presets first."""
        every = candidates.presets_for(self._data, self._claims)
        presets = _defined([self._trial(preset) for preset in track(every, "Trying presets")])
        bases = [preset.candidate for preset in presets]
        on_parts = track([self._on_parts(base) for base in bases], "Trying subsets")
        variants = [variant for group in on_parts for variant in group]
        is_found = any(
            self._gives_claims(t.values) for t in presets + variants if not t.is_estimate
        )
        if self.sample is self.full or not is_found:
            changed = track(self._changed_protocols(bases), "Trying settings")
            variants += [variant for group in changed for variant in group]
        if self.sample is not self.full:
            variants = self._with_nearest_in_full(variants)
        return presets + _defined(variants)

    def _gives_claims(self, values: Floats) -> bool:
        return bool((np.abs(values - self._claimed) <= self._slack).all())

    def _trial(self, candidate: Candidate) -> Trial:
        return Trial(candidate, self.full.values(candidate))

    def _estimate(self, variant: Candidate) -> Trial:
        """Its preset's value on all the data, and the change that it makes on the sample."""
        if self.sample is self.full:
            return self._trial(variant)
        preset = _preset_of(variant)
        effect = np.nan_to_num(self.sample.values(variant) - self.sample.values(preset))
        return Trial(variant, self.full.values(preset) + effect, is_estimate=True)

    def _changed_protocols(self, presets: list[Candidate]) -> list[Iterator[Trial]]:
        distinct = {self.full.values(preset).tobytes(): preset for preset in reversed(presets)}
        usual = candidates.usual_presets(self._data, presets)
        return [
            *(self._with_settings(preset) for preset in usual),
            *(self._with_floors(p, self._estimate) for p in distinct.values() if p not in usual),
        ]

    def _on_parts(self, preset: Candidate) -> Iterator[Trial]:
        """On each of its benchmark's subsets, and on each scope."""
        on_subsets = list(candidates.on_other_subsets(preset, self._claims))
        yield from map(self._trial, on_subsets)
        for base in [preset, *on_subsets]:
            for scope in self._scopes:
                variant = replace(base, scope=scope, base=base)
                # A benchmark's own subsets and classes are few, and too likely to leave to a sample.
                yield self._trial(variant) if on_subsets else self._estimate(variant)

    def _with_settings(self, preset: Candidate) -> Iterator[Trial]:
        own_task = self.full.task(preset)
        yield from self._with_floors(preset, self._trial)
        for setting in candidates.settings_of(self._data, preset):
            variant = candidates.with_setting(self._data, preset, setting, self._claims)
            if variant and self.full.task(variant) != own_task:
                stages = CONVENTIONS[setting.partition("=")[0]].stages
                is_sampled = _NEVER_SAMPLED.isdisjoint(stages)
                yield self._estimate(variant) if is_sampled else self._trial(variant)
                if setting == "difficult=removed":  # as a conversion to another format does
                    yield from self._with_floors(variant, self._trial)

    def _with_floors(
        self, base: Candidate, trial_of: Callable[[Candidate], Trial]
    ) -> Iterator[Trial]:
        """Without a tail a higher floor can only lower AP and AR, so it stops once far below."""
        protocol = base.named.protocol
        can_only_fall = np.array([metric.name.startswith(("AP", "AR")) for metric in base.metrics])
        can_only_fall &= protocol.tail == "drop" and protocol.backend != "sklearn"
        far_below = self._claimed - self._slack - NEIGHBOURHOOD
        latest = self._trial(base)
        for floor in candidates.FLOORS:
            if (can_only_fall & (latest.values < far_below)).any():
                return
            if floor <= self.full.measurer(None).evaluation.facts.lowest_score:
                continue
            if variant := candidates.with_setting(
                self._data, base, f"min_score={floor}", self._claims
            ):
                latest = trial_of(variant)
                yield latest

    def _with_nearest_in_full(self, variants: list[Trial]) -> list[Trial]:
        def remoteness(trial: Trial) -> float:
            """Up to 1 if the claims are within the doubt about the estimate."""
            preset = self.full.values(_preset_of(trial.candidate))
            if self._gives_claims(preset):
                return np.inf  # the preset itself gives the claims, so its variants add nothing
            doubt = _LEAST_DOUBT + self._slack + _RELATIVE_DOUBT * np.abs(trial.values - preset)
            return float((np.abs(trial.values - self._claimed) / doubt).max())

        near = [trial for trial in variants if trial.is_estimate and remoteness(trial) <= 1]
        budget = max(_MOST_DETECTIONS_SCORED // len(self._data.detections), _FEWEST_IN_FULL)
        in_full = {}
        for trial in track(sorted(near, key=remoteness), "Scoring the nearest"):
            candidate = trial.candidate
            if not self.full.measurer(candidate.scope).is_known(self.full.task(candidate)):
                if not budget:
                    continue
                budget -= 1
            in_full[trial] = self._trial(candidate)
        return [in_full.get(trial, trial) for trial in variants]


def _preset_of(candidate: Candidate) -> Candidate:
    return candidate if candidate.base is None else _preset_of(candidate.base)


def _defined(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if not np.isnan(trial.values).any()]
