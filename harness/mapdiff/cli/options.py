"""Options that several commands share."""

import json
from collections.abc import Callable
from typing import Any

import click

from mapdiff.render.document import Document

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

# These become the keywords of `mapdiff.load`.
input_options = all_of(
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


def format_options(*extra: str) -> Callable[[Command], Command]:
    names = {"json": "JSON", "markdown": "Markdown"} | {name.lower(): name for name in extra}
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
