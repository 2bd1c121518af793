"""`mapdiff predict` and `mapdiff sweep`."""

from pathlib import Path
from typing import Any

import click

import mapdiff
from mapdiff.cli import report as report_command
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    all_of,
    format_options,
    plot_option,
    present,
    protocol_option,
    resolved,
)
from mapdiff.data.messages import InputError

SHARE = click.FloatRange(0, 1)
MODEL_SUFFIXES = (".keras", ".h5", ".hdf5", ".onnx", ".pt", ".npz")
MODEL_SETTINGS = (
    "images",
    "anchors",
    "input_size",
    "stretch",
    "softmax",
    "single_label",
    "across_classes",
)

model_options = all_of(
    click.option("--images", metavar="DIR", help="The images. Saved heads need none."),
    click.option(
        "--anchors", metavar="FILE", help="For raw YOLOv3 heads: w,h, w,h, ... smallest first."
    ),
    click.option(
        "--input-size", metavar="SIDE|WxH", help="Of the network, where the model does not fix it."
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
@model_options
@click.option(
    "--min-score", type=SHARE, default=0.001, show_default=True, help="Drop lower scores."
)
@click.option(
    "--nms", type=SHARE, default=0.45, show_default=True, help="The IoU above which NMS suppresses."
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
    named = resolved(protocols)
    if out and Path(out).resolve() in (Path(gt).resolve(), Path(model).resolve()):
        raise InputError("unwritable", f"{out} is an input. Choose another --out.")
    run = mapdiff.predict(model, gt, **keywords)
    if out:
        run.save(out)
    with run.seconds.timing("evaluate"):
        comparison = mapdiff.compare(run.data, named)
    if not report:
        present(comparison, form, reading=run.data.reading)
        return
    from mapdiff.render.terminal import plain_text
    from mapdiff.render.timing import speed_table

    speed = {"speed_benchmark.txt": plain_text([speed_table(run)]) + "\n"}
    report_command.finish(
        mapdiff.report(run.data, named), report, keywords["images"], form, run.data.reading, **speed
    )


def shares(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[float]:
    words: list[Any] = [word for text in texts for word in text.replace(",", " ").split()]
    if len(words) > 1 and "0" in words and not any("." in word for word in words):
        raise click.BadParameter("commas separate values, so write decimals with a point")
    return sorted({SHARE.convert(word, option, context) for word in words})


@click.command(short_help="mAP over confidence and NMS thresholds.")
@click.argument("first", metavar="MODEL|GT")
@click.argument("second", metavar="GT|DT")
@click.option(
    "--confidence", multiple=True, callback=shares, metavar="LIST", help="Such as 0.001,0.1,0.25."
)
@click.option(
    "--nms", multiple=True, callback=shares, metavar="LIST", help="Such as 0.45,0.7. For a model."
)
@model_options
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
    if Path(first).suffix.lower() in MODEL_SUFFIXES:
        present(mapdiff.sweep(first, second, named, **grid, **keywords), form, plot)
    elif any([nms, *(keywords.pop(name) for name in MODEL_SETTINGS)]):
        raise click.UsageError(
            "Saved detections are past NMS: that option needs a model as the first argument."
        )
    else:
        data = mapdiff.load(first, second, **keywords)
        present(mapdiff.sweep(data, None, named, **grid), form, plot, data.reading)
