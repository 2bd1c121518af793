"""Which conventions account for a disagreement on a scene."""

from dataclasses import replace
from typing import NamedTuple

from mapdiff.divergence.conventions import neighbours
from mapdiff.divergence.evaluators import Evaluator
from mapdiff.divergence.observation import Observation, needs_anchor, observe
from mapdiff.divergence.probes import all_probes
from mapdiff.divergence.scene import Gap, Scene
from mapdiff.protocols.signature import differences, spell


class Cause(NamedTuple):
    """A convention, and its value on each side."""

    convention: str
    a: str
    b: str


def responsible(a: Evaluator, b: Evaluator, scene: Scene, gap: Gap) -> list[Cause]:
    """The fewest conventions that take one side to the other's value. Empty if none do."""
    if a.protocol is None or (a.is_black_box and not b.is_black_box):
        if b.protocol is None:
            return []
        mirrored = responsible(b, a, scene, gap._replace(a=gap.b, b=gap.a))
        return [Cause(name, of_a, of_b) for name, of_b, of_a in mirrored]
    start = a.protocol
    goal = Observation(scene, {gap.metric: gap.b}, tolerance=min(1e-6, gap.size / 2))
    if b.protocol and goal.fits(b.protocol):
        end = b.protocol
        for name in differences(start, end):
            if goal.fits(nearer := replace(end, **{name: getattr(start, name)})):
                end = nearer
    else:
        fitting = [other for other in neighbours(start) if goal.fits(other)]
        if not fitting:
            return []
        # One scene may fit several changes by chance. The probes say which is the real one.
        small = [probe for probe in all_probes([start], needs_anchor(b)) if len(probe) < 11]
        seen = [observation for probe in small if (observation := observe(b, probe))]
        end = max(fitting, key=lambda other: sum(o.fits(other) for o in seen))
        if any(o.fits(start) and not o.fits(end) for o in seen):
            return []
    return [Cause(name, spell(start, name), spell(end, name)) for name in differences(start, end)]
