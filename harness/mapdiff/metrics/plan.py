"""Which matchings a list of metrics needs, and measuring the metrics on them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mapdiff.matching.cuts import before_cuts
from mapdiff.matching.lanes import subsets_per_pass
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric
from mapdiff.metrics.tracing import ranked_columns, trace_curves
from mapdiff.parallel import run_all
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import SUBSET_LISTS, Range, Subset


class Matching(NamedTuple):
    """One pass of the matcher."""

    protocol: Protocol
    subsets: tuple[Subset, ...]


class Wanted(NamedTuple):
    """A table to measure on: of a matching, on some images, and with a protocol's cuts made."""

    matching: Matching
    images: tuple[Range, ...]
    protocol: Protocol


def plan(protocol: Protocol, metrics: Iterable[Metric]) -> dict[Metric, Wanted]:
    """The table that each metric reads. Subsets that can share a pass do so."""
    rules = {metric: metric.under(protocol) for metric in metrics}
    uncut = {each: before_cuts(replace(each, min_score=None)) for each in set(rules.values())}
    main = SUBSET_LISTS[protocol.subsets].main_subset.matched_as
    sharing = {each: [] if main.is_matched_alone else [main] for each in uncut.values()}
    for metric, own in rules.items():
        subset = metric.subset.matched_as
        if not subset.is_matched_alone and subset not in sharing[uncut[own]]:
            sharing[uncut[own]].append(subset)

    wanted, at_once = {}, subsets_per_pass(protocol)
    for metric, own in rules.items():
        subsets = [metric.subset.matched_as]
        if not subsets[0].is_matched_alone:
            first = sharing[uncut[own]].index(subsets[0]) // at_once * at_once
            subsets = sharing[uncut[own]][first : first + at_once]
        wanted[metric] = Wanted(Matching(uncut[own], tuple(subsets)), metric.subset.images, own)
    return wanted


def measure_all(
    table_of: Callable[[Wanted], MatchTable],
    protocol: Protocol,
    metrics: Iterable[Metric],
    workers: int = 1,
) -> dict[str, Measurement]:
    """Each metric's measurement by name, given a way to get the tables."""
    wanted = plan(protocol, metrics)
    tables = {each: table_of(each) for each in dict.fromkeys(wanted.values())}
    on_same_curves: dict[tuple[Wanted, Subset], list[Metric]] = {}
    for metric, each in wanted.items():
        on_same_curves.setdefault((each, metric.subset.matched_as), []).append(metric)
    for table in tables.values():
        ranked_columns(table)  # once, before the threads need them

    def measure(table: MatchTable, subset: Subset, metrics: list[Metric]) -> dict[str, Measurement]:
        curves = curves_of(table, subset)
        return {metric.name: metric.measure(curves, protocol) for metric in metrics}

    tasks = [
        partial(measure, tables[each], subset, own)
        for (each, subset), own in on_same_curves.items()
    ]
    measured = {name: value for part in run_all(tasks, workers) for name, value in part.items()}
    return {metric.name: measured[metric.name] for metric in wanted}


def curves_of(table: MatchTable, subset: Subset) -> Curves:
    """The curves of one of the table's subsets."""
    return trace_curves(table, table.subsets.index(subset.matched_as))
