"""A few metrics under very many protocols, as `explain` and `identify` need them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mapdiff.data.arrays import Flags
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.protocols.protocol import CONVENTIONS, Protocol

# These only choose the metrics, so they have no effect once the metrics are given.
_CHOOSE_METRICS = ("extras", "headline", "headline_cap", "sizes")


class Task(NamedTuple):
    """Some metrics under a protocol. Two tasks that are equal give equal values."""

    protocol: Protocol
    metrics: tuple[Metric, ...]


class Measurer:
    """Measures once for all the protocols that differ only in what this data lacks.

    Args:
        evaluation: The data set.
        slices: Groups of images that are measured too, from the same matching.
    """

    def __init__(self, evaluation: Evaluation, slices: Sequence[Flags] = ()) -> None:
        self.evaluation = evaluation
        self._images = [None, *slices]
        self._known: dict[Task, list[list[Measurement]]] = {}

    def task(self, protocol: Protocol, metrics: Sequence[Metric]) -> Task:
        """The least work that gives these metrics the values that they have under `protocol`."""
        unused = {name: CONVENTIONS[name].default for name in _CHOOSE_METRICS}
        if all(metric.thresholds == protocol.iou[:1] for metric in metrics):
            unused["iou"] = protocol.iou[:1]
        simplest = self.evaluation.facts.simplest(replace(protocol, **unused))
        if any(metric.cap is not None for metric in metrics):
            simplest = replace(simplest, cap_per=protocol.cap_per)
        numbered = (replace(metric, name=str(place)) for place, metric in enumerate(metrics))
        return Task(simplest, tuple(numbered))

    def is_known(self, task: Task) -> bool:
        """Whether the task has been measured already."""
        return task in self._known

    def measure(self, task: Task) -> list[Measurement]:
        """Each of the task's metrics, on all the images."""
        return self.measure_slices(task)[0]

    def measure_slices(self, task: Task) -> list[list[Measurement]]:
        """The task's metrics on all the images, and then on each slice."""
        if task not in self._known:
            self._known[task] = [
                list(self.evaluation.measure_all(task.protocol, task.metrics, images).values())
                for images in self._images
            ]
        return self._known[task]
