"""Which metrics a protocol reports, and their means over thresholds and classes."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tests.oracle import curves, matching, rows, subsets
from tests.oracle.curves import Curve, Point


class Scores(NamedTuple):
    metrics: dict
    per_class: dict


class Wanted(NamedTuple):
    measure: object
    iou: tuple
    subset: subsets.Subset = subsets.Subset()
    cap: int | None = None


def evaluate(dataset, results, protocol):
    """The AP, AR, miss rate and oLRP that the protocol reports, overall and by class name."""
    traced = cache(partial(curves_by_class, dataset, results, protocol))
    metrics, per_class = {}, {category["name"]: {} for category in dataset["categories"]}
    for name, wanted in reported(protocol).items():
        metrics[name], by_class = averaged(traced(wanted.subset, wanted.cap), wanted, protocol)
        for label, own in per_class.items():
            own[name] = by_class.get(label) if protocol.any_class == "no" else None
    return Scores(metrics, per_class)


def reported(protocol):
    iou, named = protocol.iou, subsets.NAMED[protocol.subsets]
    heads = {
        "ap": ("AP", Wanted(curves.average_precision, iou, cap=protocol.headline_cap)),
        "miss-rate": ("MR", Wanted(curves.miss_rate, iou[:1])),
        "lrp": ("oLRP", Wanted(curves.optimal_lrp, iou[:1])),
    }
    head_name, head = heads[protocol.headline]
    wanted = {f"{head_name}/{name}": head._replace(subset=s) for name, s in named.items()}

    quoted, extras = subsets.QUOTED.get(protocol.subsets), {}
    if "miss-rate" in protocol.extras:
        extras["MR"] = heads["miss-rate"][1]
    if "recall" in protocol.extras:
        extras |= recalls(protocol, by_count=not quoted and protocol.cap_per != "dataset")
    if quoted:
        wanted |= {f"{n}/{quoted}": w._replace(subset=named[quoted]) for n, w in extras.items()}
    else:
        wanted |= extras | {head_name: head, "AP": heads["ap"][1]}
        for value in iou:
            if len(iou) <= 3 or value in (0.5, 0.75):
                wanted[f"AP{round(value * 100)}"] = Wanted(curves.average_precision, (value,))
        if len(iou) == 1:
            wanted[f"AP{round(iou[0] * 100)}"] = wanted.pop("AP")
    if "sizes" in protocol.extras:
        for letter, size in subsets.sizes(protocol).items():
            wanted[f"AP{letter}"] = Wanted(curves.average_precision, iou, size)
            if "recall" in protocol.extras:
                wanted[f"AR{letter}"] = Wanted(curves.recall, iou, size)
    return wanted


def recalls(protocol, by_count):
    final = Wanted(curves.recall, protocol.iou)
    if not by_count:
        return {"AR": final}
    cap = protocol.cap.limit if protocol.cap else math.inf
    wanted = {f"AR{cap}" if protocol.cap else "AR": final}
    counts = [] if protocol.cap_per == "image" else [1, 10, 100]
    for count in [*counts, 300] if protocol.headline_cap else counts:
        if count < cap and protocol.cap_per == "class":
            wanted[f"AR{count}"] = final._replace(measure=partial(curves.recall, among_best=count))
        elif count < cap:
            wanted[f"AR{count}"] = final._replace(cap=count)
    return wanted


def averaged(traced, wanted, protocol):
    """The value over all classes, and each one's."""
    is_error = wanted.measure in (curves.miss_rate, curves.optimal_lrp)
    empty = 0.0 if protocol.empty_classes == "zero" and not is_error else None

    def over_thresholds(by_threshold):
        if not by_threshold[wanted.iou[0]].objects:
            return empty
        return float(np.mean([wanted.measure(by_threshold[t], protocol) for t in wanted.iou]))

    by_class = {name: over_thresholds(own.by_threshold) for name, own in traced.items()}
    if protocol.class_mean == "pooled":
        pools = {t: [own.by_threshold[t] for own in traced.values()] for t in wanted.iou}
        return over_thresholds({t: pooled(pools[t], protocol) for t in pools}), by_class
    defined = {name: value for name, value in by_class.items() if value is not None}
    weights = [traced[name].images if protocol.class_mean == "by-images" else 1 for name in defined]
    mean = float(np.average(list(defined.values()), weights=weights)) if any(weights) else None
    return mean, by_class


