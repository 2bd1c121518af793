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
    emit_file,
    format_options,
    load_for,
    percent_option,
    plot_option,
    protocol_options,
    resample_options,
    resolved,
    signatures_option,
    slice_options,
    threshold_option,
)
from mapdiff.render.document import Document, Findings, Items, percent_table

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison

# The options that are keywords of `mapdiff.compare`. A cluster takes none of the first few.
_NOT_ON_A_CLUSTER = ("backends", "verify", "interval", "threshold", "by", "image_attributes")
_KEYWORDS = (*_NOT_ON_A_CLUSTER, "resamples", "seed")

_comparison_options = all_of(
    protocol_options,
    click.option("--per-class", is_flag=True, help="Add a row for each class."),
    threshold_option,
    slice_options,
    click.option("--backends", is_flag=True, help="Score the same matches with every AP backend."),
    click.option("--verify", is_flag=True, help="Run the real tools too; exit 1 if one differs."),
    click.option("--interval", is_flag=True, help="Add a 95% interval, by resampling the images."),
    resample_options,
    plot_option,
    percent_option,
    signatures_option,
    format_options(csv="CSV"),
)


@click.command(short_help="Score detections under several protocols.")
@click.argument("gt")
@click.argument("dt")
@_comparison_options
@click.option(
    "--scheduler", metavar="ADDRESS|local", help="Match a folder of shards on a Dask cluster."
)
@input_options
def compare(gt: str, dt: str, **options: Any) -> None:
    """Score the detections DT against the ground truth GT under several protocols.

    GT and DT are files or folders, in formats that are recognised from their content. Without -p,
    the protocols are coco, ultralytics, ultralytics@8.3.0, voc07 and voc12; or for a benchmark's
    files, such as KITTI's, its own and coco.
    """
    _run(gt, dt, "", **options)


@click.command()
@_comparison_options
def demo(**options: Any) -> None:
    """Run compare on a simulated data set that ships with mapdiff."""
    gt, dt = map(str, mapdiff.demo_files())
    _run(gt, dt, "Simulated data: ", **options)


def _run(
    gt: str,
    dt: str,
    preface: str,
    protocols: tuple[str, ...],
    class_iou: tuple[str, ...],
    per_class: bool,
    plot: str | None,
    percent: bool,
    signatures: bool,
    form: str | None,
    scheduler: str | None = None,
    **inputs: Any,
) -> None:
    named = resolved(protocols, class_iou)
    keywords = {name: inputs.pop(name) for name in _KEYWORDS}
    if scheduler:
        _refuse_on_a_cluster(keywords)
        comparison = mapdiff.compare_shards(gt, dt, named, scheduler=scheduler, **inputs)
        reading = comparison.reading
    else:
        data = load_for(named, gt, dt, inputs)
        comparison, reading = mapdiff.compare(data, named, **keywords), data.reading
    comparison = replace(comparison, about=preface + comparison.about)

    def document() -> Document:
        blocks = comparison.document(per_class=per_class, signatures=signatures)
        return blocks if form else [*blocks, *_explain_command(comparison, gt, dt, inputs)]

    if plot:
        comparison.plot().save(plot)
    if form == "csv":
        _print_csv(comparison, per_class, percent)
    else:
        emit(form, document, comparison.to_dict, reading, percent)
    if comparison.verification and not comparison.verification.passed:
        sys.exit(1)


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _is_given(value: object) -> bool:
    return value is not None and value is not False


def _refuse_on_a_cluster(keywords: dict[str, Any]) -> None:
    if given := [_flag(name) for name in _NOT_ON_A_CLUSTER if _is_given(keywords[name])]:
        raise click.UsageError(f"--scheduler goes without {' and '.join(given)}.")


def _print_csv(comparison: "Comparison", per_class: bool, percent: bool) -> None:
    from mapdiff.render.markup import csv_text
    from mapdiff.render.results import flat_table

    table = flat_table(comparison.results, per_class, comparison.slices)
    remarks: Document = [Findings(comparison.findings)]
    if comparison.verification:
        remarks += comparison.verification.document()
    emit_file(csv_text(percent_table(table) if percent else table), remarks)


def _explain_command(
    comparison: "Comparison", gt: str, dt: str, inputs: dict[str, Any]
) -> Document:
    """The command that explains the widest gap, if there is one."""
    gap = comparison.widest_gap()
    if gap is None:
        return []
    words = [
        "mapdiff",
        "explain",
        gt,
        dt,
        "--from",
        gap.higher.protocol,
        "--to",
        gap.lower.protocol,
    ]
    if not gap.higher.headline == gap.lower.headline == gap.metric:
        words += ["--metric", gap.metric]
    for name, value in inputs.items():
        if value is True:
            words.append(_flag(name))
        elif _is_given(value):
            words += [_flag(name), value]
    return [Items("To see what makes the widest gap", [("", shlex.join(words))], literal=True)]
