"""Findings: input that is valid and is scored as given, but bends the number."""

from collections.abc import Sequence

from mapdiff.data.messages import Finding
from mapdiff.doctor.findings import coordinates, degenerate, detections, ground_truth, order
from mapdiff.doctor.findings.tools import findings_on_tools
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import Named

# In the order in which their findings are shown, the weightiest first.
_CHECKS = (
    detections.nothing_to_score,
    coordinates.nothing_lands,
    detections.images_without_detections,
    detections.classes_without_detections,
    detections.duplicate_detections,
    detections.score_floor,
    detections.cap_reached,
    order.score_ties,
    order.unsorted,
    coordinates.pixel_offset,
    ground_truth.difficult_objects,
    ground_truth.ignore_flags,
    ground_truth.unused_image_labels,
    ground_truth.crowds,
    ground_truth.regions_missing,
    ground_truth.classes_without_objects,
    ground_truth.duplicate_labels,
    ground_truth.area_field,
    degenerate.negative_sizes,
    degenerate.unfindable_objects,
    degenerate.boxes_apart_from_shapes,
    coordinates.outside_the_image,
    coordinates.unknown_sizes,
)


def findings_on(
    evaluation: Evaluation, rows: Sequence[Named], sized: bool = False
) -> list[Finding]:
    """What bends the numbers of a data set under some protocols.

    Args:
        evaluation: Of the data set.
        rows: The protocols that are shown. A finding that concerns all is measured under the first.
        sized: Also give each finding's `delta`, which takes another evaluation for each.
    """
    drafts = (check(evaluation, rows) for check in _CHECKS)
    findings = [draft.finished(rows, sized) for draft in drafts if draft]
    return [*findings_on_tools(evaluation, rows), *findings]
