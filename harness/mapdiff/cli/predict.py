"""`mapdiff predict` and `mapdiff sweep`."""

from pathlib import Path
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
    present,
    protocol_option,
    resolved,
)
from mapdiff.render.document import Items, Text

if TYPE_CHECKING:
    from mapdiff.analysis.shown import Shown
    from mapdiff.integrations.models.predict import Prediction
    from mapdiff.protocols import Named

_FRACTION = click.FloatRange(0, 1)
_MODEL_SUFFIXES = (".keras", ".h5", ".hdf5", ".onnx", ".pt", ".npz")
_MODEL_OPTIONS = (
    "images",
    "anchors",
    "input_size",
    "stretch",
    "softmax",
    "single_label",
    "across_classes",
)

_model_options = all_of(
    click.option("--images", metavar="DIR", help="The images, if the labels do not lead to them."),
    click.option(
        "--anchors", metavar="FILE", help="For raw YOLOv3 heads: w,h, w,h, ... smallest first."
    ),
    click.option(
        "--input-size", metavar="SIDE|WxH", help="Of the network. By default, the model's own."
    ),
    click.option(
        "--stretch", is_flag=True, help="Images are stretched to the input, not letterboxed."
    ),
    click.option("--softmax", is_flag=True, help="Class scores are a softmax, not sigmoids."),
    click.option("--single-label", is_flag=True, help="Keep only the best class of each box."),
    click.option(
        "--across-classes", is_flag=True, help="NMS suppresses boxes of other classes too."
    ),
)


@click.command(short_help="Run a model, save its detections and compare.")
@click.argument("model")
@click.argument("gt")
@click.option("--out", metavar="FILE", help="Where the COCO results go.")
@click.option(
    "--report", metavar="DIR", help="Go on to the full report, with the time of each stage."
)
@_model_options
@click.option(
    "--min-score", type=_FRACTION, default=0.001, show_default=True, help="Drop lower scores."
)
@click.option(
    "--nms",
    type=_FRACTION,
    help="The IoU above which NMS suppresses. By default 0.7 for Ultralytics' models, no NMS for"
    " final boxes, and otherwise 0.45.",
)
@protocol_option
@format_options()
@input_options
def predict(
    model: str,
    gt: str,
    out: str | None,
    report: str | None,
    protocols: tuple[str, ...],
    form: str | None,
    **keywords: Any,
) -> None:
    """Run MODEL over the images of GT, and score it under several protocols.

    MODEL is a Keras .keras or .h5 file, an .onnx file, an Ultralytics .pt file, or an .npz of saved heads.
    """
    from mapdiff.io.writing import check_writable

    named = resolved(protocols)
    if out:
        check_writable(out, by="predict", inputs=[model, gt, *keywords.values()])
    run = mapdiff.predict(model, gt, **keywords)
    if out:
        run.save(out)
    with run.seconds.timing("evaluate"):
        comparison = mapdiff.compare(run.data, named)
    result: Shown = comparison
    if report:
        result = _save_report(run, named, report, keywords["images"])
    page = {"page": str(Path(report, "index.html"))} if report else {}
    links = Items("Open", [("", path) for path in page.values()], literal=True)
    emit(
        form,
        lambda: [Text(f"Run as: {run.settings}"), *result.document(), links],
        lambda: result.to_dict() | {"settings": run.settings.to_dict()} | page,
        run.data.reading,
    )


def _save_report(
    run: "Prediction", protocols: "list[Named]", folder: str, images: str | None
) -> "Shown":
    from mapdiff.render.terminal import plain_text
    from mapdiff.render.timing import speed_table

    report = mapdiff.report(run.data, protocols)
    report.save(folder, images, more={"speed_benchmark.txt": plain_text([speed_table(run)]) + "\n"})
    return report


def _fractions(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> list[float]:
    """Read a repeatable option whose values are lists of numbers from 0 to 1."""
    words: list[Any] = [word for text in texts for word in text.replace(",", " ").split()]
    if len(words) > 1 and "0" in words and not any("." in word for word in words):
        raise click.BadParameter("commas separate values, so write decimals with a point")
    return sorted({_FRACTION.convert(word, option, context) for word in words})


@click.command(short_help="mAP over confidence and NMS thresholds.")
@click.argument("first", metavar="MODEL|GT")
@click.argument("second", metavar="GT|DT")
@click.option(
    "--confidence",
    multiple=True,
    callback=_fractions,
    metavar="LIST",
    help="Such as 0.001,0.1,0.25.",
)
@click.option(
    "--nms",
    multiple=True,
    callback=_fractions,
    metavar="LIST",
    help="Such as 0.45,0.7. For a model.",
)
@_model_options
@protocol_option
@plot_option
@format_options()
@input_options
def sweep(
    first: str,
    second: str,
    confidence: list[float],
    nms: list[float],
    protocols: tuple[str, ...],
    plot: str | None,
    form: str | None,
    **keywords: Any,
) -> None:
    """Score a grid of thresholds: from one pass of MODEL over GT, or for confidence alone from GT and DT."""
    named = resolved(protocols)
    grid: dict[str, Any] = {
        name: values for name, values in (("confidences", confidence), ("nms", nms)) if values
    }
    if Path(first).suffix.lower() in _MODEL_SUFFIXES:
        result = mapdiff.sweep(first, second, named, **grid, **keywords)
    else:
        for_a_model = {name: keywords.pop(name) for name in _MODEL_OPTIONS}
        data = load_for(named, first, second, keywords)
        result = mapdiff.sweep(data, None, named, **grid, **for_a_model)
    present(result, form, plot, result.reading)
