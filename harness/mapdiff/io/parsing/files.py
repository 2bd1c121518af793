"""Files and folders, with errors that name them."""

import gzip
import io
import os
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mapdiff.data import limits
from mapdiff.data.messages import InputError
from mapdiff.progress import track

IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp dng gif heic heif jfif jp2 jpeg jpg mpo pfm png tif tiff webp".split()
)
LEADING_BLANKS = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
_GZIP_MAGIC = b"\x1f\x8b"
_SMALL_FILE_BYTES = 1 << 16


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the faults of reading a file into errors that name it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError("not-found", f"{path} does not exist.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            "truncated", f"{path} is a gzip file that is damaged or cut short."
        ) from None
    except OSError as error:
        raise InputError(
            "unreadable", f"{path} cannot be read: {error.strerror or error}."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        raise InputError("encoding", message) from None


def is_folder(path: Path) -> bool:
    with reading(path):
        status = path.stat()
    if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
        raise InputError("unreadable", f"{path} is a pipe or a device. Save it to a file first.")
    return stat.S_ISDIR(status.st_mode)


def blocks_of(path: Path, size: int) -> Iterator[bytes]:
    """A file's content in blocks of `size` bytes, unpacked if it is gzipped."""
    with reading(path), path.open("rb") as file:
        length, limit = os.fstat(file.fileno()).st_size, limits.FILE_BYTES
        if length > limit:
            raise InputError("limit", f"{path} is larger than the limit of {limit >> 30} GiB.")
        if file.peek(2)[:2] != _GZIP_MAGIC:
            yield from iter(partial(file.read, min(size, length + 1)), b"")
            return
        total = 0
        for block in iter(partial(gzip.GzipFile(fileobj=file).read, min(size, 1 << 24)), b""):
            total += len(block)
            if total > min(limit, max(file.tell() * limits.GZIP_RATIO, limits.GZIP_FREE_BYTES)):
                most = f"{limits.GZIP_RATIO} times its size or {limit >> 30} GiB"
                raise InputError("limit", f"{path} unpacks to more than the limit: {most}.")
            yield block


def opening_of(path: Path) -> bytes:
    """The first 64 KiB of a file's content."""
    return next(blocks_of(path, 1 << 16), b"")


def is_blank(path: Path) -> bool:
    """Whether a file opens with nothing but space and a byte order mark."""
    return not opening_of(path).strip(LEADING_BLANKS)


def read_bytes(path: Path) -> bytes:
    return b"".join(blocks_of(path, limits.FILE_BYTES))


def read_many(paths: Sequence[Path]) -> list[bytes]:
    """What `read_bytes` gives for each path, with less work for each of thousands of small files."""
    contents = []
    for path in track(paths, "Reading files"):
        try:
            with open(path, "rb", buffering=0) as file:
                content = file.read(_SMALL_FILE_BYTES)
                is_whole = not file.read(1) and not content.startswith(_GZIP_MAGIC)
        except OSError:
            is_whole = False
        contents.append(content if is_whole else read_bytes(path))
    return contents


def read_text(path: Path) -> str:
    with reading(path):
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()


def plain_name(path: Path) -> Path:
    """The path without `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries by name, without the hidden files that operating systems leave."""
    with reading(folder), os.scandir(folder) as listing:
        return sorted((e for e in listing if not e.name.startswith(".")), key=lambda e: e.name)


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    named = (entry for entry in entries(folder) if entry.name.lower().endswith(suffixes))
    return [folder / entry.name for entry in named if not entry.is_dir()]


def folders_in(folder: Path) -> list[Path]:
    with reading(folder), os.scandir(folder) as listing:
        names = [entry.name for entry in listing if entry.is_dir()]
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """The files at any depth. A folder that several links lead to is visited once."""
    paths, waiting, visited = [], [folder], set()
    while waiting:
        place = waiting.pop()
        if (real := place.resolve()) not in visited:
            visited.add(real)
            paths += files_in(place, *suffixes)
            waiting += reversed(folders_in(place))
    return paths


def names_under(paths: Sequence[Path]) -> list[str]:
    """Each file's path from the deepest folder that holds them all, as in `day/0001.jpg`."""
    split = [os.path.split(path) for path in paths]
    folders = {folder: os.path.abspath(folder) for folder in {folder for folder, _ in split}}
    if len(folders) <= 1:
        return [name for _, name in split]
    root = os.path.commonpath(list(folders.values()))
    parts = {folder: Path(whole).relative_to(root).parts for folder, whole in folders.items()}
    return ["/".join((*parts[folder], name)) for folder, name in split]


def folder_named(parent: Path, *names: str) -> Path | None:
    """The folder `parent/name/name/...`, in any letter case."""
    for name in names:
        matching = [folder for folder in folders_in(parent) if folder.name.lower() == name]
        if not matching:
            return None
        parent = matching[0]
    return parent


def base_name(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2].strip()


def has_image_suffix(name: str) -> bool:
    return stem_of(name) != base_name(name)


def stem_of(name: str) -> str:
    """An image's name without its folder and suffix. Other dots belong to the stem."""
    base = base_name(name)
    stem, dot, suffix = base.rpartition(".")
    return stem if dot + suffix.lower() in IMAGE_SUFFIXES else base
