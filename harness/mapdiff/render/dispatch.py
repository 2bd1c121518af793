"""Finds the function that makes a view of a result, and imports nothing else."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mapdiff.analysis.shown import Shown

# These are made from a result's document, and so every result has them.
_FORMATS = {"text": "terminal.console_text", "markdown": "markup.markdown", "html": "markup.html"}


def view(result: "Shown", name: str, **options: object) -> object:
    """Make the view `name`: a format of the result's document, or one in `result.views`."""
    if name in _FORMATS:
        return _function(_FORMATS[name])(result.document(**options))
    if name not in result.views:
        raise NotImplementedError(f"A {type(result).__name__} has no {name}.")
    return _function(result.views[name])(result, **options)


def _function(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"mapdiff.render.{module}"), name)
