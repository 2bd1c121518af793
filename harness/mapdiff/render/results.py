"""Results side by side: overall, by class and by slice."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mapdiff.data.messages import Finding
from mapdiff.metrics.catalogue import headline_of, metrics_of
from mapdiff.render.document import Cell, Document, Findings, Items, Points, Table, Text

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison, ScoredSlice
    from mapdiff.analysis.evaluate import Result

_INTERVAL_COLUMNS = ("95% from", "to")


def comparison_document(
    comparison: "Comparison", per_class: bool = False, signatures: bool = False
) -> Document:
    """All that `mapdiff compare` prints."""
    results = comparison.results
    document: Document = [Text(comparison.about), *_overall_tables(results)]
    document += slice_tables(comparison.slices)
    document += _after_overall(results, comparison.findings, per_class, signatures)
    if comparison.verification:
        document += comparison.verification.document()
    return document


def result_document(
    result: "Result", per_class: bool = False, signatures: bool = False
) -> Document:
    """One protocol's metrics and findings."""
    return results_document([result], result.findings, per_class, signatures)


def results_document(
    results: Sequence["Result"],
    findings: Sequence[Finding],
    per_class: bool = False,
    signatures: bool = False,
) -> Document:
    """The tables of several protocols' metrics, and the findings."""
    return [*_overall_tables(results), *_after_overall(results, findings, per_class, signatures)]


def signature_items(rows: Sequence[tuple[str, str, str]]) -> Document:
    """Lists to copy from, given each protocol's name, citable form and signature."""
    return [
        Items("To cite", [(name, citation) for name, citation, _ in rows], literal=True),
        Items("Signatures", [(name, signature) for name, _, signature in rows], literal=True),
    ]


def _after_overall(
    results: Sequence["Result"], findings: Sequence[Finding], per_class: bool, signatures: bool
) -> Document:
    document = _class_tables(results) if per_class else []
    if signatures:
        document += signature_items([(r.protocol, r.citation, r.signature) for r in results])
    return [*document, Findings(findings)]


def _metric_names(results: Sequence["Result"]) -> list[str]:
    """Every metric that some result has, with AP and its kin first."""
    names = dict.fromkeys(name for result in results for name in result.metrics)
    return sorted(names, key=lambda name: (name != "AP", not name.startswith("AP")))


def _is_at_score(metric: str) -> bool:
    return "@" in metric


def _main_names(results: Sequence["Result"]) -> list[str]:
    """The metrics of the first table: all but those by size or frequency, recalls and parts."""
    headlines = {result.headline for result in results}
    return [
        name
        for name in _metric_names(results)
        if name in headlines or re.fullmatch(r"(AP[\d.]*|P|R|MR|JI|oLRP)(/.+)?", name)
    ]


def _at_score_names(results: Sequence["Result"]) -> list[str]:
    return [name for name in _metric_names(results) if _is_at_score(name)]


def _families(results: Sequence["Result"]) -> list[list[int]]:
    """The places of results that belong in one table.

    A benchmark's `AP/moderate` or `MR` has no counterpart under `coco`, so it gets its own.
    """
    families: dict[object, list[int]] = {}
    for place, result in enumerate(results):
        subset = headline_of(result.conventions).subset.name
        families.setdefault((result.conventions.headline, subset), []).append(place)
    return list(families.values())


def _overall_tables(results: Sequence["Result"]) -> Document:
    document: Document = []
    for places in _families(results):
        family = [results[place] for place in places]
        main = _main_names(family)
        others = [n for n in _metric_names(family) if n not in main and not _is_at_score(n)]
        document += [*_main_table(family, main), *_plain_table(family, others)]
    document += _plain_table(results, _at_score_names(results))
    rows = [
        [r.protocol, r.headline, r.metrics[r.headline], *r.interval] for r in results if r.interval
    ]
    if rows:
        document.append(Table(["protocol", "metric", "value", *_INTERVAL_COLUMNS], rows))
    return document


def _plain_table(results: Sequence["Result"], names: list[str]) -> Document:
    """A row for each result that has one of these metrics, or nothing if none has."""
    having = [result for result in results if any(name in result.metrics for name in names)]
    rows = [[r.protocol, *(r.metrics.get(name, "") for name in names)] for r in having]
    return [Table(["protocol", *names], rows)] if rows else []


