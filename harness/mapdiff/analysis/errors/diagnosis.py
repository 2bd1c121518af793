"""A few sentences on what holds a detector back, drawn from its numbers."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from mapdiff.data.messages import counted

if TYPE_CHECKING:
    from mapdiff.analysis.report import Report

COSTS = {
    "wrong class": "Wrong classes",
    "loose box": "Loose boxes",
    "both": "Boxes that are both loose and mislabelled",
    "duplicate": "Duplicates",
    "background": "Detections on the background",
    "missed": "Missed objects",
}


def diagnose(report: "Report") -> list[str]:
    return list(islice(sentences(report), 4))


def sentences(report: "Report") -> Iterator[str]:
    """The weightiest first."""
    errors, by_iou, sizes = report.errors, report.by_iou[report.lead.protocol], report.by_size
    if errors.value is None or not len(report.data.detections):
        yield "There is nothing to diagnose without both objects and detections."
        return
    worst = max(errors.costs, key=lambda kind: errors.costs[kind])
    if errors.costs[worst] >= 0.0005:
        gain = f"{100 * errors.costs[worst]:.1f} points of {errors.metric}"
        yield f"{COSTS[worst]} cost the most: mending them would add {gain}."
    if "score-floor" in [finding.code for finding in report.findings]:
        recall, floor = errors.matches.found.mean(), report.data.detections.score.min()
        yield f"Recall stops at {recall:.0%}, cut short by a score floor of {floor:.2g}: save lower scores too."
    if by_iou[0] > 0:
        fit = "Boxes are loose" if by_iou[5] < 0.75 * by_iou[0] else "Boxes fit well"
        yield f"{fit}: AP is {by_iou[0]:.3f} at an IoU of 0.5 and {by_iou[5]:.3f} at 0.75."
    if len(sizes) > 1:
        (weak, low), *_, (strong, high) = sorted(sizes.items(), key=lambda item: item[1])
        if high - low >= 0.1:
            yield f"{weak.capitalize()} objects lag, at {low:.3f} against {high:.3f} for {strong} ones."
    lead = report.lead
    values = lead.by_class[lead.headline]
    if (classes := np.count_nonzero(~np.isnan(values))) > 1:
        name, median = lead.classes[int(np.nanargmin(values))], np.nanmedian(values)
        figures = f"at {np.nanmin(values):.3f}; the median is {median:.3f}"
        yield f"The weakest of {counted(classes, 'class')} is {name}, {figures}."
    if (point := report.operating.overall) and point.precision is not None:
        figures = f"precision {point.precision:.2f} and recall {point.recall:.2f}"
        yield f"Keeping scores from {point.threshold:.3g} gives {figures}."
