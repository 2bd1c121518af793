"""What happens around every command: settings, progress, and errors without tracebacks."""

import json
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

import click

from mapdiff import __version__, progress
from mapdiff.cli import INTERRUPTED
from mapdiff.cli.settings import Settings, find_settings, settings_of
from mapdiff.data.messages import InputError
from mapdiff.render.document import printable

# The module of this package that defines each command, as a function of the command's name.
_COMMANDS = {
    "check": "check",
    "compare": "compare",
    "convert": "doctor",
    "demo": "compare",
    "diverge": "diverge",
    "doctor": "doctor",
    "explain": "explain",
    "fingerprint": "diverge",
    "identify": "identify",
    "install": "install",
    "matches": "matches",
    "predict": "predict",
    "protocols": "protocols",
    "rank": "rank",
    "report": "report",
    "sweep": "predict",
}


class _Program(click.Group):
    """Imports only the command that runs, and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS or not find_spec(f"mapdiff.cli.{_COMMANDS[cmd_name]}"):
            return None
        module = import_module(f"mapdiff.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from mapdiff.data.nearest import nearest_names

            ctx.fail(f"No such command {args[0]!r}. {nearest_names(args[0], _COMMANDS)}")
        wants_help = not set(ctx.help_option_names).isdisjoint(args)
        if not (ctx.resilient_parsing or wants_help or ctx.params["no_settings"]):
            find_settings(ctx, self, args[0])
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        words = list(ctx.args)
        token = progress.shown.set(sys.stderr.isatty())
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            _refuse(error, _wants_json(words, settings_of(ctx)))
        except click.UsageError as error:
            if not _wants_json(words, settings_of(ctx)):
                raise
            _refuse(InputError("usage", error.format_message()), as_json=True)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            _refuse(InputError("system", f"{error}."), as_json=False)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        finally:
            progress.shown.reset(token)
            if note := settings_of(ctx).take_note():
                click.echo(printable(note), err=True)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mapdiff")
@click.option("--no-settings", is_flag=True, help="Disregard [tool.mapdiff] in pyproject.toml.")
def main(no_settings: bool) -> None:
    """Score object detections under every evaluator's exact rules, side by side."""


def _wants_json(words: list[str], settings: Settings) -> bool:
    return "--json" in words or "--json" in settings.words


def _refuse(error: InputError, as_json: bool) -> NoReturn:
    if as_json:
        fields = {
            "code": error.code,
            "message": error.message,
            "repair": error.repair,
            "choices": error.choices,
        }
        click.echo(json.dumps({"error": fields}))
    click.echo(f"Error: {printable(error.message)}", err=True)
    if error.repair:
        click.echo(f"To repair it, add: {printable(shlex.join(error.repair))}", err=True)
    if error.choices:
        click.echo("Or add one of:" if error.repair else "Add one of:", err=True)
        for words in error.choices:
            click.echo(f"  {printable(shlex.join(words))}", err=True)
    sys.exit(2)