def pooled(each, protocol):
    with_objects = [curve for curve in each if curve.objects]
    points = in_rank_order([point for curve in with_objects for point in curve.points], protocol)
    cuts = [cut for curve in with_objects for cut in curve.cuts or []]
    return each[0]._replace(
        points=points,
        objects=sum(curve.objects for curve in each),
        cuts=cuts if protocol.match == "by-object" else None,
    )


def in_rank_order(points, protocol):
    tp_first = protocol.score_tie == "tp-first"
    return sorted(points, key=lambda point: (-point.score, tp_first and not point.is_tp))


class TracedClass(NamedTuple):
    by_threshold: dict
    images: int  # that have an object of it to be found


def curves_by_class(dataset, results, protocol, subset, cap):
    if cap:
        protocol = replace(protocol, cap=cap)
    images = [image["id"] for image in dataset["images"] if subset.has_image(image)]
    objects, dropped_images = rows.prepared_objects(dataset, protocol)
    objects = [row for row in objects if row["image_id"] in images]
    found = [row for row in rows.as_read(dataset, results, protocol) if row["image_id"] in images]
    floor = -math.inf if protocol.min_score is None else protocol.min_score
    scores = [row["score"] for row in found if row["score"] >= floor]
    blank = Curve([], 0, None, len(images), (min([1, *scores]), max([0, *scores])))
    found = rows.prepared_detections(dataset, found, objects, dropped_images, subset, protocol)
    return {
        category["name"]: trace_class(category, objects, found, subset, protocol, blank)
        for category in rows.scored_categories(dataset, protocol)
    }


def trace_class(category, objects, found, subset, protocol, blank):
    own_iou = dict(protocol.class_iou).get(category["name"])
    rules = (
        replace(protocol, iou=(own_iou,)) if own_iou and protocol.any_class == "no" else protocol
    )
    thresholds, label = matching.thresholds(rules), category["id"]
    ranked, cuts, counted = [[] for _ in thresholds], [[] for _ in thresholds], []
    for image in sorted({row["image_id"] for row in objects + found}):
        on_image = [row for row in found if row["image_id"] == image]
        own = [row for row in on_image if row["category_id"] == label]
        items = [row for row in objects if rows.group(row) == (image, label)]
        roles = [matching.role_of(item, subset, protocol) for item in items]
        counted += [image for role in roles if role.counts]
        pairs = list(zip(items, roles, strict=True))
        table = [[matching.overlap(row, *pair, protocol) for pair in pairs] for row in own]
        for place, threshold in enumerate(thresholds):
            rest = threshold, subset, rules
            if protocol.match == "by-object":
                outcomes = matching.match_by_object(own, roles, table, *rest)
                cuts[place] += matching.scores_to_cut_at(on_image, label, items, roles, *rest)
            else:
                outcomes = matching.match_by_detection(own, items, roles, table, *rest)
            ranked[place] += zip(own, outcomes, strict=True)

    def curve(place):
        tie = "position" if protocol.score_tie == "listed" else "place"
        points = [
            Point(row["score"], status == matching.TP, iou, row["rank"])
            for row, (status, iou) in sorted(ranked[place], key=lambda pair: pair[0][tie])
            if status != matching.IGNORED
        ]
        return blank._replace(
            points=in_rank_order(points, protocol),
            objects=len(counted),
            cuts=cuts[place] if protocol.match == "by-object" else None,
        )

    each = [curve(place) for place in range(len(thresholds))]
    each *= len(protocol.iou) // len(each)
    return TracedClass(dict(zip(protocol.iou, each, strict=True)), len(set(counted)))
