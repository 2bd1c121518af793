"""TOML files: settings, and the list of runs for a paper's table."""

from pathlib import Path
from typing import Any

import msgspec

from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import read_text


def read_toml(path: Path) -> dict[str, Any]:
    """The file's top table.

    Raises:
        InputError: The file is missing or is not TOML. The message gives the line.
    """
    try:
        table: dict[str, Any] = msgspec.toml.decode(read_text(path))
    except msgspec.DecodeError as error:
        raise InputError("malformed", f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError("malformed", f"{path} is nested too deeply.") from None
    return table
