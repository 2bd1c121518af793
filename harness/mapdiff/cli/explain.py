"""`mapdiff explain` and `mapdiff identify`."""

import sys
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    format_options,
    plot_option,
    present,
    resolved,
)


@click.command(short_help="Split the gap between two protocols into causes.")
@click.argument("gt")
@click.argument("dt")
@click.option("--from", "start", required=True, metavar="P", help="One protocol.")
@click.option("--to", "end", required=True, metavar="P", help="The other.")
@click.option("--metric", help="Such as AP50 or APs. By default each protocol's headline.")
@plot_option
@format_options()
@input_options
def explain(
    gt: str,
    dt: str,
    start: str,
    end: str,
    metric: str | None,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Split the gap between two protocols' values on GT and DT into causes that add up to it."""
    sides = resolved([start, end])
    data = mapdiff.load(gt, dt, **reading)
    present(mapdiff.explain(data, sides[0], sides[1], metric), form, plot, data.reading)


@click.command(short_help="Find the protocols that give a published figure.")
@click.argument("gt")
@click.argument("dt")
@click.option(
    "--claim",
    "claims",
    required=True,
    multiple=True,
    metavar="M=VALUE",
    help="A figure as printed: AP50=0.946, AP=64.4%, or mAP=0.54 if it does not say which.",
)
@click.option(
    "--margin", type=click.FloatRange(0, 1), help="How far saving may have moved a YOLO figure."
)
@plot_option
@format_options()
@input_options
def identify(
    gt: str,
    dt: str,
    claims: tuple[str, ...],
    margin: float | None,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Find the protocols under which GT and DT give the claimed figures. Exit 1 if there is none."""
    data = mapdiff.load(gt, dt, **reading)
    found = mapdiff.identify(data, claims, margin)
    present(found, form, plot, data.reading)
    sys.exit(not found.matches)
