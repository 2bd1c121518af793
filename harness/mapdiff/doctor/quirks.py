"""Findings about what a real tool would do with this data that its preset does not."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mapdiff.data.messages import Finding, counted
from mapdiff.evaluation import Evaluation
from mapdiff.matching.annotations import POSSIBLE_AREA
from mapdiff.matching.facts import Facts
from mapdiff.protocols import Named
from mapdiff.protocols.presets import PYCOCOTOOLS
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.values import Cap
from mapdiff.transitional import headline, headline_value


def quirks_of(evaluation: Evaluation, rows: list[Named]) -> Iterator[Finding]:
    tools = [(row.tool.name, row) for row in rows if row.tool]
    for tool, row in tools:
        if failure := failure_of(tool, evaluation, row.protocol):
            yield Finding("tool-fails", f"The real {tool} {failure}. This is what its rules imply.")
    for row in [row for tool, row in tools if tool in ("coco", "pycocotools")][:1]:
        yield from pycocotools_faults(evaluation, row)


def failure_of(tool: str, evaluation: Evaluation, protocol: Protocol) -> str | None:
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


def pycocotools_faults(evaluation: Evaluation, row: Named) -> Iterator[Finding]:
    value = partial(headline_value, evaluation)
    if reasons := list(traps(evaluation.facts)):
        faulty = value(
            replace(row.protocol, ids=PYCOCOTOOLS.ids, degenerate=PYCOCOTOOLS.degenerate)
        )
        sound = value(replace(row.protocol, ids="unused", degenerate="ignore-objects"))
        if faulty is not None and sound is not None and faulty != sound:
            numbers = f"{headline(row.protocol)} {faulty:.4f} here, where coco gives {sound:.4f}"
            yield Finding(
                "pycocotools-differs", f"pycocotools prints {numbers}: {'; '.join(reasons)}."
            )


def traps(facts: Facts) -> Iterator[str]:
    area = facts.data.detections.area
    if facts.zero_ids:
        yield "it takes a match to annotation id 0 for a miss"
    if facts.repeated_ids:
        yield f"it replaces {counted(facts.repeated_ids, 'annotation')} by a later one with the same id"
    if odd := np.count_nonzero((area < POSSIBLE_AREA[0]) | (area > POSSIBLE_AREA[1])):
        yield f"it ignores {counted(odd, 'detection')} of impossible area"
    if facts.ids_sort_otherwise:
        yield "it orders tied scores by image ids sorted as text"
