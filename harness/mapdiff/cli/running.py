"""What happens around every command: progress, and errors without tracebacks."""

import json
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

import click

from mapdiff import progress
from mapdiff.data.messages import InputError
from mapdiff.render.document import printable

INTERRUPTED = 130


# The module of this package that defines each command, as a function of the command's name.
COMMANDS = {
    "check": "check",
    "compare": "compare",
    "convert": "doctor",
    "demo": "compare",
    "diverge": "diverge",
    "doctor": "doctor",
    "explain": "explain",
    "fingerprint": "diverge",
    "identify": "explain",
    "install": "install",
    "matches": "matches",
    "predict": "predict",
    "protocols": "protocols",
    "rank": "rank",
    "report": "report",
    "sweep": "predict",
}


class Program(click.Group):
    """Imports only the command that runs, and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS or not find_spec(f"mapdiff.cli.{COMMANDS[name]}"):
            return None
        command: click.Command = getattr(import_module(f"mapdiff.cli.{COMMANDS[name]}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        token = progress.shown.set(sys.stderr.isatty())
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            refuse(error, as_json)
        except click.UsageError as error:
            if not as_json:
                raise
            refuse(InputError("usage", error.format_message()), as_json)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            refuse(InputError("system", f"{error}."), as_json=False)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        finally:
            progress.shown.reset(token)


def refuse(error: InputError, as_json: bool) -> NoReturn:
    if as_json:
        fields = {"code": error.code, "message": error.message, "repair": error.repair}
        click.echo(json.dumps({"error": fields | {"choices": error.choices}}))
    click.echo(f"Error: {printable(error.message)}", err=True)
    if error.repair:
        click.echo(f"To repair it, add: {printable(shlex.join(error.repair))}", err=True)
    if error.choices:
        click.echo("Add one of:", err=True)
        for words in error.choices:
            click.echo(f"  {printable(shlex.join(words))}", err=True)
    sys.exit(2)
