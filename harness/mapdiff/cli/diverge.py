"""`mapdiff diverge` and `mapdiff fingerprint`."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

import mapdiff
from mapdiff.cli.options import Command, all_of, emit, format_options
from mapdiff.render.document import Items

if TYPE_CHECKING:
    from mapdiff.analysis.shown import Shown
    from mapdiff.divergence.divergence import Divergence


def _search_options(scenes: int, seconds: int) -> Command:
    positive = click.FloatRange(min=0, min_open=True)
    return all_of(
        click.option(
            "--out", metavar="DIR", help="Write the case: COCO files, a picture and a test."
        ),
        click.option(
            "--scenes",
            type=click.IntRange(1),
            default=scenes,
            show_default=True,
            help="Scenes to try.",
        ),
        click.option(
            "--seconds",
            type=positive,
            default=seconds,
            show_default=True,
            help="Time to search for.",
        ),
        click.option("--seed", default=0, show_default=True, help="Of the random scenes."),
        click.option("--tolerance", type=positive, help="For a function that rounds its result."),
        format_options(),
    )


@click.command(short_help="Find the smallest scene on which two evaluators differ.")
@click.argument("a")
@click.argument("b")
@click.option("--metric", help="Compare this metric, not AP50 and AP.")
@click.option("--maximise", "--maximize", is_flag=True, help="Look for the widest gap.")
@_search_options(scenes=2000, seconds=30)
def diverge(a: str, b: str, out: str | None, form: str | None, **settings: Any) -> None:
    """Find the smallest scene on which the evaluators A and B disagree. Exit 1 if there is one.

    Each is a protocol, a real tool (live:pycocotools, live:ultralytics@8.3.0), your own
    module:function, or a quoted command that takes two JSON paths.
    """
    _keep_hypothesis_files_away()
    divergence = mapdiff.diverge(a, b, **settings)
    _finish(divergence, divergence, out, form)
    sys.exit(divergence.scene is not None)


@click.command(short_help="Name the conventions of your own evaluator.")
@click.argument("evaluator", metavar="MODULE:FUNCTION")
@_search_options(scenes=300, seconds=60)
def fingerprint(evaluator: str, out: str | None, form: str | None, **settings: Any) -> None:
    """Probe an evaluator with tiny scenes, and give a signature that reproduces it.

    The function takes a COCO data set and a results list, and returns {"AP50": ...} and perhaps
    "AP". A quoted command that takes two JSON paths and prints such JSON serves too.
    """
    _keep_hypothesis_files_away()
    given = {name: value for name, value in settings.items() if value is not None}
    result = mapdiff.fingerprint(evaluator, **given)
    _finish(result, result.counterexample, out, form)


def _keep_hypothesis_files_away() -> None:
    """Stop Hypothesis from making a .hypothesis folder wherever the command is run."""
    from mapdiff.references.releases import cache_folder

    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(cache_folder() / "hypothesis"))


def _finish(result: "Shown", case: "Divergence | None", out: str | None, form: str | None) -> None:
    """Save the case if there is one and a folder for it, and print the result."""
    files = [str(path) for path in case.save(out)] if case and out else []
    written = Items("Written", [("", ", ".join(files))] if files else [])
    emit(form, lambda: [*result.document(), written], lambda: result.to_dict() | {"files": files})
