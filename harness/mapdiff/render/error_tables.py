"""Errors, confusions, thresholds, calibration and suspect labels as tables."""

from dataclasses import replace

from mapdiff.analysis.errors import (
    MEANINGS,
    Calibration,
    Confusion,
    Errors,
    OperatingPoints,
    Suspects,
)
from mapdiff.analysis.errors.kinds import TIDE_KINDS
from mapdiff.analysis.errors.scored import NONE
from mapdiff.analysis.errors.suspects import Suspect
from mapdiff.analysis.errors.thresholds import Point
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted
from mapdiff.render.document import Cell, Document, Exact, Points, Table, Text

_MOST_ROWS_SHOWN = 10


def confusion_table(confusion: Confusion) -> Table:
    """Every cell that is not 0."""
    columns = confusion.truth.tolist(), confusion.predicted.tolist(), confusion.count.tolist()
    rows: list[list[Cell]] = [
        [confusion.names[truth], confusion.names[predicted], count]
        for truth, predicted, count in zip(*columns, strict=True)
    ]
    return Table(["true", "predicted", "count"], rows)


def confusion_document(confusion: Confusion) -> Document:
    """The largest cells off the diagonal."""
    table = confusion_table(confusion)
    is_mistake = confusion.truth != confusion.predicted
    rows = [row for row, keep in zip(table.rows, is_mistake, strict=True) if keep]
    overlaps = f"{confusion.words.overlap} above {confusion.iou}"
    return [
        replace(table, rows=rows[:_MOST_ROWS_SHOWN]),
        Text(f"For scores above {confusion.min_score} and an {overlaps}."),
    ]


def errors_table(errors: Errors) -> Table:
    rows: list[list[Cell]] = [
        [kind.word, errors.counts[kind.word], Points(errors.costs[kind.word]), MEANINGS[kind]]
        for kind in TIDE_KINDS
    ]
    return Table(["error", "count", "if mended", "meaning"], rows)


def errors_document(errors: Errors) -> Document:
    return [
        errors_table(errors),
        Text(f"Gains are points of {errors.metric} under {errors.protocol}. They do not add up."),
    ]


def point_cells(point: Point | None) -> list[Cell]:
    """The fields of a Point, with a threshold that gives the others when it is applied."""
    if point is None:
        return [None] * len(Point._fields)
    threshold = None if point.threshold is None else Exact(point.threshold.printed)
    return [threshold, point.precision, point.recall, point.f1, point.false_alarms, point.misses]


def operating_table(operating: OperatingPoints) -> Table:
    points = [("(all classes)", operating.overall), *operating.per_class.items()]
    return Table(
        ["class", "threshold", "precision", "recall", "F1", "false alarms", "misses"],
        [[name, *point_cells(point)] for name, point in points],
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


def suspects_table(suspects: Suspects, most: int | None = None) -> Table:
    """The box is the label's, or for a missing label the detection's."""
    columns = ["suspect", "strength", "image", "annotation_id", "class", "predicted", "score"]
    rows = [
        [
            suspect.kind,
            suspect.strength,
            suspects.data.images.names[suspects.image_of(suspect)],
            *_suspect_cells(suspects.data, suspect),
        ]
        for suspect in suspects.ranked[:most]
    ]
    return Table([*columns, "x1", "y1", "x2", "y2"], rows)


def _suspect_cells(data: Dataset, suspect: Suspect) -> list[Cell]:
    objects, detections = data.objects, data.detections
    label: list[Cell] = [None, None]
    detection: list[Cell] = [None, None]
    if (row := suspect.detection) != NONE:
        detection = [data.classes[detections.label[row]], float(detections.score[row])]
        box = detections.boxes[row : row + 1]
    if (row := suspect.annotation) != NONE:
        label = [int(objects.id[row]), data.classes[objects.label[row]]]
        box = objects.boxes[row : row + 1]
    return [*label, *detection, *data.in_user_units(box).xyxy()[0].tolist()]


def suspects_document(suspects: Suspects) -> Document:
    table = suspects_table(suspects, _MOST_ROWS_SHOWN)
    without_boxes = Table(table.columns[:-4], [row[:-4] for row in table.rows])
    return [without_boxes, Text(f"{counted(len(suspects), 'suspect label')}, likeliest first.")]
