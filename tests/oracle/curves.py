"""From one class's ranked detections to a number."""

import math
from typing import NamedTuple

import numpy as np


class Point(NamedTuple):
    score: float
    is_tp: bool
    iou: float | None
    rank: int  # in its image and class


class Curve(NamedTuple):
    points: list[Point]
    objects: int
    cuts: list[float] | None  # the scores that the matching rule cuts at, if it has its own
    images: int
    score_range: tuple[float, float]


def float32_levels():
    step = float(np.float32(0.01))
    return [float(np.float32(k * step if k < 50 else 1 - (100 - k) * step)) for k in range(101)]


GRIDS = {
    "coco101": [k * 0.01 for k in range(101)],
    "voc11": [k * 0.1 for k in range(11)],
    "voc11-decimal": [k / 10 for k in range(11)],
    "coco101-f32": float32_levels(),
    "coco101-all-f32": float32_levels(),
}
FPPI = [0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1]


def envelope_of(precision):
    return np.maximum.accumulate(precision[::-1])[::-1].tolist()


def average_precision(curve, protocol):
    if not curve.points:
        return 0.0
    backend, hits = protocol.backend, [point.is_tp for point in curve.points]
    scores = [point.score for point in curve.points]
    found = np.cumsum(hits).tolist()
    recall = [count / curve.objects for count in found]
    precision = [count / rank for rank, count in enumerate(found, 1)]
    envelope = envelope_of(precision)
    end = {"drop": recall[-1], "ramp": 1.0, "short": recall[-1] + 0.01}[protocol.tail]

    def tail_at(level):
        if level >= end or end == recall[-1]:
            return 0.0
        return precision[-1] * (end - level) / (end - recall[-1])

    if backend == "trapezoid":
        xs, ys = [0, *recall, end, max(end, 1)], [1, *envelope, 0, 0]
        samples = np.interp(GRIDS["coco101"], xs, ys)
        return (samples.sum() - samples[0] / 2 - samples[-1] / 2) / 100
    if backend in GRIDS:
        reached = np.float32(recall).tolist() if backend == "coco101-all-f32" else recall
        pairs = zip(np.searchsorted(reached, GRIDS[backend]), GRIDS[backend], strict=True)
        return np.mean([envelope[i] if i < len(hits) else tail_at(level) for i, level in pairs])
    if backend == "sklearn":
        last_of = {score: rank for rank, score in enumerate(scores)}
        at_hits = [precision[last_of[s]] for s, hit in zip(scores, hits, strict=True) if hit]
        return np.mean(at_hits) if at_hits else 0.0
    if backend in ("slots40", "slots11"):
        slots = kitti_slots(curve, scores, precision)
        return np.mean(slots[1:] if backend == "slots40" else slots[::4])

    beyond = (min(end, 1) - recall[-1]) * (tail_at(recall[-1]) + tail_at(min(end, 1))) / 2
    if backend == "raw-trapezoid":
        widths, sums = np.diff(recall), np.add(precision[1:], precision[:-1])
        return (widths * sums / 2).sum() + beyond
    if backend == "cuts1000":
        lowest, highest = curve.score_range
        scaled = np.array([(score - lowest) / (highest - lowest or 1) for score in scores])
        kept = (scaled >= 1 - np.arange(1, 1001)[:, None] / 1000).sum(axis=1)
        last = [count - 1 for count in kept if count]
        widths = np.diff([0, *(recall[rank] for rank in last)])
        return (widths * envelope_of([precision[rank] for rank in last])).sum() + beyond
    heights = {"allpoints": envelope, "raw": precision}[backend]
    area = sum(height for height, hit in zip(heights, hits, strict=True) if hit) / curve.objects
    return area + beyond


def kitti_slots(curve, scores, precision):
    candidates = [p.score for p in curve.points if p.is_tp] if curve.cuts is None else curve.cuts
    slots, level = [], 0.0
    for count, cut in enumerate(sorted(candidates, reverse=True), 1):
        next_is_nearer = (count + 1) / curve.objects - level < level - count / curve.objects
        if count == len(candidates) or not next_is_nearer:
            kept = sum(score >= cut for score in scores)
            slots.append(precision[kept - 1] if kept else 0.0)
            level += 1 / 40
    return envelope_of([*slots, *[0.0] * 41][:41])


def recall(curve, protocol, among_best=math.inf):
    return sum(point.is_tp for point in curve.points if point.rank < among_best) / curve.objects


def miss_rate(curve, protocol):
    tp = np.cumsum([point.is_tp for point in curve.points]).tolist()
    fppi = [(rank - count) / curve.images for rank, count in enumerate(tp, 1)]
    product = 1.0
    for level in FPPI:
        if protocol.fppi == "at-most":
            ranks = [rank for rank, value in enumerate(fppi) if value <= level][-1:]
        else:
            ranks = [
                rank for rank, value in enumerate(fppi) if value >= level or rank == len(tp) - 1
            ]
        product *= 1 - (tp[ranks[0]] if ranks else 0) / curve.objects
    return product ** (1 / 9)


def optimal_lrp(curve, protocol):
    least, tp, fp, looseness = 1.0, 0, 0, 0.0
    for point in curve.points:
        if point.is_tp:
            tp, looseness = tp + 1, looseness + 1 - point.iou
            fn = curve.objects - tp
            error = (looseness / (1 - protocol.iou[0]) + fp + fn) / (tp + fp + fn)
            least = error if tp == 1 else min(least, error)
        else:
            fp += 1
    return least
