"""A report as files: one page that needs nothing else, and its parts beside it."""

import re
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from mapdiff import __version__
from mapdiff.io.parsing.image_files import image_files
from mapdiff.progress import track
from mapdiff.protocols.presets import TEN
from mapdiff.render import class_curves
from mapdiff.render.document import Findings, Table, printable
from mapdiff.render.figures import COLOURS, SKY, YELLOW, Plot
from mapdiff.render.markup import csv_text, html, html_table
from mapdiff.render.pictures import picture_of
from mapdiff.render.results import flat_table
from mapdiff.render.terminal import plain_text

if TYPE_CHECKING:
    from mapdiff.analysis.report import Report

Files = dict[str, str | bytes]


def slug(name: str) -> str:
    """Safe in any file system's names."""
    return re.sub(r"\W+", "_", name).strip("_").encode(errors="ignore")[:80].decode(errors="ignore")


def data_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def figures_of(report: "Report") -> Iterator[tuple[str, Plot]]:
    if report.explanation:
        yield "waterfall.svg", report.explanation.plot()
    yield "ap_by_iou.svg", report.plot()
    yield "operating_points.svg", report.operating.plot()
    for name in ("errors", "confusion", "calibration"):
        yield f"error_analysis/{name}.svg", getattr(report, name).plot()


def tables_of(report: "Report") -> dict[str, Table]:
    data, results = report.data, report.comparison.results
    by_iou: Any = [
        [iou, *(v[i] if v[i] >= 0 else None for v in report.by_iou.values())]
        for i, iou in enumerate(TEN)
    ]
    tables = {
        "summary.csv": flat_table(results, per_class=False),
        "per_class.csv": flat_table(results, per_class=True),
        "classes.csv": report.classes,
        "ap_by_iou.csv": Table(["iou", *report.by_iou], by_iou),
        "operating_points.csv": report.operating.table(),
        **{
            f"error_analysis/{n}.csv": getattr(report, n).table()
            for n in ("errors", "confusion", "calibration")
        },
    }
    for kind, shown in report.examples.items():
        rows: Any = [
            [data.images.names[e.image], data.classes[e.label], e.score, *e.box, e.remark]
            for e in shown
        ]
        tables[f"error_analysis/{kind}.csv"] = Table(
            ["image", "class", "score", "x1", "y1", "x2", "y2", "remark"], rows
        )
    return tables


def files_of(report: "Report", images: Path | None) -> Files:
    data, out = report.data, Files()
    paths = image_files(data.images.names, images) if images else [None] * len(data.images)
    figures = {}
    for name, plot in track(figures_of(report), "Drawing figures", 6):
        out[name] = content = plot.encoded("svg")
        figures[Path(name).stem] = data_address("svg+xml", content)

    pictures: dict[str, list[dict[str, Any]]] = {kind: [] for kind in report.examples}
    for kind, shown in report.examples.items():
        for place, example in enumerate(shown, 1):
            out[f"error_analysis/{kind}_{place:02}.jpg"] = content = picture_of(
                data, example, paths[example.image]
            )
            names = {
                "image": data.images.names[example.image],
                "label": data.classes[example.label],
            }
            pictures[kind].append(
                example._asdict() | names | {"address": data_address("jpeg", content)}
            )

    drawer, label_of = (
        class_curves.ClassCurves(report.curves),
        {name: i for i, name in enumerate(data.classes)},
    )
    curves = []
    for name in track([str(row[0]) for row in report.classes.rows], "Drawing curves"):
        curves.append(drawer.shapes(label_of[name]))
        out[f"pr_curves/{label_of[name]:04}_{slug(name)}.svg"] = drawer.file(name, curves[-1])

    out |= {name: csv_text(table) for name, table in tables_of(report).items()}
    parts = [
        *report.document()[:-1],
        Findings(report.findings).items(),
        *report.errors.document(),
        report.classes,
    ]
    out["mAP_summary.txt"] = plain_text(parts) + "\n"
    comparison = report.comparison.document()
    template = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True
    ).from_string(files("mapdiff.render").joinpath("page.html").read_text(encoding="utf-8"))
    out["index.html"] = template.render(
        report=report,
        version=__version__,
        html=lambda blocks: Markup(html(blocks)),
        table=lambda table: Markup(html_table(table)),
        printable=printable,
        tables=comparison[1:-2],
        signatures=comparison[-2],
        findings=Findings(report.findings),
        figures=figures,
        pictures=pictures,
        curves=curves,
        # The weakest class that has enough objects for a curve to look at.
        first=next(
            (place for place, (points, *_) in enumerate(curves) if points.count("M") > 12), 0
        ),
        panels=[Markup(panel) for panel in drawer.panels(*curves[0])] if curves else [],
        panel_box=f"0 0 {class_curves.WIDTH} {class_curves.HEIGHT}",
        colours=COLOURS | {"object": SKY, "detection": YELLOW},
        on_images=bool(images),
    )
    return out
