"""Options that several commands share."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.settings import settings_of
from mapdiff.render.document import Document, Text, in_percent

if TYPE_CHECKING:
    from mapdiff.analysis.shown import Shown
    from mapdiff.data.dataset import Dataset
    from mapdiff.data.reading import Reading
    from mapdiff.protocols import Named

Command = Callable[..., Any]


def all_of(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator that adds these options, in this order in `--help`."""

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


def format_options(**extra: str) -> Callable[[Command], Command]:
    """`--json`, `--markdown` and a flag for each keyword. They set the parameter `form`."""
    names = {"json": "JSON", "markdown": "Markdown"} | extra
    return all_of(
        *(
            click.option(f"--{flag}", "form", flag_value=flag, help=f"Print {name}.")
            for flag, name in names.items()
        )
    )


def emit(
    form: str | None,
    document: Callable[[], Document],
    values: Callable[[], dict[str, Any]],
    reading: "Reading | None" = None,
    percent: bool = False,
) -> None:
    """Print `values` as JSON, or else `document`. Only the one that is needed is built.

    A command that reads GT and DT passes their `reading`, so that its output says how.
    """
    settings = settings_of(click.get_current_context())
    if form == "json":
        output = dict(values())
        if reading is not None:
            output["reading"] = list(reading.words)
        if settings.words:
            output["settings"] = settings.words
        click.echo(json.dumps(output, allow_nan=False))
        return
    blocks = in_percent(document()) if percent else document()
    if reading is not None and str(reading):
        blocks = [Text(f"Read as: {reading}"), *blocks]
    if note := settings.take_note():
        blocks = [Text(note), *blocks]
    if form == "markdown":
        from mapdiff.render.markup import markdown

        emit_file(markdown(blocks))
    else:
        from mapdiff.render.terminal import show

        show(blocks)


def emit_file(text: str, remarks: Document | None = None) -> None:
    """Print what is meant for a file, such as CSV, in UTF-8. The remarks go to standard error."""
    click.echo(text.encode(), nl=False)
    if remarks:
        from mapdiff.render.terminal import plain_text

        if remarks_text := plain_text(remarks):
            click.echo(remarks_text, err=True)


# These become the keywords `by`, `image_attributes` and `threshold` of the verbs.
slice_options = all_of(
    click.option(
        "--by",
        metavar="NAME",
        help="Score each group of images that share an attribute: a field of the labels' images, a"
        " column of --image-attributes, or folder. NAME:0.3+0.6 cuts a number at these borders.",
    ),
    click.option(
        "--image-attributes",
        metavar="FILE",
        help="A CSV file with a column `image`, and the column that --by names.",
    ),
)


def _score(text: str) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    with suppress(ValueError):
        if math.isfinite(score := float(text.replace(",", "."))):
            return score
    raise ValueError(f"{text} is not a number.")


score_option = partial(click.option, "--threshold", type=_score, metavar="SCORE")
threshold_option = score_option(
    help="Add precision, recall and F1 for the detections with this score or more."
)

percent_option = click.option(
    "--percent", is_flag=True, help="Print 52.8 for 0.5275, as papers do. JSON keeps fractions."
)
signatures_option = click.option(
    "--signatures", is_flag=True, help="Print each protocol's citable form and full signature."
)
plot_option = click.option("--plot", metavar="FILE", help="Draw it to a PNG, SVG or PDF file.")
resample_options = all_of(
    click.option(
        "--resamples",
        type=click.IntRange(1),
        default=1000,
        show_default=True,
        help="How often the images are drawn afresh, for intervals.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0),
        default=0,
        show_default=True,
        help="The seed of those draws.",
    ),
)


def is_typed(parameter: str) -> bool:
    """Whether an option stands on the command line, and is not a default or a setting."""
    source = click.get_current_context().get_parameter_source(parameter)
    return source is click.core.ParameterSource.COMMANDLINE


def resolved(protocols: Sequence[str], class_iou: Sequence[str] = ()) -> "list[Named]":
    """The protocols that -p and --class-iou give. Call it first: a typo shows before a long read."""
    from mapdiff.protocols import defaults, resolve
    from mapdiff.protocols.values import class_key

    if not class_iou:
        return [resolve(name) for name in protocols]
    pairs = [item.rpartition("=") for item in class_iou]
    override = ",class_iou=" + "+".join(
        f"{class_key(name)}:{iou.replace(',', '.')}" for name, _, iou in pairs
    )
    if not protocols:
        return defaults(override)
    return [resolve(name + override) for name in protocols]


def load_for(
    protocols: "Iterable[Named]", gt: str, dt: str, options: Mapping[str, Any]
) -> "Dataset":
    """Read GT and DT as the input options say, and as the geometry that a signature names."""
    from mapdiff.protocols import geometry_asked

    geometry = options.get("geometry") or geometry_asked(protocols)
    return mapdiff.load(gt, dt, **{**options, "geometry": geometry})


def present(
    result: "Shown",
    form: str | None,
    plot: str | None = None,
    reading: "Reading | None" = None,
    percent: bool = False,
) -> None:
    """Print a result in the form asked for, and save its plot if a file is named."""
    if plot:
        result.plot().save(plot)
    emit(form, result.document, result.to_dict, reading, percent)
