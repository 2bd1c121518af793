"""A sweep of thresholds as a table."""

from mapdiff.analysis.sweep import Sweep
from mapdiff.render.document import Cell, Document, Findings, Table, Text
from mapdiff.transitional import headline


def sweep_table(sweep: Sweep) -> Table:
    has_nms = sweep.nms != [None]
    rows: list[list[Cell]] = [
        [f"{named.name} {headline(named.protocol)}" + f", NMS {iou}" * has_nms, *row]
        for named, grid in zip(sweep.protocols, sweep.values, strict=True)
        for iou, row in zip(sweep.nms, grid, strict=True)
    ]
    return Table(["", *(f"{floor:g}" for floor in sweep.confidences)], rows)


def sweep_document(sweep: Sweep) -> Document:
    return [
        sweep.table(),
        Text("Each column keeps the scores from its confidence up."),
        Findings(sweep.findings),
    ]
