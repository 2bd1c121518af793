"""The files of a report's folder."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from mapdiff.io.writing import write_files
from mapdiff.render import charts, report_tables
from mapdiff.render.document import Findings
from mapdiff.render.markup import csv_text
from mapdiff.render.page.class_curves import ClassCurves
from mapdiff.render.page.index import index_html
from mapdiff.render.page.photos import Photos
from mapdiff.render.page.pictures import picture_of
from mapdiff.render.page.templates import figures
from mapdiff.render.results import flat_table
from mapdiff.render.terminal import plain_text

if TYPE_CHECKING:
    from mapdiff.analysis.report import Report


def write_report(
    report: "Report", folder: Path, images: Path | None, title: str, more: Mapping[str, str]
) -> list[Path]:
    """Write all the files or none. The arguments are those of `Report.save`."""
    photos = Photos(report.data.images, images, folder)
    curves = [ClassCurves(model) for model in report.models]
    files: dict[str, str | bytes] = {
        "index.html": index_html(report, photos, curves, title),
        "mAP_summary.txt": _summary(report),
        **dict(_tables(report)),
        **dict(_figures(report)),
        **dict(_pictures(report, photos)),
        **more,
    }
    for label in curves[-1].by_label:
        name = report.models[-1].classes[label]
        files[f"pr_curves/{label:04}_{_slug(name)}.svg"] = curves[-1].file(label, name)
    inputs = [source for model in report.models for source in model.data.reading.sources]
    paths = write_files(folder, files, by="report", inputs=inputs)
    photos.make_shortcut()
    return paths


def _slug(name: str) -> str:
    """The name in a form that is safe in any file system."""
    return re.sub(r"\W+", "_", name).strip("_").encode(errors="ignore")[:80].decode(errors="ignore")


def _summary(report: "Report") -> str:
    blocks = [
        block.items() if isinstance(block, Findings) else block for block in report.document()
    ]
    return plain_text([*blocks, *report.errors.document(), report.table()]) + "\n"


def _tables(report: "Report") -> Iterator[tuple[str, str]]:
    results = report.comparison.results
    tables = {
        "summary.csv": flat_table(results, per_class=False),
        "per_class.csv": flat_table(results, per_class=True),
        "classes.csv": report.table(),
        "ap_by_iou.csv": report_tables.by_iou_table(report),
        "operating_points.csv": report.operating.table(),
        "error_analysis/errors.csv": report.errors.table(),
        "error_analysis/confusion.csv": report.confusion.table(),
        "error_analysis/calibration.csv": report.calibration.table(),
        "error_analysis/suspect_labels.csv": report.suspects.table(),
    }
    for kind, examples in report.examples.items():
        tables[f"error_analysis/{kind}.csv"] = report_tables.examples_table(report, examples)
    if report.slices:
        tables["slices.csv"] = report_tables.slices_table(report)
    if report.change:
        tables["changes.csv"] = report_tables.changes_table(report, report.change)
        tables["changed_objects.csv"] = report_tables.changed_objects_table(report, report.change)
    for name, table in tables.items():
        yield name, csv_text(table)


def _figures(report: "Report") -> Iterator[tuple[str, str]]:
    draw = figures()
    if report.explanation:
        yield "waterfall.svg", draw.bars(charts.waterfall_chart(report.explanation))
    yield "ap_by_iou.svg", draw.lines(charts.by_iou_chart(report))
    yield "operating_points.svg", draw.lines(charts.operating_chart(report.operating))
    yield "error_analysis/errors.svg", draw.bars(charts.errors_chart(report.errors))
    yield "error_analysis/confusion.svg", draw.grid(charts.confusion_chart(report.confusion))
    yield "error_analysis/calibration.svg", draw.lines(charts.calibration_chart(report.calibration))


def _pictures(report: "Report", photos: Photos) -> Iterator[tuple[str, bytes]]:
    scored = report.models[-1].scored
    for kind, examples in report.examples.items():
        for place, example in enumerate(examples, 1):
            picture = picture_of(scored, example, photos, report.threshold)
            yield f"error_analysis/{kind}_{place:02}.jpg", picture
