"""`mapdiff install`."""

import click


@click.command(short_help="Fetch Ultralytics releases to verify against.")
@click.argument("releases", nargs=-1, required=True, metavar="ultralytics@X.Y.Z...")
def install(releases: tuple[str, ...]) -> None:
    """Fetch Ultralytics releases with pip, each into a cache folder of its own.

    Then `compare -p ultralytics@X.Y.Z --verify` runs that very release. This is the one command
    that uses the network. MAPDIFF_CACHE moves the cache.
    """
    from mapdiff.references.releases import install

    for release in releases:
        click.echo(f"{release} is in {install(release)}")
