"""`mapdiff report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import emit, format_options, protocol_options, resolved
from mapdiff.render.document import Items

if TYPE_CHECKING:
    from mapdiff.analysis.report import Report
    from mapdiff.data.reading import Reading

SHARE = click.FloatRange(0, 1)


@click.command(short_help="Write a page of curves, errors, thresholds and pictures.")
@click.argument("gt")
@click.argument("dt")
@click.option("--out", required=True, metavar="DIR", help="Where index.html and its companions go.")
@protocol_options
@click.option("--images", metavar="DIR", help="The images, to draw the worst mistakes on.")
@click.option(
    "--precision", type=SHARE, help="Choose thresholds that give this precision, not the best F1."
)
@click.option("--recall", type=SHARE, help="Or this recall.")
@click.option(
    "--costs", nargs=2, type=click.FloatRange(0), metavar="ALARM MISS", help="Or the least cost."
)
@format_options()
@input_options
def report(
    gt: str, dt: str, out: str, images: str | None, form: str | None, **reading: Any
) -> None:
    """Write a report on GT and DT that opens offline. Its details are under the first protocol."""
    named = resolved(reading.pop("protocols"), reading.pop("class_iou"))
    goal = {name: reading.pop(name) for name in ("precision", "recall", "costs")}
    data = mapdiff.load(gt, dt, **reading)
    finish(mapdiff.report(data, named, **goal), out, images, form, data.reading)


def finish(
    made: "Report", out: str, images: str | None, form: str | None, reading: "Reading", **more: str
) -> None:
    made.save(out, images, **more)
    page = str(Path(out, "index.html"))
    emit(
        form,
        lambda: [*made.document(), Items("Open", [("", page)], literal=True)],
        lambda: made.to_dict() | {"page": page},
        reading,
    )
