"""The Jinja templates of this package, which escape whatever they are given."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mapdiff.render.colours import colour_of
from mapdiff.render.document import cell_text, printable

# The folders of an absolute path in a sentence. A folder's name may hold spaces.
_FOLDERS = re.compile(r"""(?<![^\s(\["'=])(?:[A-Za-z]:)?[/\\](?:[^\s/\\][^/\\,;:]{0,80}[/\\])+""")


def shareable(text: str) -> str:
    """A sentence as printable text, with any absolute path in it cut down to its last part."""
    return printable(_FOLDERS.sub("", text))


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("mapdiff.render.page", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters.update(text=printable, shareable=shareable, cell=cell_text)
    templates.globals.update(zip=zip, colour_of=colour_of)
    return templates


def figures() -> Any:
    """The macros of `figures.svg`, each of which returns SVG as text."""
    return environment().get_template("figures.svg").module
