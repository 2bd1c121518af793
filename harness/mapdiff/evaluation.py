"""One data set under many protocols, sharing their work."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property, partial
from weakref import WeakKeyDictionary, WeakValueDictionary

from mapdiff.data.arrays import Flags, Ints
from mapdiff.data.dataset import Dataset
from mapdiff.matching.conditions import images_within
from mapdiff.matching.cuts import after_cuts, before_cuts
from mapdiff.matching.facts import Facts
from mapdiff.matching.pipeline import Pipeline
from mapdiff.matching.table import MatchTable, TableRows, merge
from mapdiff.metrics.catalogue import headline_of, metrics_of
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.metrics.plan import Matching, Wanted, curves_of, measure_all, plan
from mapdiff.metrics.resample import Resampled, resample_all
from mapdiff.parallel import available_workers
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import Subset

# All that some images contribute to one protocol's metrics, without their boxes.
MatchedImages = dict[Matching, TableRows]


class Evaluation:
    """Matches and measures one data set. Use `evaluation_of`, so that all verbs share one.

    Wherever a method takes `images`, it is a flag for each image, and the result is that of scoring
    those alone. Nothing is matched again for it.
    """

    def __init__(self, data: Dataset, workers: int | None = None) -> None:
        self.data = data
        self._pipeline = Pipeline(data, workers or available_workers())
        self.workers = self._pipeline.workers

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.data)

    def matches(
        self, protocol: Protocol, metric: Metric | None = None, images: Flags | None = None
    ) -> MatchTable:
        """The table that a metric reads. Without one it is the headline's, whose subset is first."""
        metric = metric or headline_of(protocol)
        return self._table(images, plan(protocol, [metric])[metric])

    def matches_in(self, protocol: Protocol, subsets: tuple[Subset, ...]) -> MatchTable:
        """The table of these subsets, which must be able to share one pass of the matcher."""
        matching = Matching(before_cuts(protocol), tuple(each.matched_as for each in subsets))
        return self._table(None, Wanted(matching, (), protocol))

    def curves(
        self, protocol: Protocol, metric: Metric | None = None, images: Flags | None = None
    ) -> Curves:
        """The curves that a metric, by default the headline, is measured on."""
        metric = metric or headline_of(protocol)
        return curves_of(self.matches(protocol, metric, images), metric.subset)

    def measure(
        self, protocol: Protocol, metric: Metric | None = None, images: Flags | None = None
    ) -> Measurement:
        """One metric, by default the headline."""
        metric = metric or headline_of(protocol)
        return self.measure_all(protocol, [metric], images)[metric.name]

    def measure_all(
        self,
        protocol: Protocol,
        metrics: Iterable[Metric] | None = None,
        images: Flags | None = None,
    ) -> dict[str, Measurement]:
        """Several metrics by name, by default all that the protocol reports."""
        metrics = metrics_of(protocol) if metrics is None else metrics
        workers = self.workers if images is None else 1
        return measure_all(partial(self._table, images), protocol, metrics, workers)

    def resample(
        self, wanted: Sequence[tuple[Protocol, Metric]], copies: Ints, images: Flags | None = None
    ) -> list[Resampled]:
        """Metrics on resamples of the images. Those asked for in one call share their work.

        Args:
            wanted: Each metric, after the protocol that it is measured under.
            copies: How often each image was drawn, with resamples down and images across.
            images: A flag for each image, if only some were drawn from.
        """
        on_tables = [
            (self.matches(rules, metric, images), rules, metric) for rules, metric in wanted
        ]
        return resample_all(on_tables, copies, self.workers)

    def matched_images(
        self,
        protocol: Protocol,
        metrics: Iterable[Metric] | None = None,
        images: Flags | None = None,
    ) -> MatchedImages:
        """For a data set that is one shard of a larger one. `measure_merged` takes the result."""
        wanted = plan(protocol, metrics_of(protocol) if metrics is None else metrics)
        shard = {}
        for matching in dict.fromkeys(each.matching for each in wanted.values()):
            table = self._pipeline.table(*matching)
            shard[matching] = (table if images is None else table.of_images(images)).rows()
        return shard

    def _table(self, images: Flags | None, wanted: Wanted) -> MatchTable:
        protocol, subsets = wanted.matching
        if (
            self.data.geometry != "box"
        ):  # shapes are slow to compare, so it pays to look for sharing
            protocol = self.facts.simplest(protocol)
        return _finished(self._pipeline.table(protocol, subsets), wanted, images)


def _finished(table: MatchTable, wanted: Wanted, images: Flags | None = None) -> MatchTable:
    if wanted.images:
        inside = images_within(table.data.images, wanted.images)
        images = inside if images is None else images & inside
    if images is not None:
        table = table.of_images(images)
    return after_cuts(table, wanted.protocol)


def measure_merged(
    data: Dataset,
    protocol: Protocol,
    shards: Sequence[MatchedImages],
    places: Sequence[Ints],
    metrics: Iterable[Metric] | None = None,
) -> dict[str, Measurement]:
    """The metrics of a data set whose images were matched in shards.

    Args:
        data: The images and classes of the whole. Its own boxes are not used.
        protocol: The one that was given to `matched_images`.
        shards: What that returned for each shard. There must be at least one.
        places: For each shard, where each of its images stands in `data`, or -1 to leave it out.
        metrics: Those that were given to `matched_images`.
    """
    tables = {
        matching: merge(data, *matching, [shard[matching] for shard in shards], places)
        for matching in shards[0]
    }
    metrics = metrics_of(protocol) if metrics is None else metrics
    return measure_all(lambda wanted: _finished(tables[wanted.matching], wanted), protocol, metrics)


# An evaluation works on a shallow copy of its data set, so that it does not keep the original alive.
_BY_DATASET: WeakKeyDictionary[Dataset, Evaluation] = WeakKeyDictionary()
_BY_COPY: WeakValueDictionary[int, Evaluation] = WeakValueDictionary()


def evaluation_of(data: Dataset) -> Evaluation:
    """The one Evaluation of this data set. It and its matches are freed with the data set."""
    evaluation = _BY_DATASET.get(data) or _BY_COPY.get(id(data))
    if evaluation is None:
        evaluation = _BY_DATASET[data] = Evaluation(copy(data))
        _BY_COPY[id(evaluation.data)] = evaluation
    return evaluation
