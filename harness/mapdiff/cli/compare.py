"""`mapdiff compare` and `mapdiff demo`."""

import shlex
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    all_of,
    emit,
    format_options,
    load_for,
    plot_option,
    protocol_options,
    resample_options,
    resolved,
)
from mapdiff.render.document import Findings, Items

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison

SETTINGS = ("backends", "verify", "interval", "resamples", "seed")

comparison_options = all_of(
    protocol_options,
    click.option("--per-class", is_flag=True, help="Add a row for each class."),
    click.option("--backends", is_flag=True, help="Score the same points with every AP backend."),
    click.option("--verify", is_flag=True, help="Run the real tools too; exit 1 if one differs."),
    click.option("--interval", is_flag=True, help="Add a 95% interval, by resampling the images."),
    resample_options,
    plot_option,
    format_options(csv="CSV"),
)


@click.command(short_help="Score detections under several protocols.")
@click.argument("gt")
@click.argument("dt")
@comparison_options
@click.option(
    "--scheduler", metavar="ADDRESS|local", help="Match a folder of shards on a Dask cluster."
)
@input_options
def compare(gt: str, dt: str, **options: Any) -> None:
    """Score the detections DT against the ground truth GT under several protocols.

    GT and DT are files or folders, in formats that are recognised from their content. Without -p,
    the protocols are coco, ultralytics, ultralytics@8.3.0, voc07 and voc12.
    """
    run(gt, dt, "", **options)


@click.command()
@comparison_options
def demo(**options: Any) -> None:
    """Run compare on a simulated data set that ships with mapdiff."""
    gt, dt = map(str, mapdiff.demo_files())
    run(gt, dt, "Simulated data: ", **options)


def run(
    gt: str,
    dt: str,
    preface: str,
    protocols: tuple[str, ...],
    class_iou: tuple[str, ...],
    per_class: bool,
    plot: str | None,
    form: str | None,
    scheduler: str | None = None,
    **reading: Any,
) -> None:
    named, settings = resolved(protocols, class_iou), {name: reading.pop(name) for name in SETTINGS}
    data = None
    if not scheduler:
        data = load_for(named, gt, dt, reading)
        comparison = mapdiff.compare(data, named, **settings)
    elif any(settings[name] for name in SETTINGS[:3]):
        raise click.UsageError("--scheduler goes without --backends, --verify and --interval.")
    else:
        comparison = mapdiff.compare_shards(gt, dt, named, scheduler=scheduler, **reading)
    comparison = replace(comparison, about=preface + comparison.about)
    if plot:
        comparison.plot().save(plot)
    if form == "csv":
        print_csv(comparison, per_class)
    else:
        pointer = [] if form else explain_command(comparison, gt, dt, reading)
        emit(
            form,
            lambda: [*comparison.document(per_class=per_class), *pointer],
            comparison.to_dict,
            data.reading if data else None,
        )
    if comparison.verification and not comparison.verification.passed:
        sys.exit(1)


def print_csv(comparison: "Comparison", per_class: bool) -> None:
    from mapdiff.render.markup import csv_text
    from mapdiff.render.results import flat_table
    from mapdiff.render.terminal import plain_text

    click.echo(csv_text(flat_table(comparison.results, per_class)), nl=False)
    checks = comparison.verification.document() if comparison.verification else []
    if remarks := plain_text([Findings(comparison.findings), *checks]):
        click.echo(remarks, err=True)


def explain_command(
    comparison: "Comparison", gt: str, dt: str, reading: dict[str, Any]
) -> list[Items]:
    if not (gap := comparison.widest_gap()):
        return []
    high, low, metric = gap
    words = ["mapdiff", "explain", gt, dt, "--from", high.protocol, "--to", low.protocol]
    words += ["--metric", metric] * (not high.headline == low.headline == metric)
    for name, value in reading.items():
        words += [f"--{name.replace('_', '-')}", *[value] * (value is not True)] * bool(value)
    return [Items("To see what makes the widest gap", [("", shlex.join(words))], literal=True)]
