"""A sweep of thresholds as a table."""

from mapdiff.analysis.sweep import Sweep
from mapdiff.metrics.catalogue import headline_of
from mapdiff.render.document import Cell, Document, Findings, Table, Text


def sweep_table(sweep: Sweep) -> Table:
    rows: list[list[Cell]] = []
    for named, grid in zip(sweep.protocols, sweep.values, strict=True):
        name = f"{named.name} {headline_of(named.protocol).name}"
        for iou, values in zip(sweep.nms, grid, strict=True):
            rows.append([name if iou is None else f"{name}, NMS {iou}", *values])
    return Table(["", *(f"{confidence:g}" for confidence in sweep.confidences)], rows)


def sweep_document(sweep: Sweep) -> Document:
    return [
        sweep.table(),
        Text("Each column keeps the scores from its confidence up."),
        Findings(sweep.findings),
    ]
