"""`mapdiff doctor` and `mapdiff convert`."""

from dataclasses import replace
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import emit, format_options, present
from mapdiff.render.document import Findings, Text


@click.command(short_help="Check input for mistakes, and size up what bends the number.")
@click.argument("gt")
@click.argument("dt", required=False)
@click.option(
    "-p", "--protocol", default="coco", metavar="P", help="The protocol to size findings under."
)
@format_options()
@input_options
def doctor(gt: str, dt: str | None, protocol: str, form: str | None, **reading: Any) -> None:
    """Check GT, and DT if given. A mistake exits 2; each finding comes with its size in points."""
    data = mapdiff.load(gt, dt or (), **reading)
    examination = mapdiff.examine(data, protocol)
    findings = [
        finding for finding in examination.findings if dt or finding.code != "no-detections"
    ]
    present(replace(examination, findings=findings), form, reading=data.reading)


@click.command(short_help="Write any input as clean COCO files.")
@click.argument("gt")
@click.argument("dt", required=False)
@click.option("--out", required=True, metavar="DIR", help="Where gt.json and dt.json go.")
@format_options()
@input_options
def convert(gt: str, dt: str | None, out: str, form: str | None, **reading: Any) -> None:
    """Write GT, and DT if given, as COCO files that pycocotools reads right."""
    import msgspec

    from mapdiff.io.writing import write_files

    data = mapdiff.load(gt, dt or (), **reading)
    parts = dict(zip(["gt.json", "dt.json"][: 1 + bool(dt)], mapdiff.to_coco(data), strict=False))
    contents = {name: msgspec.json.encode(part) for name, part in parts.items()}
    files = write_files(out, contents, by="convert", inputs=[gt, dt, *reading.values()])
    emit(
        form,
        lambda: [Text(f"Wrote {' and '.join(map(str, files))}: {data}."), Findings(data.findings)],
        lambda: {"files": list(map(str, files)), "findings": [f.to_dict() for f in data.findings]},
        data.reading,
    )
