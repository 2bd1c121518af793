"""`mapdiff rank`."""

from pathlib import Path
from typing import Any

import click

import mapdiff
from mapdiff.cli.input_options import input_options
from mapdiff.cli.options import (
    format_options,
    plot_option,
    present,
    protocol_option,
    resample_options,
    resolved,
)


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
    board = mapdiff.rank(models, named, resamples=resamples, seed=seed)
    present(board, form, plot, next(iter(models.values())).reading)


def model_names(paths: tuple[str, ...]) -> list[str]:
    """Stems, with as many folders before them as it takes to tell the files apart."""
    parts = [(*Path(path).absolute().parent.parts, Path(path).absolute().stem) for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := ["/".join(part[-depth:]) for part in parts])) == len(paths):
            return names
    return [f"{part[-1]} ({place})" for place, part in enumerate(parts, 1)]
