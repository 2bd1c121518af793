"""Options that stand under `[tool.mapdiff]` in pyproject.toml. They become Click's defaults."""

import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click

from mapdiff.data.messages import InputError

_META_KEY = "mapdiff.settings"
_MAY_HAVE_TABLE = re.compile(rb"(?s)tool\W+mapdiff|tool[\"'\s]*[\]=].*mapdiff")


@dataclass
class Settings:
    """What one run took from pyproject.toml, so that its output can say so."""

    file: str = ""
    words: list[str] = field(default_factory=list)  # as they would be typed
    for_other_commands: list[str] = field(default_factory=list)
    noted: bool = False

    def take_note(self) -> str:
        """A sentence on the settings for the first caller, and "" for any later one."""
        if self.noted or not (self.words or self.for_other_commands):
            return ""
        self.noted = True
        note = f"From {self.file}: {shlex.join(self.words) or 'nothing'}"
        if self.for_other_commands:
            note += f" (not for this command: {', '.join(self.for_other_commands)})"
        return note


def settings_of(ctx: click.Context) -> Settings:
    """The settings of the run that `ctx` belongs to."""
    settings: Settings = ctx.meta.setdefault(_META_KEY, Settings())
    return settings


def find_settings(ctx: click.Context, group: click.Group, command: str) -> None:
    """Make the nearest `[tool.mapdiff]` the defaults of the command that is about to run.

    Raises:
        InputError: A key is no option of any command, or its value is of the wrong kind.
    """
    file, table = _nearest_table()
    if not table:
        return
    settings = settings_of(ctx)
    settings.file = os.path.relpath(file)
    commands, load = group.list_commands(ctx), partial(group.get_command, ctx)
    sections = {k: v for k, v in table.items() if k in commands and isinstance(v, dict)}
    shared = {key: value for key, value in table.items() if key not in sections}
    options = _options_of([load(command)])

    if others := [key for key in shared if _dashed(key) not in options]:
        known = [*_options_of(map(load, commands)), *commands]
        _refuse_unknown(others, known, f"{settings.file}, [tool.mapdiff]")
        settings.for_other_commands = others
    for name, section in sections.items():
        place = f"{settings.file}, [tool.mapdiff.{name}]"
        _refuse_unknown(list(section), list(_options_of([load(name)])), place)

    defaults: dict[str | None, Any] = {}
    for section in (shared, sections.get(command, {})):
        set_by: dict[str | None, str] = {}
        for key, value in section.items():
            if not (option := options.get(_dashed(key))):
                continue
            if value is False and option.is_flag:
                if option.name not in set_by:
                    defaults.pop(option.name, None)
                continue
            if set_by.setdefault(option.name, key) != key:
                message = f"{settings.file} sets both {set_by[option.name]} and {key}. Keep one."
                raise InputError("settings", message)
            default, words = _default_of(option, key, value, file)
            defaults[option.name] = partial(_use, settings, default, words)
    ctx.default_map = {command: defaults}


def _use(settings: Settings, default: object, words: list[str]) -> object:
    """Click asks for a default only if the command line lacks the option."""
    if words[0] not in settings.words:
        settings.words += words
    return default


def _nearest_table() -> tuple[Path, dict[str, Any]]:
    """The first pyproject.toml with the table, from here up to the repository's root."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        file = folder / "pyproject.toml"
        # Most projects have no such table, and their runs should not wait for a TOML parser.
        if os.path.isfile(file) and _MAY_HAVE_TABLE.search(file.read_bytes()):
            from mapdiff.io.parsing.toml_files import read_toml

            tools = read_toml(file).get("tool")
            if isinstance(tools, dict) and "mapdiff" in tools:
                if not isinstance(tools["mapdiff"], dict):
                    raise InputError("settings", f"{file}: tool.mapdiff must be a table.")
                return file, tools["mapdiff"]
        if os.path.exists(folder / ".git"):
            break
    return here, {}


def _dashed(key: str) -> str:
    return key.replace("_", "-").removeprefix("--")


def _options_of(commands: Iterable[click.Command | None]) -> dict[str, click.Option]:
    """The commands' options, by their long names without the dashes."""
    return {
        flag.removeprefix("--"): option
        for command in filter(None, commands)
        for option in command.params
        if isinstance(option, click.Option)
        for flag in option.opts
        if flag.startswith("--")
    }


def _refuse_unknown(keys: list[str], known: list[str], place: str) -> None:
    if unknown := [key for key in keys if _dashed(key) not in known]:
        from mapdiff.data.nearest import nearest_names

        message = f"{place}: {unknown[0]!r} is not an option. {nearest_names(unknown[0], known)}"
        raise InputError("settings", message)


def _default_of(
    option: click.Option, key: str, value: object, file: Path
) -> tuple[object, list[str]]:
    """The value as Click wants it, and as the words that would give it on the command line."""
    flag, place = f"--{_dashed(key)}", f"{os.path.relpath(file)}: {key}"
    if option.is_flag:
        if value is not True:
            raise InputError("settings", f"{place} must be true or false.")
        return (True if option.is_bool_flag else option.flag_value), [flag]

    if isinstance(value, dict):
        items: list[object] = [f"{name}={item}" for name, item in value.items()]
    else:
        items = value if isinstance(value, list) else [value]
    if not items or any(isinstance(item, bool | list | dict) for item in items):
        raise InputError("settings", f"{place} must be text, a number, or a list of these.")
    texts = [_located(option, str(item), file.parent) for item in items]
    if option.multiple:
        return texts, [word for text in texts for word in (flag, text)]
    if option.nargs > 1:
        return texts, [flag, *texts]
    return ",".join(texts), [flag, ",".join(texts)]


def _located(option: click.Option, text: str, folder: Path) -> str:
    """A path in the file is relative to the file's folder, wherever the command runs."""
    kinds = set((option.metavar or "").split("|"))
    is_path = kinds <= {"FILE", "DIR"} or ("FILE" in kinds and os.path.isfile(folder / text))
    if not is_path or os.path.isabs(text) or not text:
        return text
    return os.path.relpath(folder / text)
