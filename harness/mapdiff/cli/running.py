"""What happens around every command: progress, and errors without tracebacks."""

import json
import shlex
import sys
from typing import Any, NoReturn

import click

from mapdiff import progress
from mapdiff.data.messages import InputError
from mapdiff.render.document import printable

INTERRUPTED = 130


class Program(click.Group):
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
        click.echo(json.dumps({"error": fields}))
    click.echo(f"Error: {printable(error.message)}", err=True)
    if error.repair:
        click.echo(f"To repair it, add: {printable(shlex.join(error.repair))}", err=True)
    sys.exit(2)
