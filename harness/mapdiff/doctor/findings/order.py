"""Findings about the order of detections: among equal scores, and in their file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted
from mapdiff.doctor.findings.draft import Alternative, Draft, headline_name
from mapdiff.doctor.ties import ap_range_at_most, tie_range, tied_matches
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import headline_of
from mapdiff.metrics.plan import curves_of
from mapdiff.metrics.streaks import envelope_of
from mapdiff.protocols import Named
from mapdiff.protocols.protocol import Protocol

_PRINTED_DIGITS = 4
_HALF_A_DIGIT = 0.5 * 10.0**-_PRINTED_DIGITS


def score_ties(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """The range over the orders of equal scores, for the row where it is widest."""
    suspects = [row for row in rows if _ties_may_show(evaluation, row.protocol)]
    ranges = {row: tie_range(evaluation, row.protocol) for row in suspects}
    visible = {row: ends for row, ends in ranges.items() if ends and _print_differently(*ends)}
    if not visible:
        return None
    row, (low, high) = max(visible.items(), key=lambda item: item[1].high - item[1].low)
    count = tied_matches(evaluation.matches(row.protocol))
    return Draft(
        "score-ties",
        count,
        f"Equal scores at {counted(count, 'matched detection')}: by the order of ties,"
        f" {headline_name(row, rows)} lies between {low:.4f} and {high:.4f}.",
        Alternative("Going from one end to the other", row, lambda: high - low),
    )


def _ties_may_show(evaluation: Evaluation, protocol: Protocol) -> bool:
    """A quick look, which spares most large data sets the measuring."""
    table = evaluation.matches(protocol)
    rules = protocol.headline, protocol.class_mean, protocol.subsets, protocol.judged
    if rules == ("ap", "plain", "none", "all"):
        return ap_range_at_most(table) >= _HALF_A_DIGIT
    return tied_matches(table) > 0


def unsorted(evaluation: Evaluation, rows: Sequence[Named]) -> Draft | None:
    """For a tool that trusts its input to be sorted by score. The presets sort it."""
    data = evaluation.data
    for row in rows:
        if not (row.tool and row.tool.file_order):
            continue
        detections = data.detections
        rises = (np.diff(detections.score) > 0) & (np.diff(detections.image) == 0)
        if not rises.any():
            return None
        ours = evaluation.measure(row.protocol).value
        other = _in_other_order(data, row)
        if ours is None or other is None or not _print_differently(ours, other):
            continue
        count = len(np.unique(detections.image[1:][rises]))
        return _unsorted_draft(row, count, ours, other)
    return None


def _unsorted_draft(row: Named, images: int, ours: float, other: float) -> Draft:
    start = f"The detections of {counted(images, 'image')} are not sorted by score"
    metric = headline_of(row.protocol).name
    if row.protocol.cap_per == "file":
        return Draft(
            "unsorted",
            images,
            f"{start}, and {row.name} keeps the first lines of each. Sorted, {metric} is"
            f" {other:.4f}.",
            Alternative("Sorting them", row, lambda: other - ours),
        )
    return Draft(
        "unsorted",
        images,
        f"{start}. mapdiff sorts them. The real tool behind {row.name} does not, and its {metric}"
        f" would be about {other:.4f}.",
        Alternative("Taking them in the file's order", row, lambda: other - ours),
    )


def _in_other_order(data: Dataset, row: Named) -> float | None:
    """The headline in the file's order, or in sorted order where the preset follows the file's."""
    assert row.tool is not None
    detections, protocol = data.detections, row.protocol
    if row.tool.file_order == "cap":
        by_score = detections[np.lexsort((-detections.score, detections.image))]
        data = replace(data, detections=replace(by_score, position=np.arange(len(by_score))))
        return Evaluation(data).measure(protocol).value
    if row.tool.file_order == "cuts":
        # A line passes a cut if it, or any later line of its image, has the score for it.
        score = envelope_of(detections.score, detections.image).copy()
        data = replace(data, detections=replace(detections, score=score))
        return Evaluation(data).measure(protocol).value

    falling = -np.arange(len(detections), dtype=float)
    data = replace(data, detections=replace(detections, score=falling))
    table = Evaluation(data).matches(replace(protocol, min_score=None))
    scored = replace(table.detections, score=detections.score)
    table = replace(table, detections=scored, known_ranking=None)
    metric = headline_of(protocol)
    return metric.measure(curves_of(table, metric.subset), protocol).value


def _print_differently(one: float, other: float) -> bool:
    """A hair's breadth that happens to straddle a rounding step does not count."""
    is_wide = abs(one - other) >= _HALF_A_DIGIT
    return is_wide and round(one, _PRINTED_DIGITS) != round(other, _PRINTED_DIGITS)
