"""A report as text, and the tables that are saved beside its page."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mapdiff.analysis.errors.scored import highest_first
from mapdiff.analysis.report import Report
from mapdiff.analysis.report.change import Change
from mapdiff.analysis.report.estimates import Estimates
from mapdiff.analysis.report.examples import Example
from mapdiff.render.document import Cell, Document, Findings, Items, Table
from mapdiff.render.error_tables import point_cells

_CORNERS = ["x1", "y1", "x2", "y2"]


def report_document(report: Report) -> Document:
    """Slices are shown under the first protocol alone."""
    about = report.comparison.about
    if report.change:
        about = f"{report.models[1].name}, compared with {report.models[0].name}: {about}"
    comparison = replace(report.comparison, about=about, slices=())
    tables: Document = [block for block in comparison.document() if not isinstance(block, Findings)]
    if report.slices:
        title = f"By {report.slice_attribute}, under {report.lead.protocol}"
        tables.append(replace(slices_table(report), title=title))
    diagnosis = Items("Diagnosis", [("", sentence) for sentence in report.diagnosis])
    return [*tables, diagnosis, Findings(report.findings)]


def _cells(values: Iterable[float]) -> list[Cell]:
    return [None if np.isnan(value) else float(value) for value in values]


def _estimate_cells(estimates: Estimates, row: int) -> list[Cell]:
    return _cells(column[row] for column in estimates)


def classes_table(report: Report) -> Table:
    """The classes that have objects, worst first."""
    model, result = report.models[-1], report.lead
    curves, values = model.scored.curves, model.by_class.value
    others = [n for n in ("AP50", "AP75") if n in result.metrics and n != result.headline]
    worst_first = np.argsort(values if report.metric.higher_is_better else -values, kind="stable")
    rows: list[list[Cell]] = [
        [
            model.classes[label],
            int(curves.objects[label]),
            int(curves.ranked[label]),
            *_estimate_cells(model.by_class, label),
            *_cells(result.by_class[name][label] for name in others),
            *point_cells(model.operating.per_class[model.classes[label]])[:3],
        ]
        for label in worst_first.tolist()
        if curves.objects[label]
    ]
    columns = ["class", "objects", "detections", result.headline, "95% from", "to", *others]
    return Table([*columns, "threshold", "precision", "recall"], rows)


def by_iou_table(report: Report) -> Table:
    rows = [_cells(row) for row in zip(report.iou_levels, *report.by_iou.values(), strict=True)]
    return Table(["iou", *report.by_iou], rows)


def slices_table(report: Report) -> Table:
    by_slice = report.models[-1].by_slice
    rows: list[list[Cell]] = [
        [part.name, part.images, part.objects, *_estimate_cells(by_slice, place)]
        for place, part in enumerate(report.slices)
    ]
    return Table(["slice", "images", "objects", report.metric.name, "95% from", "to"], rows)


def examples_table(report: Report, examples: list[Example]) -> Table:
    scored = report.models[-1].scored
    rows: list[list[Cell]] = []
    for is_detection, row, _, remark in examples:
        side = scored.detections if is_detection else scored.objects
        score = float(scored.detections.score[row]) if is_detection else None
        image, label = report.data.images.names[side.image[row]], scored.classes[side.label[row]]
        (corners,) = report.data.in_user_units(side.boxes[row : row + 1]).xyxy().tolist()
        rows.append([image, label, score, *corners, remark])
    return Table(["image", "class", "score", *_CORNERS, "remark"], rows)


def changes_table(report: Report, change: Change) -> Table:
    """The change in the headline metric and in the objects found: overall, by class and by slice."""
    before, after = report.models
    objects, name = after.scored.objects, report.metric.name
    earlier = dict(zip(before.classes, before.by_class.value.tolist(), strict=True))
    gained, lost = objects[change.gained], objects[change.lost]
    values = [model.result.metrics[name] for model in report.models]
    overall = [*values, *_estimate_cells(change.overall, 0), len(gained), len(lost)]
    rows: list[list[Cell]] = [["all", "", *overall]]
    for label in np.flatnonzero(after.scored.curves.objects).tolist():
        title = after.classes[label]
        cells = _cells([earlier.get(title, np.nan), after.by_class.value[label]])
        cells += _estimate_cells(change.by_class, label)
        cells += [int(np.count_nonzero(side.label == label)) for side in (gained, lost)]
        rows.append(["class", title, *cells])
    for place, part in enumerate(report.slices):
        cells = _cells(model.by_slice.value[place] for model in report.models)
        cells += _estimate_cells(change.by_slice, place)
        cells += [int(np.count_nonzero(part.keep[side.image])) for side in (gained, lost)]
        rows.append(["slice", part.name, *cells])
    metrics = [f"{name} before", f"{name} after", "change", "95% from", "to"]
    return Table(["of", "name", *metrics, "objects gained", "objects lost"], rows)


def changed_objects_table(report: Report, change: Change) -> Table:
    """The objects that were lost, then those that were gained, each largest first."""
    scored = report.models[-1].scored
    rows: list[list[Cell]] = []
    for word, changed in (("lost", change.lost), ("gained", change.gained)):
        objects = scored.objects[highest_first(changed, scored.objects.area)]
        images = [report.data.images.names[image] for image in objects.image.tolist()]
        classes = [scored.classes[label] for label in objects.label.tolist()]
        corners = report.data.in_user_units(objects.boxes).xyxy().tolist()
        columns = images, objects.id.tolist(), classes, corners
        rows += [[word, *cells, *corners] for *cells, corners in zip(*columns, strict=True)]
    return Table(["change", "image", "annotation_id", "class", *_CORNERS], rows)
