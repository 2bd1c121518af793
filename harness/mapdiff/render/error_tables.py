"""Errors, confusions, thresholds and calibration as tables."""

from typing import Any

from mapdiff.analysis.errors.confusion import Confusion
from mapdiff.analysis.errors.errors import KINDS, Errors
from mapdiff.analysis.errors.operating import Calibration, OperatingPoints, Point
from mapdiff.render.document import Document, Points, Table, Text


def confusion_table(confusion: Confusion, mistakes: int | None = None) -> Table:
    """Every cell, or that many of the largest off the diagonal."""
    cells = zip(
        confusion.truth.tolist(),
        confusion.predicted.tolist(),
        confusion.count.tolist(),
        strict=True,
    )
    rows: Any = [
        [confusion.names[t], confusion.names[p], n] for t, p, n in cells if t != p or not mistakes
    ]
    return Table(["true", "predicted", "count"], rows[:mistakes])


def confusion_document(confusion: Confusion) -> Document:
    return [
        confusion_table(confusion, 10),
        Text(f"For scores above {confusion.min_score} and IoUs above {confusion.iou}."),
    ]


def errors_table(errors: Errors) -> Table:
    rows: Any = [
        [name, errors.counts[name], Points(errors.costs[name]), KINDS[name]] for name in KINDS
    ]
    return Table(["error", "count", "if mended", "meaning"], rows)


def errors_document(errors: Errors) -> Document:
    return [
        errors_table(errors),
        Text(f"Gains are points of {errors.metric} under {errors.protocol}. They do not add up."),
    ]


def operating_table(operating: OperatingPoints) -> Table:
    points = [("(all classes)", operating.overall), *operating.per_class.items()]
    rows: Any = [[name, *(point or [None] * len(Point._fields))] for name, point in points]
    return Table(
        ["class", "threshold", "precision", "recall", "F1", "false alarms", "misses"], rows
    )


def operating_document(operating: OperatingPoints) -> Document:
    return [
        operating_table(operating),
        Text(f"Thresholds for {operating.goal}, under {operating.protocol}."),
    ]


def calibration_table(calibration: Calibration) -> Table:
    return Table(["scores", "detections", "mean score", "precision"], calibration.bins)


def calibration_document(calibration: Calibration) -> Document:
    return [calibration_table(calibration)]
