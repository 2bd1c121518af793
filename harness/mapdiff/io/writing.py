"""Writing files: whole or not at all, and never over an input or over somebody else's file.

A folder that mapdiff writes to gets a hidden record, with a line for each file written: its SHA-256,
the verb and its name. A verb may replace only a file that still holds what that verb wrote.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from mapdiff.data.messages import InputError, examples

RECORD_NAME = ".written-by-mapdiff"

Content = str | bytes | Iterable[bytes]
Inputs = Iterable[object]


def write_files(
    folder: str | Path, files: Mapping[str, Content], *, by: str = "mapdiff", inputs: Inputs = ()
) -> list[Path]:
    """Write several files into a folder, or none of them.

    Args:
        folder: Where they go. It is made if it is missing.
        files: Each file's path inside the folder, and its text, bytes or chunks of bytes.
        by: The verb that writes them, such as "report".
        inputs: What this run has read. Entries that are not paths are passed over.

    Returns:
        The paths of the files.

    Raises:
        InputError: A file would replace an input, or a file that this verb did not write.
    """
    folder = Path(folder)
    contents = {name: _encoded(content) for name, content in files.items()}
    with _as_input_error(folder):
        _check_files(folder, contents, by, inputs)
        with _staged(folder, contents) as digests:
            # Recorded first, so that a run cut short leaves no file that the next would refuse.
            _record(folder, [_line(digest, by, name) for name, digest in digests.items()])
    return [folder / name for name in files]


def write_file(
    path: str | Path, content: Content, *, by: str = "mapdiff", inputs: Inputs = ()
) -> None:
    """Write one file under the rules of `write_files`. A link is followed."""
    target = _followed(path)
    write_files(target.parent, {target.name: content}, by=by, inputs=inputs)


def check_writable(path: str | Path, *, by: str = "mapdiff", inputs: Inputs = ()) -> None:
    """Raise what `write_file` would, before the long work that makes the content."""
    target = _followed(path)
    with _as_input_error(target):
        _check_files(target.parent, {target.name: ()}, by, inputs)


def update_file(path: str | Path, content: Content) -> None:
    """Write a file that needs no record, because its content says that it is mapdiff's.

    The caller must first have read any file that is there, and recognised it as its own.
    """
    target = _followed(path)
    with _as_input_error(target), _staged(target.parent, {target.name: _encoded(content)}):
        pass


def _followed(path: str | Path) -> Path:
    return Path(os.path.realpath(path) if os.path.islink(path) else path)


def _encoded(content: Content) -> bytes | Iterable[bytes]:
    return content.encode(errors="replace") if isinstance(content, str) else content


@contextmanager
def _as_input_error(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError("unwritable", f"{place} cannot be written: {error.strerror}.") from None


def _check_files(
    folder: Path, contents: Mapping[str, bytes | Iterable[bytes]], by: str, inputs: Inputs
) -> None:
    read = [path for path in inputs if isinstance(path, str | os.PathLike) and os.path.exists(path)]
    recorded = _recorded_lines(folder)
    foreign = []
    for name, content in contents.items():
        path = folder / name
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise InputError("unwritable", f"{path.parent} is a link that leaves {folder}.")
        if path.exists() and any(path.samefile(source) for source in read):
            raise InputError("unwritable", f"{path} is an input. Choose another place to write to.")
        if path.is_dir():
            raise InputError("unwritable", f"{path} cannot be written: it is a folder.")
        if os.path.lexists(path) and not _is_replaceable(path, content, recorded, by, name):
            foreign.append(name)
    if foreign:
        raise InputError(
            "unwritable",
            f"Nothing was written: {folder.absolute()} already has {examples(foreign, most=12)},"
            " which this command has no record of writing. Such a file is yours, was edited, or"
            " comes from another command or from mapdiff 0.1.0. Move or delete it, or choose"
            " another place to write to.",
        )


def _is_replaceable(
    path: Path, content: bytes | Iterable[bytes], recorded: set[bytes], by: str, name: str
) -> bool:
    """Whether nothing is lost: the file is empty, would not change, or is as the verb left it."""
    if path.is_symlink() or not path.is_file():
        return False
    if path.stat().st_size == 0:
        return True
    with path.open("rb") as file:
        digest = _sha256(iter(lambda: file.read(1 << 20), b""))
    unchanged = isinstance(content, bytes) and digest == _sha256([content])
    return unchanged or _line(digest, by, name) in recorded


def _sha256(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _line(digest: str, by: str, name: str) -> bytes:
    return f"{digest} {by} {json.dumps(name)}".encode()


def _recorded_lines(folder: Path) -> set[bytes]:
    record = folder / RECORD_NAME
    if record.is_symlink():
        raise InputError("unwritable", f"{record} is a link, and not mapdiff's record. Remove it.")
    return set(record.read_bytes().splitlines()) if record.is_file() else set()


def _record(folder: Path, lines: list[bytes]) -> None:
    """Only appends, so that runs which share a folder do not lose each other's lines."""
    known = _recorded_lines(folder)
    with (folder / RECORD_NAME).open("ab") as record:
        record.write(b"".join(line + b"\n" for line in lines if line not in known))


@contextmanager
def _staged(
    folder: Path, contents: Mapping[str, bytes | Iterable[bytes]]
) -> Iterator[dict[str, str]]:
    """Write every file under a temporary name, yield their digests, then give each its own name."""
    temporary = {name: (folder / name).with_name(f".mapdiff-{token_hex(6)}") for name in contents}
    digests = {}
    try:
        for name, content in contents.items():
            temporary[name].parent.mkdir(parents=True, exist_ok=True)
            digest = hashlib.sha256()
            with temporary[name].open("xb") as file:
                for chunk in [content] if isinstance(content, bytes) else content:
                    digest.update(chunk)
                    file.write(chunk)
            digests[name] = digest.hexdigest()
        yield digests
        for name, path in temporary.items():
            os.replace(path, folder / name)
    finally:
        for path in temporary.values():
            if os.path.lexists(path):
                path.unlink()
