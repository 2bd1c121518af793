"""`mapdiff explain`, `mapdiff identify` and `mapdiff rank`."""

import sys
from pathlib import Path
from typing import Any

import click

import mapdiff
from mapdiff.cli.options import (
    format_options,
    input_options,
    plot_option,
    present,
    protocol_option,
    resample_options,
    resolved,
)


@click.command(short_help="Split the gap between two protocols into causes.")
@click.argument("gt")
@click.argument("dt")
@click.option("--from", "start", required=True, metavar="P", help="One protocol.")
@click.option("--to", "end", required=True, metavar="P", help="The other.")
@click.option("--metric", help="Such as AP50 or APs. By default each protocol's headline.")
@plot_option
@format_options()
@input_options
def explain(
    gt: str,
    dt: str,
    start: str,
    end: str,
    metric: str | None,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Split the gap between two protocols' values on GT and DT into causes that add up to it."""
    sides = resolved([start, end])
    present(
        mapdiff.explain(mapdiff.load(gt, dt, **reading), sides[0], sides[1], metric), form, plot
    )


@click.command(short_help="Find the protocols that give a published figure.")
@click.argument("gt")
@click.argument("dt")
@click.option(
    "--claim",
    "claims",
    required=True,
    multiple=True,
    metavar="M=VALUE",
    help="A figure as printed: AP50=0.946, AP=64.4%, or mAP=0.54 if it does not say which.",
)
@click.option(
    "--margin", type=click.FloatRange(0, 1), help="How far saving may have moved a YOLO figure."
)
@plot_option
@format_options()
@input_options
def identify(
    gt: str,
    dt: str,
    claims: tuple[str, ...],
    margin: float | None,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Find the protocols under which GT and DT give the claimed figures. Exit 1 if there is none."""
    found = mapdiff.identify(mapdiff.load(gt, dt, **reading), claims, margin)
    present(found, form, plot)
    sys.exit(not found.matches)


@click.command(short_help="Rank models under several protocols, with intervals.")
@click.argument("gt")
@click.argument("dt", nargs=-1, required=True)
@protocol_option
@resample_options
@plot_option
@format_options()
@input_options
def rank(
    gt: str,
    dt: tuple[str, ...],
    protocols: tuple[str, ...],
    resamples: int,
    seed: int,
    plot: str | None,
    form: str | None,
    **reading: Any,
) -> None:
    """Rank the models whose detections are DT..., and say which places are firm."""
    named = resolved(protocols)
    models = {
        name: mapdiff.load(gt, path, **reading)
        for name, path in zip(model_names(dt), dt, strict=True)
    }
    present(mapdiff.rank(models, named, resamples=resamples, seed=seed), form, plot)


def model_names(paths: tuple[str, ...]) -> list[str]:
    """Stems, with as many folders before them as it takes to tell the files apart."""
    parts = [(*Path(path).absolute().parent.parts, Path(path).absolute().stem) for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := ["/".join(part[-depth:]) for part in parts])) == len(paths):
            return names
    return [f"{part[-1]} ({place})" for place, part in enumerate(parts, 1)]
