"""A few sentences on what holds a detector back, drawn from its numbers."""

from typing import TYPE_CHECKING

import numpy as np

from mapdiff.analysis.errors.kinds import TIDE_KINDS, Kind
from mapdiff.analysis.errors.thresholds import Goal
from mapdiff.data.messages import counted, in_points

if TYPE_CHECKING:
    from mapdiff.analysis.report.assemble import Report

_MOST_SENTENCES = 4
_ENOUGH_OBJECTS = 10  # for a class's metric to mean something
_OTHER_SCALE = 0.2  # a threshold that keeps this share more or fewer detections is another one
_SUBJECTS = {
    Kind.WRONG_CLASS: "Wrong classes",
    Kind.LOOSE_BOX: "Loose {shapes}",
    Kind.BOTH: "Detections that are both loose and of the wrong class",
    Kind.DUPLICATE: "Duplicates",
    Kind.BACKGROUND: "Detections on the background",
    Kind.MISSED: "Missed objects",
}


def diagnose(report: "Report") -> list[str]:
    """The weightiest first. With two models, what changed comes before the second one's faults."""
    change = _change(report)
    if report.errors.value is None or not len(report.data.detections):
        return [*change, "There is nothing to diagnose without both objects and detections."]
    findings = [_costliest, _score_floor, _fit, _sizes, _weakest_class]
    was_asked_for = report.operating.goal != Goal()
    findings.insert(0 if was_asked_for else len(findings), _threshold)
    sentences = [sentence for finding in findings if (sentence := finding(report))]
    return [*change, *sentences[: _MOST_SENTENCES - bool(change)]]


def _change(report: "Report") -> list[str]:
    change = report.change
    if change is None or np.isnan(change.overall.value[0]):
        return []
    before, after = (model.name for model in report.models)
    value, low, high = (float(column[0]) for column in change.overall)
    interval = "one image gives no interval"
    if not np.isnan(low):
        interval = f"95% interval {in_points(low)} to {in_points(high)}"
    figures = f"{in_points(value)} points of {report.lead.headline} ({interval})"
    if np.isnan(low) or low <= 0 <= high:
        verdict = f"These images do not tell {after} from {before}"
    elif (value > 0) == report.metric.higher_is_better:
        verdict = f"{after} is better than {before}"
    else:
        verdict = f"{after} is worse than {before}"
    objects = f"it gains {counted(len(change.gained), 'object')} and loses {len(change.lost):,}"
    old_fp, new_fp = (model.scored.fp_from(report.threshold) for model in report.models)
    price = f"with {counted(new_fp, 'false positive')} against {old_fp:,}"
    at_threshold = f"At scores from {report.threshold}, {objects}, {price}."
    return [f"{verdict}: {figures}.", at_threshold, *_other_scale(report)]


def _other_scale(report: "Report") -> list[str]:
    """Where the threshold was chosen for the second model, and does not suit the first."""
    before, after = report.models
    old, new = before.operating.overall, after.operating.overall
    if not old or not new or old.threshold is None or new.threshold is None:
        return []
    scores = before.scored.pooled.score
    kept, kept_by_own = (np.count_nonzero(scores >= at) for at in (report.threshold, old.threshold))
    if report.threshold != new.threshold.printed or abs(kept / kept_by_own - 1) < _OTHER_SCALE:
        return []
    return [
        f"That threshold was chosen for {after.name}. At its own, {old.threshold}, {before.name}"
        f" has {counted(old.false_alarms, 'false positive')} and misses {old.misses:,};"
        f" {after.name} has {new.false_alarms:,} and misses {new.misses:,}."
    ]


def _costliest(report: "Report") -> str | None:
    costs = report.errors.costs
    worst = max(TIDE_KINDS, key=lambda kind: costs[kind.word])
    if costs[worst.word] < 0.0005:
        return None
    subject = _SUBJECTS[worst].format(shapes=report.words.plural)
    gain = f"{100 * costs[worst.word]:.1f} points of {report.errors.metric}"
    return f"{subject} cost the most: fixing them would add {gain}."


def _score_floor(report: "Report") -> str | None:
    pooled = report.operating.pooled
    if "score-floor" not in [finding.code for finding in report.comparison.findings]:
        return None
    recall, scores = pooled.hit.sum() / max(pooled.objects, 1), report.data.detections.score
    floor = scores.min()
    if recall == 1 or floor == scores.max():
        return None
    return (
        f"Recall stops at {recall:.0%}, cut short by a score floor of {floor:.2g}:"
        " save lower scores too."
    )


def _fit(report: "Report") -> str | None:
    by_iou = dict(zip(report.iou_levels, report.by_iou[report.lead.protocol], strict=True))
    if not by_iou[0.5] > 0:
        return None
    fit = "are loose" if by_iou[0.75] < 0.75 * by_iou[0.5] else "fit well"
    return (
        f"{report.words.plural.capitalize()} {fit}: AP is {by_iou[0.5]:.3f} at an"
        f" {report.words.overlap} of 0.5 and {by_iou[0.75]:.3f} at 0.75."
    )


def _sizes(report: "Report") -> str | None:
    if len(report.by_size) < 2:
        return None
    (weak, low), *_, (strong, high) = sorted(report.by_size.items(), key=lambda item: item[1])
    if high - low < 0.1:
        return None
    figure, thresholds = f"{low:.3f}", report.lead.conventions.iou
    if len(thresholds) == 1:  # so it is not the APs, APm or APl of the tables
        figure = f"an AP{100 * thresholds[0]:g} of {figure}"
    return f"{weak.capitalize()} objects lag, at {figure} against {high:.3f} for {strong} ones."


def _weakest_class(report: "Report") -> str | None:
    model = report.models[-1]
    values, objects = model.by_class.value, model.scored.curves.objects
    labels = np.flatnonzero(~np.isnan(values) & (objects > 0))
    among = counted(len(labels), "class")
    with_enough = labels[objects[labels] >= _ENOUGH_OBJECTS]
    if 1 < len(with_enough) < len(labels):
        labels = with_enough
        among = f"the {len(labels):,} classes with {_ENOUGH_OBJECTS} objects or more"
    own = values[labels]
    if len(set(own)) < 2:
        return None
    weakest = labels[own.argmin() if report.metric.higher_is_better else own.argmax()]
    figures = f"at {values[weakest]:.3f} on {counted(int(objects[weakest]), 'object')}"
    return (
        f"The weakest of {among} is {model.classes[weakest]}, {figures};"
        f" the median is {np.median(own):.3f}."
    )


def _threshold(report: "Report") -> str | None:
    goal, point = report.operating.goal, report.operating.overall
    if point is None and goal.precision is not None:
        return f"No threshold gives a precision of {goal.precision:g}."
    if point is None and goal.recall is not None:
        return f"No threshold gives a recall of {goal.recall:g}."
    if point is None:
        return None
    if point.precision is None:
        return "No threshold costs less than keeping no detections."
    figures = f"precision {point.precision:.2f} and recall {point.recall:.2f}"
    return f"Keeping scores from {point.threshold} gives {figures}."
