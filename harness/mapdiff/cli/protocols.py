"""`mapdiff protocols`."""

from typing import Any

import click

from mapdiff.cli.options import emit, format_options


@click.command(short_help="List the presets, or show the conventions of some.")
@click.argument("names", nargs=-1, metavar="[P]...")
@click.option("--conventions", is_flag=True, help="Say what each convention means.")
@format_options()
def protocols(names: tuple[str, ...], conventions: bool, form: str | None) -> None:
    """List the presets, or set the conventions of the protocols P side by side."""
    from mapdiff.protocols import Named, resolve
    from mapdiff.protocols.catalogue import TOOLS, preset_names
    from mapdiff.protocols.protocol import CONVENTIONS
    from mapdiff.protocols.signature import signature, spell
    from mapdiff.render import catalogue

    def entry(named: Named) -> dict[str, Any]:
        tool = None if named.overridden else named.tool
        return {
            "name": named.name,
            "signature": signature(named.protocol),
            "about": tool and tool.about,
            "checked": tool and tool.checked,
            "conventions": {name: spell(named.protocol, name) for name in CONVENTIONS},
        }

    if conventions:
        meanings = [
            {
                "name": name,
                "values": convention.kind.accepted,
                "about": convention.about,
                "cause": convention.cause,
            }
            for name, convention in CONVENTIONS.items()
        ]
        emit(form, catalogue.conventions_document, lambda: {"conventions": meanings})
        return
    listed = [resolve(name) for name in names or (n for t in TOOLS for n in preset_names(t))]
    document = catalogue.side_by_side(listed) if names else catalogue.catalogue_document()
    emit(form, lambda: document, lambda: {"protocols": [entry(named) for named in listed]})
