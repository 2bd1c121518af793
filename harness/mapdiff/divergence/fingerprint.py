"""Naming the conventions of an evaluator from its answers alone."""

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.messages import InputError
from mapdiff.divergence.conventions import SEEN, UNSEEN, neighbours, values_of
from mapdiff.divergence.diverge import SHRINKING_SECONDS, metrics_on_perfect
from mapdiff.divergence.divergence import Divergence
from mapdiff.divergence.evaluators import Evaluator, Side, evaluator, for_scenes, of_protocol
from mapdiff.divergence.fit import (
    Observe,
    alternatives,
    best_of,
    first_miss,
    fit_probes,
    improve,
    measure_limits,
    misses,
)
from mapdiff.divergence.observation import (
    Observation,
    is_plain_ap,
    needs_anchor,
    observe,
    threshold_of,
)
from mapdiff.divergence.scene import Gap, Scene
from mapdiff.divergence.search import Stop, explore
from mapdiff.divergence.shrink import shrink
from mapdiff.protocols import Named, all_presets
from mapdiff.protocols.presets import TEN
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.signature import differences, overrides, signature, spell

if TYPE_CHECKING:
    import pandas as pd

    from mapdiff.analysis.shown import Plot

OPEN = {
    "score_tie": "It orders equal scores in no way that a protocol does, as an unstable sort would.",
    "iou_tie": "It settles equal IoUs in no way that a protocol does, as an unstable sort would.",
    "arithmetic": "An IoU on a threshold can fall either way where float32 cannot hold the corners.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Fingerprint(Shown):
    """The outcome of `fingerprint`.

    Attributes:
        name: The evaluator's name.
        protocol: The protocol that reproduces it, or else the best fit.
        nearest: The preset that is closest to that protocol.
        scenes: The number of random scenes on which the protocol was confirmed.
        open: Conventions that it leaves to chance. Scenes that depend on them were left out.
        counterexample: The smallest scene that no protocol reproduces, if there is one.
        also_fits: By convention, other values that give the same on its probes.
    """

    name: str
    protocol: Protocol
    nearest: Named
    scenes: int
    open: list[str]
    counterexample: Divergence | None
    also_fits: dict[str, list[str]]

    views = Views(
        document="divergences.fingerprint_document", table="divergences.fingerprint_table"
    )

    @property
    def exact(self) -> bool:
        """Whether the protocol reproduced every scene."""
        return self.counterexample is None

    @property
    def signature(self) -> str:
        return signature(self.protocol)

    @property
    def differences(self) -> list[str]:
        """The overrides that turn the nearest preset into this protocol."""
        return overrides(self.nearest.protocol, self.protocol)

    def to_dict(self) -> dict[str, Any]:
        return {
            "signature": self.signature,
            "exact": self.exact,
            "nearest": self.nearest.name,
            "differences": self.differences,
            "conventions": {name: spell(self.protocol, name) for name in CONVENTIONS},
            "open": self.open,
            "also_fits": self.also_fits,
            "not_probed": list(UNSEEN),
            "scenes": self.scenes,
            "counterexample": self.counterexample and self.counterexample.to_dict(),
        }

    def to_pandas(self) -> "pd.DataFrame":
        return self.table().to_pandas()

    def plot(self) -> "Plot":
        """The scene that defeats the signature, if there is one."""
        sides = of_protocol(self.protocol), of_protocol(self.nearest)
        return (self.counterexample or Divergence(*sides, self.scenes, [], 0)).plot()


def fingerprint(
    side: Side, *, scenes: int = 300, seconds: float = 60, seed: int = 0, tolerance: float = 1e-6
) -> Fingerprint:
    """Probe a function, a command or a live tool, and find the protocol that reproduces it.

    Args:
        side: A function of a COCO data set and a results list, `module:function`, a command, or
            `live:TOOL`.
        scenes: The most random scenes to confirm the protocol on. It is corrected where it fails.
        seconds: The longest time to spend on those.
        seed: The seed of the random scenes.
        tolerance: The largest difference that still counts as equal.

    Returns:
        The signature, the nearest preset, and a counterexample if no protocol fits.

    Raises:
        InputError: The evaluator cannot be run, or reports no AP.

    Example:
        >>> fingerprint("my_metrics:evaluate").differences  # doctest: +SKIP
        ['pixel=1']
    """
    with evaluator(side) as given:
        black_box = for_scenes(given)
        if black_box.named and black_box.class_names:  # a preset stands in, with rules by name
            black_box = of_protocol(black_box.named.with_override("class_iou=none,class_list=all"))
        seen: list[Observation] = []

        @cache
        def look(scene: Scene) -> Observation | None:
            observation = observe(black_box, scene, tolerance)
            if observation:
                seen.append(observation)
            return observation

        start, anchor = Protocol(iou=_thresholds_of(black_box)), needs_anchor(black_box)
        protocol = fit_probes(look, measure_limits(look, start, anchor), anchor)
        seen.sort(key=lambda observation: len(observation.scene))
        probed, nearest = _nearest_preset(improve(protocol, seen), seen)
        protocol, confirmed = _confirm(look, probed, seen, scenes, seconds, seed)
        while any(not o.hinges_on(protocol) for o in misses(protocol, seen)):
            # Nothing fits, so settle for what misses least.
            if (closer := best_of(iter([protocol, *neighbours(protocol)]), seen)) == protocol:
                break
            protocol = closer
        if protocol != probed:
            protocol, nearest = _nearest_preset(protocol, seen)
        missed = misses(protocol, seen)
        left_to_chance = {name for o in missed for name in sorted(o.hinges_on(protocol))[-1:]}
        defeating = [o for o in missed if not o.hinges_on(protocol)]
        if defeating:
            case = _counterexample(look, black_box, protocol, nearest, defeating)
            return Fingerprint(black_box.name, protocol, nearest, confirmed, [], case, {})
        also_fits = {
            name: [spell(other, name) for other in others]
            for name, others in alternatives(look, protocol, anchor).items()
        }
        return Fingerprint(
            black_box.name, protocol, nearest, confirmed, sorted(left_to_chance), None, also_fits
        )


def _thresholds_of(black_box: Evaluator) -> tuple[float, ...]:
    """The IoU thresholds that the names of its metrics imply."""
    names = list(filter(is_plain_ap, metrics_on_perfect(black_box)))
    if not names:
        raise InputError(
            "function", f"{black_box.name} must report AP50, AP, or AP at some threshold."
        )
    if "AP" in names:
        return TEN
    return (0.5,) if "AP50" in names else tuple(sorted(filter(None, map(threshold_of, names))))


def _confirm(
    look: Observe,
    protocol: Protocol,
    seen: list[Observation],
    count: int,
    seconds: float,
    seed: int,
) -> tuple[Protocol, int]:
    """Try the protocol on random scenes, improving it where it misses. Return it, and the count."""
    confirmed = 0
    hopeless = any(not o.hinges_on(protocol) for o in misses(protocol, seen))
    tried: set[frozenset[str]] = set()

    def visit(scene: Scene) -> float | None:
        nonlocal protocol, confirmed
        if (observation := look(scene)) is None:
            return None
        if not observation.fits(protocol):
            hinges = frozenset(observation.hinges_on(protocol))
            if hinges not in tried:
                protocol = improve(protocol, seen, pairs=not hinges)
            if not observation.fits(protocol):
                if not hinges:
                    raise Stop
                tried.add(hinges)
                return None
        confirmed += 1
        return 0.0

    explore(visit, 0 if hopeless else count, seconds, seed)
    return protocol, confirmed


def _nearest_preset(protocol: Protocol, seen: list[Observation]) -> tuple[Protocol, Named]:
    """The closest preset, and the protocol with that preset's value wherever the evidence allows."""
    kept = [observation for observation in seen if observation.fits(protocol)]

    @cache
    def allows(candidate: Protocol) -> bool:
        return first_miss(replace(candidate, extras=()), kept) is None

    def toward(preset: Protocol, name: str, start: Protocol = protocol) -> Protocol:
        return replace(start, **{name: getattr(preset, name)})

    def distance(named: Named) -> tuple[int, int]:
        """The conventions in which it is shown to differ, then those that count against it."""
        plain = _as_scenes_show(named.protocol)
        unproven = len(differences(plain, named.protocol))
        if allows(plain):
            return -1, unproven + (plain.iou != protocol.iou)
        names = [name for name in differences(protocol, plain) if name in SEEN]
        return sum(not allows(toward(plain, name)) for name in names), unproven

    nearest = min(all_presets(), key=distance)
    goal = _as_scenes_show(nearest.protocol)
    if allows(goal):
        return goal, nearest
    for name in differences(protocol, goal):
        if allows(candidate := toward(goal, name, protocol)):
            protocol = candidate
    return protocol, nearest


def _as_scenes_show(preset: Protocol) -> Protocol:
    """The preset without its rules for a benchmark's classes and subsets, and with AP first."""
    plain = replace(preset, class_iou=(), subsets="none", headline="ap")
    return (
        plain if plain.class_list in values_of("class_list") else replace(plain, class_list="all")
    )


def _counterexample(
    look: Observe,
    black_box: Evaluator,
    protocol: Protocol,
    preset: Named,
    defeating: list[Observation],
) -> Divergence:
    """Shrink the smallest scene that the protocol does not reproduce."""

    def defeats(scene: Scene) -> bool:
        seen = look(scene)
        return seen is not None and not seen.fits(protocol) and not seen.hinges_on(protocol)

    scene = shrink(min((o.scene for o in defeating), key=len), defeats, SHRINKING_SECONDS)
    seen = look(scene)
    assert seen
    ours = seen.under(protocol)
    gaps = [Gap.between(name, theirs, ours[name]) for name, theirs in seen.metrics.items()]
    nearest = of_protocol(",".join([preset.name, *overrides(preset.protocol, protocol)]))
    return Divergence(black_box, nearest, 1, [], 0, scene, max(gaps, key=lambda gap: gap.size))
