"""The smallest scene on which two evaluators disagree."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from mapdiff.analysis.evaluate import Metrics
from mapdiff.data.messages import InputError
from mapdiff.divergence.blame import responsible
from mapdiff.divergence.divergence import Divergence
from mapdiff.divergence.evaluators import Evaluator, Side, evaluator
from mapdiff.divergence.probes import PERFECT, all_probes
from mapdiff.divergence.scene import FEATURES, Feature, Gap, Scene
from mapdiff.divergence.search import Stop, explore
from mapdiff.divergence.shrink import shrink
from mapdiff.metrics.names import metric_called
from mapdiff.protocols.protocol import Protocol
from mapdiff.references.reference import ToolFailed

SHRINKING_SECONDS = 4


def metrics_on_perfect(side: Evaluator) -> Metrics:
    try:
        metrics = side(*PERFECT.to_coco())
    except ToolFailed as failure:
        raise InputError(
            "function", f"{side.name} fails on one object, found exactly. {failure}"
        ) from None
    if not any(name.startswith("AP") for name in metrics):
        raise InputError("function", f'{side.name} must return a dict such as {{"AP50": 0.5}}.')
    if any(value and value > 1.5 for value in metrics.values()):
        raise InputError(
            "function", f"{side.name} must return fractions from 0 to 1, not percentages."
        )
    return metrics


def shared_metrics(a: Evaluator, b: Evaluator, metric: str | None) -> list[str]:
    first, second = metrics_on_perfect(a), metrics_on_perfect(b)
    shared = [name for name in first if name in second]
    wanted = [name for name in shared if name == metric_called(metric)] if metric else None
    usual: list[str] = [name for name in ("AP50", "AP") if name in shared]
    if not (names := wanted if metric else usual or shared[:1]):
        reported = f"{a.name} reports {', '.join(first)}, and {b.name} {', '.join(second)}"
        raise InputError(
            "metric",
            f"{metric or 'No metric'} is {'not ' * bool(metric)}on both sides: {reported}.",
        )
    return names


@dataclass
class Referee:
    """Scores scenes on both sides, and keeps count."""

    a: Evaluator
    b: Evaluator
    metrics: list[str]
    tolerance: float | None
    strict: bool
    compared: int = 0
    failures: list[str] = field(default_factory=list)

    def gap(self, scene: Scene) -> Gap | None:
        """The widest disagreement, of size 0 if there is none. None if the scene cannot be used."""
        if not scene.has_counted_object:
            return None
        try:
            first, second = self.a(*scene.to_coco()), self.b(*scene.to_coco())
        except ToolFailed as failure:
            self.failures.append(str(failure))
            return (
                Gap(1.0, self.metrics[0], None, None) if self.strict and scene.detections else None
            )
        gaps = []
        for name in self.metrics:
            x, y = first.get(name), second.get(name)
            if x is not None and y is not None:
                allowed = self.tolerance or max(self.a.tolerance(x), self.b.tolerance(y))
                gaps.append(Gap(abs(x - y) * (abs(x - y) > allowed), name, x, y))
            elif x != y and (self.a if x is None else self.b).is_black_box:
                gaps.append(Gap(1.0, name, x, y))
        return max(gaps, key=lambda gap: gap.size, default=None)


def diverge(
    a: Side,
    b: Side,
    *,
    metric: str | None = None,
    maximise: bool = False,
    scenes: int = 2000,
    seconds: float = 30,
    seed: int = 0,
    tolerance: float | None = None,
    features: Collection[Feature] = FEATURES,
    strict: bool = False,
) -> Divergence:
    """Search for a scene on which two evaluators disagree, and shrink it.

    A side is a protocol, `live:TOOL`, `module:function`, a command, or a function of a COCO data set
    and a results list. The search stops after `scenes` scenes or `seconds`, whichever comes first.
    A scene on which a side raises is left out, or with `strict` is a disagreement.
    """
    with evaluator(a) as first, evaluator(b) as second:
        referee = Referee(first, second, shared_metrics(first, second, metric), tolerance, strict)
        found = search(referee, maximise, scenes, seconds, seed, features)
        result = Divergence(first, second, referee.compared, list(referee.failures), seed)
        if found is None:
            return result
        scene, gap = found
        referee.metrics = [gap.metric]
        least = gap.size - 1e-12 if maximise else 0.0

        def holds(candidate: Scene) -> bool:
            return (other := referee.gap(candidate)) is not None and other.size > least

        scene = shrink(scene, holds, min(seconds, SHRINKING_SECONDS))
        gap = referee.gap(scene) or gap
        if gap.a is None and gap.b is None:
            return replace(result, scene=scene, gap=gap, failures=referee.failures[-1:])
        return replace(result, scene=scene, gap=gap, causes=responsible(first, second, scene, gap))


def search(
    referee: Referee,
    maximise: bool,
    count: int,
    seconds: float,
    seed: int,
    features: Collection[Feature],
) -> tuple[Scene, Gap] | None:
    """The probes first, since they are small and aimed, and then Hypothesis' scenes."""
    found: list[tuple[Scene, Gap]] = []
    deadline = time.monotonic() + seconds

    def visit(scene: Scene) -> float | None:
        if time.monotonic() > deadline or referee.compared >= count:
            raise Stop
        if (gap := referee.gap(scene)) is None:
            return None
        referee.compared += 1
        found.extend([(scene, gap)] * bool(gap.size))
        if found and not maximise:
            raise Stop
        return gap.size

    protocols = [side.protocol or Protocol() for side in (referee.a, referee.b)]
    try:
        for probe in all_probes(protocols):
            if probe.features <= set(features):
                visit(probe)
        explore(visit, count, seconds, seed, features, climb=maximise)
    except Stop:
        pass
    return max(found, key=lambda case: (case[1].size, -len(case[0])), default=None)
