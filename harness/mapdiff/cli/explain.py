"""`mapdiff explain`."""

from functools import partial
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    emit,
    format_options,
    load_for,
    percent_option,
    plot_option,
    resolved,
    slice_options,
    threshold_option,
)


@click.command(short_help="Split the gap between two protocols into causes.")
@click.argument("gt")
@click.argument("dt")
@click.option("--from", "start", required=True, metavar="P", help="One protocol.")
@click.option("--to", "end", required=True, metavar="P", help="The other.")
@click.option(
    "--metric", help="Such as AP50, APs, MR or R@0.25. By default each protocol's headline."
)
@threshold_option
@slice_options
@percent_option
@plot_option
@format_options()
@input_options
def explain(
    gt: str,
    dt: str,
    start: str,
    end: str,
    metric: str | None,
    threshold: float | None,
    by: str | None,
    image_attributes: str | None,
    percent: bool,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Split the gap between two protocols' values on GT and DT into causes that add up to it."""
    first, second = resolved([start, end])
    data = load_for([first, second], gt, dt, reading)
    explanation = mapdiff.explain(
        data, first, second, metric, threshold=threshold, by=by, image_attributes=image_attributes
    )
    if plot:
        explanation.plot().save(plot)
    document = partial(explanation.document, percent=percent)
    emit(form, document, explanation.to_dict, data.reading, percent)
