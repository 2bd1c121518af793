"""`mapdiff identify`."""

import sys
from functools import partial
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    emit,
    format_options,
    percent_option,
    plot_option,
    slice_options,
    threshold_option,
)


@click.command(short_help="Find the protocols that give a published figure.")
@click.argument("gt")
@click.argument("dt")
@click.option(
    "--claim",
    "claims",
    required=True,
    multiple=True,
    metavar="M=VALUE",
    help="A figure as printed: AP50=0.946, AP=64.4%, MR=7.58, or mAP=0.54 if it does not say which.",
)
@click.option(
    "--margin", type=click.FloatRange(0, 1), help="How far saving may have moved a YOLO figure."
)
@threshold_option
@slice_options
@percent_option
@plot_option
@format_options()
@input_options
def identify(
    gt: str,
    dt: str,
    claims: tuple[str, ...],
    margin: float | None,
    threshold: float | None,
    by: str | None,
    image_attributes: str | None,
    percent: bool,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Find the protocols under which GT and DT give the claimed figures.

    The verdict is match, inconclusive (a candidate fits, but may do so by luck) or none. Only none
    exits 1.
    """
    from mapdiff.analysis.identify.claims import read_claims

    read_claims(claims, threshold)  # so that a typo shows before a long read
    data = mapdiff.load(gt, dt, **reading)
    found = mapdiff.identify(
        data, claims, margin, threshold=threshold, by=by, image_attributes=image_attributes
    )
    if plot:
        found.plot().save(plot)
    emit(form, partial(found.document, percent=percent), found.to_dict, data.reading)
    sys.exit(1 if found.verdict == "none" else 0)
