"""`mapdiff check`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    emit,
    format_options,
    load_for,
    percent_option,
    protocol_option,
    resample_options,
    resolved,
    slice_options,
    threshold_option,
)

if TYPE_CHECKING:
    from mapdiff.protocols import Named

# The options that become keywords of `mapdiff.check`. The rest say how to read the input.
_KEYWORDS = (
    *("update", "minimum", "maximum", "threshold", "by", "image_attributes", "verify"),
    *("tolerance", "class_tolerance", "interval", "resamples", "seed"),
)
_FRACTION = click.FloatRange(0, 1)


@click.command(short_help="Fail if a metric regressed or is past a limit, and say why.")
@click.argument("gt")
@click.argument("dt")
@click.option("--baseline", metavar="FILE", help="The values to hold today's to.")
@click.option("--update", is_flag=True, help="Write the baseline instead.")
@click.option(
    "--min",
    "minimum",
    multiple=True,
    metavar="M=VALUE",
    help="The least that a metric may be: AP=0.5, R@0.25=90% or 'AP50 of car=0.8'.",
)
@click.option("--max", "maximum", multiple=True, metavar="M=VALUE", help="The most, as in MR=0.1.")
@protocol_option
@threshold_option
@slice_options
@click.option("--verify", is_flag=True, help="Pin and check the installed real tools too.")
@click.option(
    "--tolerance",
    type=_FRACTION,
    default=0.001,
    show_default=True,
    help="How far a mean may get worse.",
)
@click.option(
    "--class-tolerance",
    type=_FRACTION,
    help="How far a class or a slice may. By default, as far as its number of objects explains.",
)
@click.option("--interval", is_flag=True, help="Allow any fall within the 95% bootstrap interval.")
@resample_options
@percent_option
@format_options(junit="JUnit XML")
@input_options
def check(
    gt: str,
    dt: str,
    baseline: str | None,
    protocols: tuple[str, ...],
    percent: bool,
    form: str | None,
    **options: Any,
) -> None:
    """Hold the values of GT and DT to a baseline, to limits, or to both.

    Exit 1 if a value got worse or is past a limit, or if the labels, the evaluator or the reading of
    the files have changed.
    """
    named, keywords = resolved(protocols), {name: options.pop(name) for name in _KEYWORDS}
    data = load_for(named or _protocols_in(baseline), gt, dt, options)
    outcome = mapdiff.check(data, baseline, named, **keywords)
    if form == "junit":
        click.echo(outcome.to_junit(), nl=False)
    else:
        emit(
            form, partial(outcome.document, percent=percent), outcome.to_dict, data.reading, percent
        )
    sys.exit(0 if outcome.passed else 1)


def _protocols_in(baseline: str | None) -> "list[Named]":
    """Their signatures may say which geometry to read."""
    from mapdiff.analysis.check.baseline import read_baseline
    from mapdiff.analysis.check.records import pinned

    if baseline is None or not Path(baseline).exists():
        return []
    return [pinned(record) for record in read_baseline(Path(baseline)).results]
