"""Writing files whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from secrets import token_hex

from mapdiff.data.messages import InputError


def write_files(folder: Path, files: Mapping[str, str | bytes | Iterable[bytes]]) -> list[Path]:
    """Every file is written under a temporary name before any takes its own."""
    staged: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.parent.resolve().is_relative_to(folder.resolve()):
                raise InputError("unwritable", f"{path.parent} is a link that leaves {folder}.")
            staged[path] = path.with_name(f".mapdiff-{token_hex(6)}")
            whole = content.encode(errors="replace") if isinstance(content, str) else content
            with staged[path].open("xb") as file:
                file.writelines([whole] if isinstance(whole, bytes) else whole)
        for path, temporary in staged.items():
            os.replace(temporary, path)
    except OSError as error:
        raise InputError("unwritable", f"{path} cannot be written: {error.strerror}.") from None
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
    return list(staged)
