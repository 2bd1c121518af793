"""`mapdiff check`."""

import sys
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    format_options,
    present,
    protocol_option,
    resample_options,
    resolved,
)

SETTINGS = ("update", "verify", "tolerance", "class_tolerance", "interval", "resamples", "seed")
FRACTION = click.FloatRange(0, 1)


@click.command(short_help="Fail if a metric regressed, and say what moved it.")
@click.argument("gt")
@click.argument("dt")
@click.option("--baseline", required=True, metavar="FILE", help="The values to hold today's to.")
@click.option("--update", is_flag=True, help="Write the baseline instead.")
@protocol_option
@click.option("--verify", is_flag=True, help="Pin and check the installed real tools too.")
@click.option(
    "--tolerance", type=FRACTION, default=0.001, show_default=True, help="How far a mean may fall."
)
@click.option(
    "--class-tolerance", type=FRACTION, default=0.01, show_default=True, help="And a class."
)
@click.option("--interval", is_flag=True, help="Allow any fall within the 95% bootstrap interval.")
@resample_options
@format_options(junit="JUnit XML")
@input_options
def check(
    gt: str, dt: str, baseline: str, protocols: tuple[str, ...], form: str | None, **reading: Any
) -> None:
    """Hold the values of GT and DT to a baseline. Exit 1 if one fell, or if the ruler changed."""
    named, settings = resolved(protocols), {name: reading.pop(name) for name in SETTINGS}
    data = mapdiff.load(gt, dt, **reading)
    outcome = mapdiff.check(data, baseline, named, **settings)
    if form == "junit":
        click.echo(outcome.to_junit(), nl=False)
    else:
        present(outcome, form, reading=data.reading)
    sys.exit(not outcome.passed)
