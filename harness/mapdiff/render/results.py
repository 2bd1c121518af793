"""Results side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mapdiff.data.messages import Finding
from mapdiff.render.document import Cell, Document, Findings, Items, Points, Table, Text
from mapdiff.transitional import threshold_of

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison
    from mapdiff.analysis.evaluate import Result


def metric_names(results: Sequence["Result"]) -> list[str]:
    names = dict.fromkeys(name for result in results for name in result.metrics)
    return sorted(names, key=lambda name: (name != "AP", not name.startswith("AP")))


def is_main(metric: str) -> bool:
    return metric in ("AP", "P", "R") or threshold_of(metric) is not None


def results_document(
    results: Sequence["Result"], findings: Sequence[Finding], per_class: bool = False
) -> Document:
    names = metric_names(results)
    document = main_table(results, [name for name in names if is_main(name)])
    others = [name for name in names if not is_main(name)]
    if rows := [r for r in results if any(name in r.metrics for name in others)]:
        cells = [[r.protocol, *(r.metrics.get(name, "") for name in others)] for r in rows]
        document.append(Table(["protocol", *others], cells))
    if spans := [
        [r.protocol, r.headline, r.metrics[r.headline], *r.interval] for r in results if r.interval
    ]:
        document.append(Table(["protocol", "metric", "value", "95% from", "to"], spans))
    if per_class:
        document += class_tables(results)
    signatures = [(result.protocol, result.signature) for result in results]
    return [*document, Items("Signatures", signatures, literal=True), Findings(findings)]


def main_table(results: Sequence["Result"], names: list[str]) -> Document:
    base = next((result for result in results if result.protocol == "coco"), results[0])
    others = [result for result in results if result is not base]
    compared = [
        name
        for name in dict.fromkeys([base.headline, "AP50"])
        if name in base.metrics and any(name in result.metrics for result in others)
    ]

    def distance(result: "Result", name: str) -> Cell:
        value, origin = result.metrics.get(name), base.metrics[name]
        return "" if result is base or value is None or origin is None else Points(value - origin)

    rows = [
        [
            r.protocol,
            *(r.metrics.get(name, "") for name in names),
            *(distance(r, n) for n in compared),
        ]
        for r in results
    ]
    table = Table(["protocol", *names, *(f"Δ{name}" for name in compared)], rows)
    key = f"Δ is the distance from {base.protocol}, in points (0.01)."
    return [table, Text(key)] if compared else [table]


def class_tables(results: Sequence["Result"]) -> Document:
    """Classes down and protocols across, a table for each headline metric."""
    tables: Document = []
    for metric in dict.fromkeys(result.headline for result in results):
        having = [result for result in results if metric in result.metrics]
        rows = [[name, *(r.per_class[name][metric] for r in having)] for name in results[0].classes]
        rows = [row for row in rows if any(cell is not None for cell in row[1:])]
        tables.append(Table(["class", *(r.protocol for r in having)], rows, f"{metric} by class"))
    return tables


def flat_table(results: Sequence["Result"], per_class: bool) -> Table:
    """Every number in one table, for a spreadsheet. The mean's row has no class."""
    names = metric_names(results)
    ends = ["low", "high"] * any(result.interval for result in results)
    rows: list[list[Cell]] = []
    for result in results:
        mean = result.metrics | dict(zip(ends, result.interval or (), strict=False))
        for label, values in [("", mean), *(result.per_class.items() if per_class else ())]:
            numbers = map(values.get, names + ends)
            rows.append([result.protocol, *[label] * per_class, *numbers, result.signature])
    return Table(["protocol", *["class"] * per_class, *names, *ends, "signature"], rows)


def comparison_document(comparison: "Comparison", per_class: bool = False) -> Document:
    checks = comparison.verification.document() if comparison.verification else []
    return [
        Text(comparison.about),
        *results_document(comparison.results, comparison.findings, per_class),
        *checks,
    ]


def result_document(result: "Result") -> Document:
    return results_document([result], result.findings)