def _main_table(results: Sequence["Result"], names: list[str]) -> Document:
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

    rows = []
    for result in results:
        values = [result.metrics.get(name, "") for name in names]
        rows.append([result.protocol, *values, *(distance(result, name) for name in compared)])
    key = []
    if compared:
        key.append(f"Δ is the distance from {base.protocol}, in points (hundredths).")
    errors = [m.name for r in results for m in metrics_of(r.conventions) if not m.higher_is_better]
    if kinds := dict.fromkeys(name.partition("/")[0] for name in errors if name in names):
        key.append(f"Lower is better for {' and '.join(kinds)}.")
    table = Table(["protocol", *names, *(f"Δ{name}" for name in compared)], rows)
    return [table, Text(" ".join(key))] if key else [table]


def _class_tables(results: Sequence["Result"]) -> Document:
    """Classes down. Across go one protocol's metrics, or several protocols' values of one metric."""

    def table(title: str, columns: list[tuple[str, "Result", str]]) -> Table:
        rows = [
            [name, *(result.per_class[name][metric] for _, result, metric in columns)]
            for name in results[0].classes
        ]
        scored = [row for row in rows if any(cell is not None for cell in row[1:])]
        return Table(["class", *(heading for heading, _, _ in columns)], scored, title)

    tables = []
    for places in _families(results):
        family = [results[place] for place in places]
        at_score = _at_score_names(family)
        if len(family) == 1:
            columns = [(name, family[0], name) for name in [*_main_names(family), *at_score]]
            tables.append(table(f"By class, under {family[0].protocol}", columns))
            continue
        for metric in dict.fromkeys([*(result.headline for result in family), *at_score]):
            columns = [(r.protocol, r, metric) for r in family if metric in r.metrics]
            tables.append(table(f"{metric} by class", columns))
    return [each for each in tables if each.rows] or [Text("No class has a value of its own.")]


def slice_tables(slices: Sequence["ScoredSlice"]) -> Document:
    """Slices down, with their sizes. Across go the protocols, or one protocol's metrics."""
    if not slices:
        return []
    results = slices[0].results
    has_intervals = any(result.interval for part in slices for result in part.results)
    tables: Document = []
    for places in _families(results):
        if len(places) == 1 or has_intervals or _at_score_names(results):
            tables += [_slices_under(slices, place, has_intervals) for place in places]
            continue
        for metric in dict.fromkeys(results[place].headline for place in places):
            having = [place for place in places if metric in results[place].metrics]
            values = [[part.results[place].metrics[metric] for place in having] for part in slices]
            names = [results[place].protocol for place in having]
            tables.append(_slice_table(f"{metric} by slice", slices, names, values))
    return tables


def _slices_under(slices: Sequence["ScoredSlice"], place: int, has_intervals: bool) -> Table:
    """One protocol's metrics for each slice. The interval follows the headline metric."""
    results = [part.results[place] for part in slices]
    names = [*_main_names(results), *_at_score_names(results)]
    values: list[list[Cell]] = [[result.metrics[name] for name in names] for result in results]
    if has_intervals:
        after = names.index(results[0].headline) + 1
        names[after:after] = _INTERVAL_COLUMNS
        for row, result in zip(values, results, strict=True):
            row[after:after] = result.interval or (None, None)
    return _slice_table(f"By slice, under {results[0].protocol}", slices, names, values)


def _slice_table(
    title: str,
    slices: Sequence["ScoredSlice"],
    columns: Sequence[str],
    values: Sequence[Sequence[Cell]],
) -> Table:
    """A row of values for each slice, after its name and its numbers of images and objects."""
    rows = [[s.name, s.images, s.objects, *row] for s, row in zip(slices, values, strict=True)]
    return Table(["slice", "images", "objects", *columns], rows, title)


def flat_table(
    results: Sequence["Result"], per_class: bool, slices: Sequence["ScoredSlice"] = ()
) -> Table:
    """Every number in one table, for a spreadsheet. A row over all classes or slices names none."""
    parts: list[tuple[dict[str, Cell], Sequence[Result]]] = [({}, results)]
    parts += [
        ({"slice": s.name, "images": s.images, "objects": s.objects}, s.results) for s in slices
    ]
    records: list[dict[str, Cell]] = []
    for about_slice, own in parts:
        for result in own:
            about = {"protocol": result.protocol, "signature": result.signature, **about_slice}
            ends = dict(zip(("low", "high"), result.interval or (), strict=False))
            records.append({**about, "class": "", **result.metrics, **ends})
            if per_class:
                records += [{**about, "class": c, **m} for c, m in result.per_class.items()]

    columns = ["protocol"]
    if slices:
        columns += ["slice", "images", "objects"]
    if per_class:
        columns.append("class")
    columns += _metric_names(results)
    if any(result.interval for result in results):
        columns += ["low", "high"]
    columns.append("signature")
    return Table(columns, [[record.get(column) for column in columns] for record in records])
