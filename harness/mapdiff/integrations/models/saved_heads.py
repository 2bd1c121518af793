"""Heads saved in an .npz file, read an image at a time."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import reading

_MOST_BYTES = 1 << 30  # of one image's head, or of the ids


def _rows_of(file: IO[bytes]) -> tuple[int, Iterator[Any]]:
    """The length of a .npy array, and its slices along that axis."""
    form = np.lib.format
    read_header = (
        form.read_array_header_1_0
        if form.read_magic(file) == (1, 0)
        else form.read_array_header_2_0
    )
    shape, fortran, dtype = read_header(file)
    size = math.prod(shape[1:]) * dtype.itemsize
    if not shape or dtype.kind not in "fiuUS" or size * (shape[0] if fortran else 1) > _MOST_BYTES:
        raise ValueError(f"an array of {dtype} with the shape {shape}")
    if fortran:
        return shape[0], iter(
            np.frombuffer(file.read(size * shape[0]), dtype).reshape(shape, order="F")
        )
    return shape[0], (
        np.frombuffer(file.read(size), dtype).reshape(shape[1:]) for _ in range(shape[0])
    )


def _image_id(value: bytes | str | float) -> str | int:
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else int(value)


def saved_heads(path: Path) -> Iterator[Any]:
    """Yield first the list of image ids, and then each image's list of heads."""
    try:
        with reading(path), zipfile.ZipFile(path) as archive, ExitStack() as stack:
            members = archive.namelist()
            names = list(takewhile(members.__contains__, (f"head{index}.npy" for index in count())))
            if not names or "image_id.npy" not in members:
                has = ", ".join(member.removesuffix(".npy") for member in members[:8])
                raise InputError(
                    "model", f"{path} needs the arrays image_id, head0, head1, ... It has {has}."
                )
            arrays = [
                _rows_of(stack.enter_context(archive.open(name)))
                for name in ["image_id.npy", *names]
            ]
            if len({length for length, _ in arrays}) > 1:
                lengths = ", ".join(str(length) for length, _ in arrays)
                raise InputError("model", f"The arrays of {path} are not equally long: {lengths}.")
            ids, *heads = (rows for _, rows in arrays)
            yield [_image_id(row.item()) for row in ids]
            yield from map(list, zip(*heads, strict=True))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError) as error:
        raise InputError(
            "model", f"{path} is not a sound .npz file of numbers ({error})."
        ) from None
