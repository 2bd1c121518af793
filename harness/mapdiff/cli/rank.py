"""`mapdiff rank`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    emit,
    emit_file,
    format_options,
    is_typed,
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
from mapdiff.data.messages import InputError, examples
from mapdiff.progress import track
from mapdiff.render.document import Document, Findings, Text

if TYPE_CHECKING:
    from mapdiff.data.dataset import Dataset
    from mapdiff.data.reading import Reading
    from mapdiff.protocols import Named


@click.command(short_help="Rank models, with intervals, or write a paper's table.")
@click.argument("gt")
@click.argument("dt", nargs=-1)
@protocol_options
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="M",
    help="What to rank by, such as AP50, APs or MR/night. Repeat it for more columns."
    " By default, each protocol's headline.",
)
@threshold_option
@slice_options
@click.option("--per-class", is_flag=True, help="For two models, list the lead in every class.")
@resample_options
@plot_option
@percent_option
@signatures_option
@format_options(latex="the paper's table in LaTeX", csv="the paper's table as CSV")
@click.option(
    "--decimals", type=click.IntRange(0, 6), help="Of the percentages in LaTeX.  [default: 1]"
)
@input_options
def rank(
    gt: str,
    dt: tuple[str, ...],
    protocols: tuple[str, ...],
    class_iou: tuple[str, ...],
    by: str | None,
    image_attributes: str | None,
    per_class: bool,
    plot: str | None,
    percent: bool,
    signatures: bool,
    form: str | None,
    decimals: int | None,
    **inputs: Any,
) -> None:
    """Rank the models whose detections are DT..., and say which places are firm.

    A model is a file or folder, or NAME=a.json,b.json for several runs of one model. In place of
    GT and DT, a TOML file can list several data sets and each model's runs on them.

    Without -p, the protocols are those of compare. A paper's table takes only the first of them.
    """
    named = resolved(protocols, class_iou)
    keywords = {name: inputs.pop(name) for name in ("metrics", "threshold", "resamples", "seed")}
    if decimals is not None and form != "latex" and is_typed("decimals"):
        raise click.UsageError("--decimals goes with --latex.")
    is_table = form in ("latex", "csv")
    if is_table and per_class and is_typed("per_class"):
        raise click.UsageError(
            "The paper's table has no columns for classes. --only-classes gives one class's table,"
            " and compare --per-class --csv gives every class of one model."
        )
    if is_table and not plot:
        keywords["resamples"] = 0  # the table shows no intervals

    readings: dict[str, Reading] = {}
    if not dt:
        _require_run_file(gt, by or image_attributes)
        board = mapdiff.rank_datasets(
            gt, named if protocols else named[:1], **keywords, options=inputs
        )
    else:
        from mapdiff.protocols import resolve_all

        models, readings = _load_models(gt, dt, named, inputs)
        if is_table and not protocols:
            named = resolve_all(named, next(iter(models.values()))[0])[:1]
        board = mapdiff.rank(models, named, by=by, image_attributes=image_attributes, **keywords)

    if plot:
        board.plot().save(plot)
    if form == "latex":
        emit_file(board.to_latex(1 if decimals is None else decimals), [Findings(board.findings)])
    elif form == "csv":
        emit_file(board.to_csv(percent), [Findings(board.findings)])
    else:

        def document() -> Document:
            blocks = board.document(per_class=per_class, signatures=signatures)
            return [*_reading_lines(readings), *blocks]

        emit(form, document, lambda: board.to_dict() | _shared_words(readings), percent=percent)


def _require_run_file(path: str, slicing: str | None) -> None:
    if not path.lower().endswith(".toml"):
        raise click.UsageError("Give the models' detections after GT, or one TOML file of runs.")
    if slicing:
        raise click.UsageError("--by goes with one ground truth, not with a file of data sets.")


def _load_models(
    gt: str, words: Sequence[str], protocols: "Sequence[Named]", inputs: Mapping[str, Any]
) -> "tuple[dict[str, list[Dataset]], dict[str, Reading]]":
    """Each model's runs, and how each file was read."""
    from mapdiff.analysis.rank.runs import named_runs

    files = named_runs(words)
    loaded = {}
    for file in track(list(dict.fromkeys(f for own in files.values() for f in own)), "Reading"):
        try:
            loaded[file] = load_for(protocols, gt, file, inputs)
        except InputError as error:
            if file in error.message or error.message.startswith(gt):
                raise
            message = f"With {file}: {error.message}"
            raise InputError(error.code, message, error.repair, error.choices) from None
    models = {name: [loaded[file] for file in own] for name, own in files.items()}
    return models, {file: data.reading for file, data in loaded.items()}


def _reading_lines(readings: "Mapping[str, Reading]") -> Document:
    """One line if all the files were read alike, and otherwise one for each way."""
    files: dict[str, list[str]] = {}
    for file, reading in readings.items():
        files.setdefault(str(reading), []).append(file)
    if len(files) == 1:
        return [Text(f"Read as: {way}") for way in files]
    return [Text(f"Read {examples(own)} as: {way}") for way, own in files.items()]


def _shared_words(readings: "Mapping[str, Reading]") -> dict[str, Any]:
    """For JSON: the options that pin every file's Reading, and each file's own if they differ."""
    if not readings:
        return {}
    words = {file: reading.words for file, reading in readings.items()}
    first, *others = (list(zip(own[::2], own[1::2], strict=True)) for own in words.values())
    shared = [word for pair in first if all(pair in own for own in others) for word in pair]
    if len(set(words.values())) == 1:
        return {"reading": shared}
    return {"reading": shared, "readings": words}
