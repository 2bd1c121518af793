"""The report's `index.html`: the template, with its styles, script and data inside it."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from mapdiff.data.messages import counted
from mapdiff.render.charts import waterfall_chart
from mapdiff.render.document import Findings, Table, Text, printable
from mapdiff.render.page.class_curves import PANEL_SIZE, ClassCurves
from mapdiff.render.page.encoding import Json
from mapdiff.render.page.model_payload import MOST_SUSPECTS
from mapdiff.render.page.payload import cut_for, payload_of
from mapdiff.render.page.photos import Photos
from mapdiff.render.page.templates import environment
from mapdiff.render.results import results_document
from mapdiff.version import __version__

if TYPE_CHECKING:
    from mapdiff.analysis.report import Report

# Each script may use what those before it declare as it loads, and any function when it is called.
SCRIPTS = (
    *("data", "dom", "selection", "filters", "charts", "curves", "tables", "changes", "errors"),
    *("shapes", "scene", "examples", "gallery", "main"),
)


def index_html(report: "Report", photos: Photos, curves: Sequence[ClassCurves], title: str) -> str:
    """Without a title, the page is named after its files."""
    cut = cut_for(report)
    payload = payload_of(report, cut, photos, curves)
    script = '"use strict";\n' + "\n".join(_source(f"scripts/{name}.js") for name in SCRIPTS)
    blocks = results_document(report.comparison.results, [])
    values = [model.result.metrics[report.lead.headline] for model in report.models]
    return (
        environment()
        .get_template("template.html")
        .render(
            report=report,
            words=report.words,
            title=printable(title or _default_title(report)),
            about=map(printable, [*_file_names(report), str(report.data)]),
            date=date.today().isoformat(),
            version=__version__,
            headline=" → ".join(
                "undefined" if value is None else f"{value:.3f}" for value in values
            ),
            tables=[block for block in blocks if isinstance(block, Table)],
            table_notes=[block.text for block in blocks if isinstance(block, Text)],
            waterfall=report.explanation and waterfall_chart(report.explanation),
            findings=Findings(report.findings).items().entries,
            threshold_note=_threshold_note(report),
            floor=None if cut.floor is None else str(cut.floor),
            left_out=cut.left_out,
            miss_rate=report.has_miss_rate,
            panels=curves[-1].empty_panels() if curves[-1].by_label else [],
            panel_size=PANEL_SIZE,
            pictures_note=_pictures_note(report, payload),
            suspects_left_out=max(len(report.suspects) - MOST_SUSPECTS, 0),
            style=Markup(_source("style.css")),
            script=Markup(script),
            script_digest="sha256-" + b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            payload=htmlsafe_json_dumps(payload, separators=(",", ":"), allow_nan=False),
        )
    )


def _default_title(report: "Report") -> str:
    names = " → ".join(model.name for model in report.models if model.name)
    ground_truth, _ = report.data.reading.sources
    if ground_truth:
        return f"{names or 'Detections'} on {ground_truth.resolve().name}"
    return names or f"Detections on {counted(len(report.data.images), 'image')}"


def _file_names(report: "Report") -> list[str]:
    """The names of the files that were read, without their folders."""
    sources = [source for model in report.models for source in model.data.reading.sources]
    return list(dict.fromkeys(source.resolve().name for source in sources if source))


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _threshold_note(report: "Report") -> str:
    """Two models' scores can be on different scales, so each one's own threshold is given."""
    goal, thresholds = report.operating.goal, []
    for model in report.models:
        point = model.operating.overall
        if point is not None and point.threshold is not None:
            whose = f" for {printable(model.name)}" if report.change else ""
            thresholds.append(f"{point.threshold}{whose}")
    if not thresholds:
        return f"No threshold gives {goal}."
    return f"The threshold with {goal}, over all classes, is {' and '.join(thresholds)}."


def _pictures_note(report: "Report", payload: Json) -> str:
    images = payload["images"]
    note = "With --images, they are drawn on the images."
    if images["embedded"] or any(images["links"]):
        note = (
            f"This file holds the {counted(len(images['embedded']), 'image')} with the worst mistakes."
            " The others show while the page stays where it was made."
        )
    tables = [payload["annotations"], *(model["detections"] for model in payload["models"])]
    rows = sum(len(model.data.detections) for model in report.models) + len(report.data.objects)
    if report.data.geometry != "box" and sum(len(table["shapes"]) for table in tables) < rows:
        note += f" To keep the page small, {report.words.plural} far down the list show as boxes."
    return note
