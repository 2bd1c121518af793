"""Finding a preset by its tool's name and release."""

import re
from difflib import get_close_matches

from mapdiff.data.messages import Finding, InputError
from mapdiff.protocols.presets import TOOLS, Tool
from mapdiff.protocols.protocol import Protocol

BY_NAME = {tool.name: tool for tool in TOOLS}


def numbers(release: str) -> tuple[int, ...]:
    """(8, 3, 0) from "8.3.0", and from "8.3.0rc1"."""
    found = re.match(r"\d{1,9}(\.\d{1,9})*", release)
    return tuple(map(int, found[0].split("."))) if found else ()


def newest_release(tool: Tool) -> str:
    return tool.newest or list(tool.rules)[-1]


def find_preset(name: str) -> tuple[Tool, str | None, Protocol, tuple[Finding, ...]]:
    tool_name, at, release = (part.strip() for part in name.replace("==", "@").partition("@"))
    if tool_name not in BY_NAME:
        close = get_close_matches(tool_name, BY_NAME, 1)
        hint = f"Did you mean {close[0]}? " if close else ""
        message = f"No preset is called {tool_name!r}. {hint}`mapdiff protocols` lists them."
        raise InputError("protocol", message)
    tool = BY_NAME[tool_name]
    if not at:
        return tool, None, list(tool.rules.values())[-1], ()
    release = release.removeprefix("v")
    return tool, release, *rules_of(tool, release)


def rules_of(tool: Tool, release: str) -> tuple[Protocol, tuple[Finding, ...]]:
    oldest, newest, wanted = next(iter(tool.rules)), newest_release(tool), numbers(release)
    if not newest:
        raise InputError("protocol", f"The preset {tool.name} has no releases: drop @{release}.")
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9})*([.+-]?[a-z][\w.+]*)?", release):
        raise InputError("protocol", f"{release!r} is no release number like {tool.name}@{newest}.")
    within = [first for first in tool.rules if numbers(first)[: len(wanted)] == wanted]
    changes = [first for first in within if first != oldest and any(numbers(first)[len(wanted) :])]
    if changes:
        message = f"{tool.name} changed its rules within {release} ({', '.join(changes)})."
        raise InputError("protocol", f"{message} Give the release in full.")
    applying = [first for first in tool.rules if numbers(first) <= wanted or first in within]
    if not applying and len(tool.rules) > 1:
        raise InputError("protocol", f"The oldest {tool.name} that mapdiff knows is {oldest}.")
    rules = tool.rules[applying[-1] if applying else oldest]
    if applying and (wanted + (0,) * 3)[:3] <= (numbers(newest) + (0,) * 3)[:3]:
        return rules, ()
    age, known = ("newer than the newest", newest) if applying else ("older than the", oldest)
    message = f"{tool.name} {release} is {age} release known, so it gets the rules of {known}."
    return rules, (Finding("version-unknown", message),)


def preset_names(tool: Tool) -> list[str]:
    """A name for each of the tool's sets of rules, newest first."""
    return [tool.name, *(f"{tool.name}@{first}" for first in reversed(list(tool.rules)[:-1]))]
