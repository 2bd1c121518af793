"""`mapdiff matches`."""

from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    emit,
    format_options,
    load_for,
    resolved,
    score_option,
    slice_options,
)
from mapdiff.render.document import Document, Text


@click.command(short_help="List every true positive, false positive and miss.")
@click.argument("gt")
@click.argument("dt")
@click.option(
    "-p",
    "--protocol",
    metavar="P",
    help="The rules to match by.  [default: coco, or a benchmark's own]",
)
@click.option("--out", metavar="FILE", help="Write the rows to a .csv or .parquet file.")
@score_option(help="Drop the detections under this score. The objects that they found are missed.")
@slice_options
@format_options()
@input_options
def matches(
    gt: str,
    dt: str,
    protocol: str | None,
    out: str | None,
    threshold: float | None,
    by: str | None,
    image_attributes: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Say what became of each detection in DT, and which objects in GT were missed.

    Matching is at the protocol's lowest IoU threshold. Beside --out FILE goes a summary by image.
    """
    from mapdiff.analysis.matches import check_files_for

    inputs = [gt, dt, image_attributes, *reading.values()]
    if out:
        check_files_for(out, inputs)
    data = load_for(resolved([protocol] if protocol else []), gt, dt, reading)
    result = mapdiff.matches(
        data, protocol, threshold=threshold, by=by, image_attributes=image_attributes
    )
    files = [str(path) for path in result.save(out, inputs=inputs)] if out else []

    def document() -> Document:
        if not files:
            return [*result.document(), Text("--out matches.csv writes a row for each of them.")]
        return [*result.document(), Text(f"Wrote {' and '.join(files)}.")]

    emit(form, document, lambda: result.to_dict() | {"files": files}, data.reading)
