"""The smallest scene on which two evaluators disagree."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mapdiff.analysis.evaluate import Metrics
from mapdiff.data.messages import InputError
from mapdiff.divergence.blame import responsible
from mapdiff.divergence.conventions import UNSEEN, class_names_in
from mapdiff.divergence.divergence import Divergence
from mapdiff.divergence.evaluators import Evaluator, Side, evaluator, for_scenes
from mapdiff.divergence.observation import Observation, needs_anchor
from mapdiff.divergence.probes import PERFECT, all_probes
from mapdiff.divergence.scene import FEATURES, Feature, Gap, Scene
from mapdiff.divergence.search import Stop, explore
from mapdiff.divergence.shrink import shrink
from mapdiff.metrics.names import metric_called
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import differences
from mapdiff.references.reference import ToolFailed

SHRINKING_SECONDS = 4


def metrics_on_perfect(side: Evaluator) -> Metrics:
    """Score one exactly detected object, to learn what an evaluator reports and to check its form."""
    try:
        metrics = side(*replace(PERFECT, class_names=side.class_names).to_coco())
    except ToolFailed as failure:
        raise InputError(
            "function", f"{side.name} fails on one object, detected exactly. {failure}"
        ) from None
    if not any(name.startswith("AP") for name in metrics):
        raise InputError("function", f'{side.name} must return a dict such as {{"AP50": 0.5}}.')
    if any(value and value > 1.5 for value in metrics.values()):
        raise InputError(
            "function", f"{side.name} must return fractions from 0 to 1, not percentages."
        )
    return metrics


def _metrics_to_compare(a: Evaluator, b: Evaluator, metric: str | None) -> list[str]:
    """The metric asked for; or else AP50 and AP; or else the first that both sides report."""
    first, second = metrics_on_perfect(a), metrics_on_perfect(b)
    shared = [name for name in first if name in second]
    if metric:
        names = [name for name in shared if name == metric_called(metric)]
    else:
        names = [name for name in ("AP50", "AP") if name in shared] or shared[:1]
    if not names:
        fault = f"{metric} is not on both sides" if metric else "No metric is on both sides"
        reported = f"{a.name} reports {', '.join(first)}, and {b.name} {', '.join(second)}"
        raise InputError("metric", f"{fault}: {reported}.")
    return names


def _not_compared(a: Evaluator, b: Evaluator) -> list[str]:
    """The conventions on which the two may differ without any scene showing it."""
    first, second = a.protocol or Protocol(), b.protocol or Protocol()
    names = differences(first, second) if a.protocol and b.protocol else []
    if first.subsets != "none" or second.subsets != "none":
        names.append("subsets")
    # Scenes take the names of the classes that a protocol mentions, and extras change no number.
    return [name for name in UNSEEN if name in names and name not in ("class_iou", "extras")]


class _Case(NamedTuple):
    scene: Scene
    gap: Gap


@dataclass
class _Comparer:
    """Scores scenes on both sides, and keeps the number compared and the failures."""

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
        # Protocols share one reading of the scene, and measure only what is compared.
        shared = Observation(scene, dict.fromkeys(self.metrics))

        def metrics_of(side: Evaluator) -> Metrics:
            if side.is_black_box or side.protocol is None:
                return side(*scene.to_coco())
            return shared.under(side.protocol)

        try:
            first, second = metrics_of(self.a), metrics_of(self.b)
        except ToolFailed as failure:
            self.failures.append(str(failure))
            if self.strict and scene.detections:
                return Gap(1.0, self.metrics[0], None, None)
            return None
        gaps = []
        for name in self.metrics:
            x, y = first.get(name), second.get(name)
            if x is not None and y is not None:
                allowed = self.tolerance or max(self.a.tolerance(x), self.b.tolerance(y))
                gaps.append(Gap(abs(x - y) if abs(x - y) > allowed else 0.0, name, x, y))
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

    Args:
        a: A protocol, `live:TOOL`, `module:function`, a command, or a function of a COCO data set
            and a results list.
        b: The other evaluator, in any of those forms.
        metric: The metric to compare. By default AP50, and AP if both sides have it.
        maximise: Use the whole budget and keep the widest gap, not the first.
        scenes: The most scenes to try.
        seconds: The longest time to search for.
        seed: The seed of the random scenes.
        tolerance: The largest difference that is no disagreement. By default 1e-9, or 1e-6 where a
            side computes in float32.
        features: What the scenes may contain. Leave out what an evaluator cannot be given.
        strict: A side that raises on a scene disagrees. By default such a scene is left out.

    Returns:
        The smallest scene that was reached, both values, and the conventions responsible. Its
        `scene` is None if no disagreement was found.

    Raises:
        InputError: A side cannot be run, or the two have no metric in common.

    Example:
        >>> case = diverge("ultralytics@8.4.175", "ultralytics@8.4.176")
        >>> [cause.convention for cause in case.causes]
        ['match']
    """
    with evaluator(a) as given_a, evaluator(b) as given_b:
        first, second = for_scenes(given_a), for_scenes(given_b)
        comparer = _Comparer(
            first, second, _metrics_to_compare(first, second, metric), tolerance, strict
        )
        case = _search(comparer, maximise, scenes, seconds, seed, features)
        result = Divergence(first, second, comparer.compared, list(comparer.failures), seed)
        if case is None:
            return replace(result, not_compared=_not_compared(given_a, given_b))
        scene, gap = case
        comparer.metrics = [gap.metric]
        least = gap.size - 1e-12 if maximise else 0.0

        def holds(candidate: Scene) -> bool:
            return (other := comparer.gap(candidate)) is not None and other.size > least

        # Processor time where it can be used, so that a busy machine finds the same scene.
        clock = time.monotonic if first.is_black_box or second.is_black_box else time.process_time
        scene = shrink(scene, holds, min(seconds, SHRINKING_SECONDS), clock)
        gap = comparer.gap(scene) or gap
        if gap.a is None and gap.b is None:
            return replace(result, scene=scene, gap=gap, failures=comparer.failures[-1:])
        return replace(result, scene=scene, gap=gap, causes=responsible(first, second, scene, gap))


def _search(
    comparer: _Comparer,
    maximise: bool,
    count: int,
    seconds: float,
    seed: int,
    features: Collection[Feature],
) -> _Case | None:
    """Try the probes first, since they are small and aimed, and then Hypothesis' scenes."""
    cases: list[_Case] = []
    deadline = time.monotonic() + seconds
    protocols = [side.protocol or Protocol() for side in (comparer.a, comparer.b)]
    class_names = class_names_in(protocols)

    def visit(scene: Scene) -> float | None:
        if time.monotonic() > deadline or comparer.compared >= count:
            raise Stop
        scene = replace(scene, class_names=class_names)
        if (gap := comparer.gap(scene)) is None:
            return None
        comparer.compared += 1
        if gap.size:
            cases.append(_Case(scene, gap))
            if not maximise:
                raise Stop
        return gap.size

    try:
        for probe in all_probes(protocols, needs_anchor(comparer.a) or needs_anchor(comparer.b)):
            if probe.features <= set(features):
                visit(probe)
        explore(visit, count, seconds, seed, features, climb=maximise)
    except Stop:
        pass
    return max(cases, key=lambda case: (case.gap.size, -len(case.scene)), default=None)
