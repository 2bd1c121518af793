"""CrowdHuman's Jaccard index (JI): how well the detections above a score agree with the objects as sets.

It makes its own assignment, the one with the greatest sum of IoUs. An image scores
matched / (objects + detections - matched), and JI is the best mean over ten score cuts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, run_starts, sort_stably
from mapdiff.data.dataset import Detections, Objects
from mapdiff.data.messages import InputError
from mapdiff.matching.lanes import thresholds_by_class
from mapdiff.matching.pairs import Pairs, find_pairs
from mapdiff.matching.select import line_up
from mapdiff.matching.table import MatchTable
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric, class_mean, included_classes
from mapdiff.protocols.protocol import Protocol

SCORE_CUTS = 0.1 * np.arange(10)


class _ByGroup(NamedTuple):
    """For each image and class that has any box."""

    image: Ints
    label: Ints
    jaccard: Floats  # a row for each cut; NaN where nothing is left to count


def jaccard_index(curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
    sample = curves.sample
    assert sample is not None
    table = sample.table
    if table.source is None or table.data.geometry != "box":
        raise InputError("metric", "The Jaccard index needs plain boxes, all in one data set.")
    if (_ByGroup, sample.subset) not in table.memo:
        table.memo[_ByGroup, sample.subset] = _by_group(table, sample.subset)
    groups, classes = table.memo[_ByGroup, sample.subset], len(table.data.classes)

    means = []
    for index in groups.jaccard:
        weights = sample.image_weights[groups.image] * ~np.isnan(index)
        total = np.bincount(groups.label, weights, classes)
        summed = np.bincount(groups.label, weights * np.nan_to_num(index), classes)
        means.append(summed / np.where(total > 0, total, np.nan))
    defined = included_classes(curves, metric, protocol) & (sample.objects > 0)
    by_class = np.where(defined, np.fmax.reduce(means), np.nan)
    return Measurement(class_mean(by_class, curves, protocol), by_class)


def _by_group(table: MatchTable, subset: int) -> _ByGroup:
    assert table.source is not None
    data, annotations, detections = (
        table.data,
        table.source.annotations.objects,
        table.source.detections,
    )
    if table.images is not None:
        annotations = annotations.where(table.images[annotations.image])
        detections = detections.where(table.images[detections.image])
    detections = detections.where(table.detections.fp_unless_matched & (1 << subset) != 0)
    counted = table.annotations.counted & (1 << subset) != 0
    objects = annotations.where(counted)
    regions = replace(annotations.where(~counted), crowd=np.ones((~counted).sum(), bool))

    pairs = _passing_pairs(table, replace(objects, crowd=np.zeros(len(objects), bool)), detections)
    as_detections = Detections(
        objects.image, objects.label, objects.boxes, objects.position, np.ones(len(objects))
    )
    object_is_covered, detection_is_covered = (
        np.isin(np.arange(len(rows)), _passing_pairs(table, regions, rows).detection)
        for rows in (as_detections, detections)
    )
    groups, place = np.unique(
        np.append(data.group(objects), data.group(detections)), return_inverse=True
    )
    object_group = place[: len(objects)]
    pairs = pairs[sort_stably(object_group[pairs.object])[1]]

    index = []
    for cut in SCORE_CUTS:
        is_kept = detections.score > cut
        kept = pairs[np.flatnonzero(is_kept[pairs.detection])]
        assigned = kept[_assigned(kept, object_group[kept.object])]
        objects_in, detections_in = ~object_is_covered, is_kept & ~detection_is_covered
        objects_in[assigned.object] = detections_in[assigned.detection] = True
        matched = np.bincount(object_group[assigned.object], minlength=len(groups))
        both = np.bincount(place, np.append(objects_in, detections_in), len(groups))
        index.append(np.where(both > 0, matched / (both - matched + 1e-6), np.nan))
    image, label = np.divmod(groups, max(len(data.classes), 1))
    return _ByGroup(image, label, np.array(index))


def _passing_pairs(table: MatchTable, objects: Objects, detections: Detections) -> Pairs:
    """At the lowest threshold, by row of each."""
    least = thresholds_by_class(table.data, table.protocol)[:, 0]
    queue = line_up(table.data, detections)
    pairs = find_pairs(table.data, objects, detections, queue, table.protocol, least.min(initial=1))
    pairs = replace(pairs, detection=queue.row[pairs.detection])
    return pairs[np.flatnonzero(pairs.overlap >= least[objects.label[pairs.object]])]


def _assigned(pairs: Pairs, group: Ints) -> Ints:
    """The rows of the pairs in the matching of greatest total IoU. They stand in order of group."""
    from scipy.optimize import linear_sum_assignment

    is_alone = _is_only(pairs.object) & _is_only(pairs.detection)
    chosen, contested = [np.flatnonzero(is_alone)], np.flatnonzero(~is_alone)
    for rows in np.split(contested, np.flatnonzero(run_starts(group[contested]))[1:]):
        if not len(rows):
            continue
        down, across = (
            np.unique(side[rows], return_inverse=True)[1]
            for side in (pairs.object, pairs.detection)
        )
        row_at = np.full((down.max() + 1, across.max() + 1), -1)
        row_at[down, across] = rows
        weights = np.where(row_at >= 0, pairs.overlap[row_at], 0)
        picked = row_at[linear_sum_assignment(weights, maximize=True)]
        chosen.append(picked[picked >= 0])
    return np.concatenate(chosen)


def _is_only(values: Ints) -> Flags:
    return np.bincount(values)[values] == 1
