"""What a black box gave on a scene, and whether a protocol gives the same."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mapdiff.analysis.evaluate import Metrics
from mapdiff.divergence.evaluators import Evaluator
from mapdiff.divergence.probes import scored
from mapdiff.divergence.scene import Scene
from mapdiff.evaluation import Evaluation
from mapdiff.loading import load
from mapdiff.matching.overlaps import overlaps
from mapdiff.metrics.catalogue import metrics_of
from mapdiff.metrics.names import read_name
from mapdiff.protocols.protocol import Protocol
from mapdiff.references.reference import ToolFailed


@dataclass(frozen=True, eq=False)
class Observation:
    """A scene, and the metrics that a black box gave on it."""

    scene: Scene
    metrics: Metrics
    tolerance: float = 1e-6
    _known: dict[Protocol, Metrics] = field(default_factory=dict, init=False)

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation(load(*self.scene.to_coco(), as_is=True))

    def under(self, protocol: Protocol) -> Metrics:
        """The protocol's values of the observed metrics, as far as it reports them."""
        if protocol not in self._known:
            wanted = [metric for metric in metrics_of(protocol) if metric.name in self.metrics]
            measured = self.evaluation.measure_all(protocol, wanted)
            self._known[protocol] = {name: each.value for name, each in measured.items()}
        return self._known[protocol]

    def fits(self, protocol: Protocol) -> bool:
        """Whether the protocol gives these metrics. One that it leaves undefined fits any value."""
        # Most conventions have nothing to act on in a small scene, so many protocols are one.
        ours = self.under(self.evaluation.facts.simplest(protocol))
        for name, theirs in self.metrics.items():
            if name not in ours:
                return False
            if (value := ours[name]) is not None and (
                theirs is None or abs(value - theirs) > self.tolerance
            ):
                return False
        return True

    def hinges_on(self, protocol: Protocol) -> set[str]:
        """The conventions that matter on this scene and that a tool may leave to chance."""
        data = self.evaluation.data
        detections = self.evaluation.matches(protocol).detections
        everything = np.arange(len(data.detections)), np.arange(len(data.objects))
        pairs = overlaps(data, protocol, *everything, protocol.iou[0] * 0.999)
        same_class = data.detections.label[pairs.detection] == data.objects.label[pairs.object]
        pairs = pairs[np.flatnonzero(same_class)]
        ious = np.sort(pairs.detection * 2 + pairs.overlap)
        on_threshold = (np.abs(pairs.overlap[:, None] - protocol.iou) < 1e-5).any()
        matters = {
            "score_tie": len(np.unique(detections.score.astype(np.float32))) < len(detections),
            "iou_tie": (np.diff(ious) < 1e-6).any(),
            "arithmetic": on_threshold and not self.scene.is_exact,
        }
        return {name for name in matters if matters[name]}


def threshold_of(metric: str) -> float | None:
    """0.5 for AP50. None for any metric but AP at one threshold."""
    name = read_name(metric)
    if name is None or name.family != "AP" or name.number is None or name.subset:
        return None
    return round(name.number / 100, 10)


def is_plain_ap(name: str) -> bool:
    """Whether this is AP over objects of all sizes, averaged or at one threshold."""
    return name == "AP" or threshold_of(name) is not None


def needs_anchor(side: Evaluator) -> bool:
    """Whether its AP gives next to nothing for the first true positive. See `probes.anchored`."""
    seen = observe(side, replace(scored(1.0), class_names=side.class_names))
    return seen is not None and all((value or 0) < 0.05 for value in seen.metrics.values())


def observe(black_box: Evaluator, scene: Scene, tolerance: float = 1e-6) -> Observation | None:
    """Score a scene on a black box. Return None if it raises, or if no object counts."""
    if not scene.has_counted_object:
        return None
    try:
        metrics = black_box(*scene.to_coco())
    except ToolFailed:
        return None
    names = [name for name in ("AP50", "AP") if name in metrics] or filter(is_plain_ap, metrics)
    return Observation(scene, {name: metrics[name] for name in names}, tolerance)
