"""Options that several commands share."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from mapdiff.render.document import Document

if TYPE_CHECKING:
    from mapdiff.analysis.shown import Shown
    from mapdiff.protocols import Named

Command = Callable[..., Any]


def all_of(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


protocol_option = click.option(
    "-p",
    "--protocol",
    "protocols",
    multiple=True,
    metavar="P",
    help="A preset (coco, ultralytics@8.3.0), one with overrides (voc12,iou=0.3) or a signature."
    " Repeat it for more rows.",
)

protocol_options = all_of(
    protocol_option,
    click.option(
        "--class-iou",
        multiple=True,
        metavar="CLASS=IOU",
        help="A class's own threshold, under every protocol.",
    ),
)

# These become the keywords of `mapdiff.load`.
input_options = all_of(
    click.option(
        "--geometry",
        metavar="KIND",
        help="What to score: box, mask, keypoints or rotated. By default, what the detections hold.",
    ),
    click.option(
        "--sigmas",
        metavar="LIST|FILE",
        help="Each keypoint's tolerance, as in 0.026,0.025,... By default COCO's.",
    ),
    click.option(
        "--image-sizes",
        metavar="FILE|WxH",
        help="Sizes of the original images (not the network's imgsz), for labels in fractions:"
        " a CSV file of image, width and height, or one size for all.",
    ),
    click.option(
        "--class-names",
        metavar="FILE",
        help="The model's classes in order: a data.yaml, or one name a line.",
    ),
    click.option("--split", metavar="NAME", help="The split to score, such as val or test."),
    click.option(
        "--boxes",
        metavar="SPELLING",
        help="How the detections (and labels in plain text) spell a box: xyxy, xywh, cxcywh, or"
        " with y first yxyx, yxhw.",
    ),
    click.option("--gt-boxes", metavar="SPELLING", help="The same for the ground truth."),
    click.option(
        "--units",
        metavar="UNITS",
        help="What the detections are measured in: pixels, fractions, or a network's input, as in"
        " letterbox:640 or stretch:416x416.",
    ),
    click.option("--gt-units", metavar="UNITS", help="The same for the ground truth."),
    click.option(
        "--classes",
        metavar="NUMBERING",
        help="What the detections' class numbers mean: ids, from0, from1, or pairs such as 0=3,1=cat.",
    ),
    click.option(
        "--image-labels", metavar="FILE", help="Open Images' verified image-level labels."
    ),
    click.option(
        "--hierarchy", metavar="FILE", help="Open Images' class hierarchy, to expand labels."
    ),
    click.option(
        "--skip-unknown-images",
        is_flag=True,
        help="Drop detections on images that the ground truth lacks.",
    ),
    click.option("--as-is", is_flag=True, help="Score input that looks like a mistake anyway."),
)


def format_options(**extra: str) -> Callable[[Command], Command]:
    names = {"json": "JSON", "markdown": "Markdown"} | extra
    return all_of(
        *(
            click.option(f"--{flag}", "form", flag_value=flag, help=f"Print {name}.")
            for flag, name in names.items()
        )
    )


def emit(form: str | None, document: Callable[[], Document], values: Callable[[], Any]) -> None:
    if form == "json":
        click.echo(json.dumps(values(), allow_nan=False))
    elif form == "markdown":
        from mapdiff.render.markup import markdown

        click.echo(markdown(document()), nl=False)
    else:
        from mapdiff.render.terminal import show

        show(document())


plot_option = click.option("--plot", metavar="FILE", help="Draw it to a PNG, SVG or PDF file.")
resample_options = all_of(
    click.option(
        "--resamples",
        type=click.IntRange(1),
        default=1000,
        show_default=True,
        help="Of the images.",
    ),
    click.option(
        "--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the resamples."
    ),
)


def resolved(protocols: Sequence[str], class_iou: Sequence[str] = ()) -> "list[Named]":
    """Commands call this first, so that a typo shows before a long read."""
    from mapdiff.protocols import defaults, resolve
    from mapdiff.protocols.protocol import class_key

    pairs = [item.rpartition("=") for item in class_iou]
    override = ",class_iou=" + "+".join(
        f"{class_key(name)}:{iou.replace(',', '.')}" for name, _, iou in pairs
    )
    if pairs and not protocols:
        return defaults(override)
    return [resolve(name + override * bool(pairs)) for name in protocols]


def present(result: "Shown", form: str | None, plot: str | None = None) -> None:
    if plot:
        result.plot().save(plot)
    emit(form, result.document, result.to_dict)
