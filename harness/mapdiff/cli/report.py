"""`mapdiff report`."""

from pathlib import Path
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    emit,
    format_options,
    load_for,
    protocol_options,
    resolved,
    score_option,
    slice_options,
)
from mapdiff.render.document import Items

_SHARE = click.FloatRange(0, 1)
_REPORT_KEYWORDS = ("precision", "recall", "costs", "threshold", "by", "image_attributes")


@click.command(short_help="Write a page of curves, errors and pictures, for one model or two.")
@click.argument("gt")
@click.argument("dt")
@click.argument("later", metavar="[DT]", required=False)
@click.option("--out", required=True, metavar="DIR", help="Where index.html and its companions go.")
@protocol_options
@click.option(
    "--images",
    metavar="DIR",
    help="The images, to draw the mistakes on. By default, those that lie with the labels.",
)
@click.option("--title", default="", help="The page's title. By default, the files' names.")
@click.option(
    "--precision", type=_SHARE, help="Choose thresholds that give this precision, not the best F1."
)
@click.option("--recall", type=_SHARE, help="Or this recall.")
@click.option(
    "--costs",
    nargs=2,
    type=click.FloatRange(0),
    metavar="ALARM MISS",
    help="Or the least cost, given that of a false positive and of a false negative.",
)
@score_option(help="Open the page at this score, and add precision, recall and F1 at it.")
@slice_options
@format_options()
@input_options
def report(
    gt: str,
    dt: str,
    later: str | None,
    out: str,
    images: str | None,
    title: str,
    form: str | None,
    **options: Any,
) -> None:
    """Write a report on GT and DT that opens offline. Its details are under the first protocol.

    With a second DT, the page shows what that model fixed and broke. NAME=FILE names a model.
    """
    from mapdiff.io.writing import check_writable

    named = resolved(options.pop("protocols"), options.pop("class_iou"))
    keywords = {name: options.pop(name) for name in _REPORT_KEYWORDS}
    page = str(Path(out, "index.html"))
    check_writable(page, by="report", inputs=[gt, dt, later])
    files = _named_files([dt] if later is None else [dt, later])
    models = {name: load_for(named, gt, file, options) for name, file in files.items()}
    made = mapdiff.report(models, named, **keywords)
    made.save(out, images, title=title)
    emit(
        form,
        lambda: [*made.document(), Items("Open", [("", page)], literal=True)],
        lambda: made.to_dict() | {"page": page},
        made.data.reading,
    )


def _named_files(words: list[str]) -> dict[str, str]:
    from mapdiff.analysis.rank.runs import named_runs

    runs = named_runs(words)
    for name, files in runs.items():
        if len(files) > 1:
            message = f"A report takes one file for {name}. `mapdiff rank` takes several runs."
            raise mapdiff.InputError("usage", message)
    return {name: files[0] for name, files in runs.items()}
