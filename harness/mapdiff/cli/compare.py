"""`mapdiff compare` and `mapdiff demo`."""

import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.options import all_of, emit, format_options, input_options, protocol_option

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison

comparison_options = all_of(
    protocol_option,
    click.option("--per-class", is_flag=True, help="Add a row for each class."),
    click.option("--backends", is_flag=True, help="Score the same points with every AP backend."),
    click.option("--verify", is_flag=True, help="Run the real tools too; exit 1 if one differs."),
    format_options("CSV"),
)


@click.command(short_help="Score detections under several protocols.")
@click.argument("gt")
@click.argument("dt")
@comparison_options
@input_options
def compare(
    gt: str,
    dt: str,
    protocols: tuple[str, ...],
    per_class: bool,
    backends: bool,
    verify: bool,
    form: str | None,
    **reading: Any,
) -> None:
    """Score the detections DT against the ground truth GT under several protocols.

    GT and DT are files or folders, in formats that are recognised from their content. Without -p,
    the protocols are coco, ultralytics, ultralytics@8.3.0, voc07 and voc12.
    """
    from mapdiff.protocols import resolve

    named = [resolve(protocol) for protocol in protocols]  # a typo shows before a long read
    data = mapdiff.load(gt, dt, **reading)
    finish(mapdiff.compare(data, named, backends=backends, verify=verify), form, per_class)


@click.command()
@comparison_options
def demo(protocols: tuple[str, ...], per_class: bool, form: str | None, **settings: bool) -> None:
    """Run compare on a simulated data set that ships with mapdiff."""
    comparison = mapdiff.compare(mapdiff.load(*mapdiff.demo_files()), protocols, **settings)
    finish(replace(comparison, about=f"Simulated data: {comparison.about}"), form, per_class)


def finish(comparison: "Comparison", form: str | None, per_class: bool) -> None:
    if form == "csv":
        from mapdiff.render.document import Findings
        from mapdiff.render.markup import csv_text
        from mapdiff.render.results import flat_table
        from mapdiff.render.terminal import plain_text

        click.echo(csv_text(flat_table(comparison.results, per_class)), nl=False)
        checks = comparison.verification.document() if comparison.verification else []
        if remarks := plain_text([Findings(comparison.findings), *checks]):
            click.echo(remarks, err=True)
    else:
        emit(form, partial(comparison.document, per_class), comparison.to_dict)
    if comparison.verification and not comparison.verification.passed:
        sys.exit(1)
