"""Findings about what a real tool would do with this data that its preset does not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mapdiff.data.messages import Finding, counted
from mapdiff.evaluation import Evaluation
from mapdiff.matching.annotations import POSSIBLE_AREA
from mapdiff.matching.facts import Facts
from mapdiff.metrics.catalogue import headline_of
from mapdiff.protocols import Named
from mapdiff.protocols.presets import PYCOCOTOOLS
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.values import Cap


def findings_on_tools(evaluation: Evaluation, rows: Sequence[Named]) -> Iterator[Finding]:
    for row in rows:
        if row.tool and (failure := _failure_of(row.tool.name, evaluation, row.protocol)):
            message = f"The real {row.tool.name} {failure}. This is what its rules imply."
            yield Finding("tool-fails", message)
    like_coco = [row for row in rows if row.tool and row.tool.name in ("coco", "pycocotools")]
    if like_coco and (finding := _pycocotools_differs(evaluation, like_coco[0].protocol)):
        yield finding


def _failure_of(tool: str, evaluation: Evaluation, protocol: Protocol) -> str | None:
    if tool in ("pycocotools", "lvis") and not len(evaluation.data.detections):
        return "raises an error on empty results"
    if tool == "pycocotools" and protocol.cap != Cap(100):
        return "prints an AP of -1 when the cap is not 100"
    if tool == "detectron2-voc12":
        curves = evaluation.curves(protocol)
        if curves.ranked[curves.objects == 0].any():
            return "prints NaN, since a class has detections but no counted objects"
    if tool == "cartucho":
        table = evaluation.matches(protocol)
        ignored = table.matches.detection[table.matches.ignored != 0]
        if np.isin(table.ranking.place[ignored], table.ranking.class_start).any():
            return "divides by zero, since a class's best detection is on a difficult object"
    return None


def _pycocotools_differs(evaluation: Evaluation, protocol: Protocol) -> Finding | None:
    reasons = "; ".join(_pycocotools_faults(evaluation.facts))
    if not reasons:
        return None
    with_faults = replace(protocol, ids=PYCOCOTOOLS.ids, degenerate=PYCOCOTOOLS.degenerate)
    without = replace(protocol, ids="unused", degenerate="ignore-objects")
    faulty, sound = evaluation.measure(with_faults).value, evaluation.measure(without).value
    if faulty is None or sound is None or abs(faulty - sound) < 1e-12:
        return None
    # Enough digits to show the difference, however small.
    digits = next((n for n in range(4, 12) if round(faulty, n) != round(sound, n)), 12)
    name = headline_of(protocol).name
    numbers = f"{name} {faulty:.{digits}f} here, where coco gives {sound:.{digits}f}"
    return Finding("pycocotools-differs", f"pycocotools prints {numbers}: {reasons}.")


def _pycocotools_faults(facts: Facts) -> Iterator[str]:
    """Those of its faults that this data can set off."""
    area = facts.data.detections.area
    if facts.zero_ids:
        yield "it takes a match to annotation id 0 for a miss"
    if facts.repeated_ids:
        yield f"it replaces {counted(facts.repeated_ids, 'annotation')} by a later one with the same id"
    if odd := np.count_nonzero((area < POSSIBLE_AREA[0]) | (area > POSSIBLE_AREA[1])):
        yield f"it ignores {counted(odd, 'detection')} of impossible area"
    if facts.ids_sort_otherwise:
        yield "it orders tied scores by image ids sorted as text"
