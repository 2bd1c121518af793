"""Finding a preset by its tool's name and release."""

from difflib import get_close_matches
from typing import NamedTuple

from mapdiff.data.messages import Finding, InputError
from mapdiff.protocols.leaderboards import LEADERBOARDS
from mapdiff.protocols.presets import GENERAL_TOOLS
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.tool import Tool

TOOLS = (*GENERAL_TOOLS, *LEADERBOARDS)
BY_NAME = {tool.name: tool for tool in TOOLS}


class Preset(NamedTuple):
    tool: Tool
    release: str | None
    rules: Protocol
    findings: tuple[Finding, ...] = ()


def release_number(release: str, example: str = "8.3.0") -> tuple[int, ...]:
    """(8, 3, 0) from "8.3.0", and from "8.3.0rc1"."""
    from packaging.version import Version

    try:
        return Version(release).release
    except ValueError:
        raise InputError("protocol", f"{release!r} is no release number like {example}.") from None


def find_preset(name: str) -> Preset:
    tool_name, at, release = (part.strip() for part in name.replace("==", "@").partition("@"))
    if tool_name not in BY_NAME:
        close = get_close_matches(tool_name, BY_NAME, 1)
        hint = f"Did you mean {close[0]}? " if close else ""
        message = f"No preset is called {tool_name!r}. {hint}`mapdiff protocols` lists them."
        raise InputError("protocol", message)
    tool = BY_NAME[tool_name]
    if not at:
        return Preset(tool, None, list(tool.rules.values())[-1])
    return _of_release(tool, release.removeprefix("v"))


def _of_release(tool: Tool, release: str) -> Preset:
    oldest, newest = next(iter(tool.rules)), tool.newest_release
    if not newest:
        raise InputError("protocol", f"The preset {tool.name} has no releases: drop @{release}.")
    wanted = release_number(release, f"{tool.name}@{newest}")
    firsts = {first: release_number(first) for first in tool.rules}
    within = [first for first, number in firsts.items() if number[: len(wanted)] == wanted]
    changes = [first for first in within if first != oldest and any(firsts[first][len(wanted) :])]
    if changes:
        message = f"{tool.name} changed its rules within {release} ({', '.join(changes)})."
        raise InputError("protocol", f"{message} Give the release in full.")
    applying = [first for first, number in firsts.items() if number <= wanted or first in within]
    if not applying and len(tool.rules) > 1:
        raise InputError("protocol", f"The oldest {tool.name} that mapdiff knows is {oldest}.")
    rules = tool.rules[applying[-1] if applying else oldest]
    if applying and (*wanted, 0, 0)[:3] <= (*release_number(newest), 0, 0)[:3]:
        return Preset(tool, release, rules)
    age, known = ("newer than the newest", newest) if applying else ("older than the", oldest)
    message = f"{tool.name} {release} is {age} release known, so it gets the rules of {known}."
    return Preset(tool, release, rules, (Finding("version-unknown", message),))


def preset_names(tool: Tool) -> list[str]:
    """A name for each of the tool's sets of rules, newest first."""
    return [tool.name, *(f"{tool.name}@{first}" for first in reversed(list(tool.rules)[:-1]))]
