"""JSON into typed records, quickly, with errors that give the place."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.files import blocks_of, read_bytes, reading

Shape = TypeVar("Shape")

CHUNK_BYTES = 1 << 18
_FLOAT_TAG = 0xCB
FAULTS = (ValueError, msgspec.DecodeError, RecursionError)
BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*\{")


def decode(path: Path, shape: type[Shape]) -> Shape:
    """Read a JSON file as a type that msgspec knows."""
    return decode_content(path, read_bytes(path), shape)


def decode_content(path: Path, content: bytes, shape: type[Shape]) -> Shape:
    """Decode what was read from a file. The path is only for messages."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(content, type=shape, strict=False)
    except FAULTS:
        # Python's own parser reads the NaN that Python writes, and tells the line of a fault.
        return convert(parse(path, content), shape, str(path))


def parse(path: Path, content: bytes | bytearray, lines_before: int = 0) -> Any:
    try:
        with reading(path):
            return json.loads(content)
    except json.JSONDecodeError as error:
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            message = f"{path} ends in mid-record at line {error.lineno + lines_before}: it was cut short."
            raise InputError("truncated", message) from None
        place = f"{path}, line {error.lineno + lines_before}, column {error.colno}"
        raise InputError("malformed", f"{place}: this is not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError("limit", f"{path} nests deeper than any annotation format does.") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("limit", f"{path} holds a number of thousands of digits.") from None


def from_python(value: Any, shape: Any, source: str) -> Any:
    """Values as a program holds them, where any number or list may be NumPy's or torch's."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError:
        pass
    try:
        plain = msgspec.to_builtins(value, enc_hook=lambda item: item.tolist())
    except (AttributeError, TypeError):
        plain = value
    return convert(plain, shape, source)


def convert(value: Any, shape: type[Shape], source: str) -> Shape:
    try:
        return msgspec.convert(value, shape, strict=False)
    except RecursionError:
        raise InputError(
            "limit", f"{source} nests deeper than any annotation format does."
        ) from None
    except (msgspec.ValidationError, OverflowError, UnicodeError) as error:
        fault, _, place = str(error).partition(" - at `$")
        where = f"{source}, at {place.strip('`.')}" if place else source
        raise InputError("malformed", f"{where}: {fault[0].lower()}{fault[1:]}.") from None


def decode_in_chunks(path: Path, shape: type[Shape]) -> Iterator[list[Shape]]:
    """A file's array of records, in chunks."""
    array = list[shape]  # type: ignore[valid-type]
    return records_in_chunks(blocks_of(path, CHUNK_BYTES), shape, lambda: decode(path, array))


def records_in_chunks(
    blocks: Iterable[bytes], shape: type[Shape], whole: Callable[[], list[Shape]]
) -> Iterator[list[Shape]]:
    """An array of records, in pieces small enough to stay in cache and be freed as they go.

    A cut inside a string or a nested record leaves a piece that is not JSON. Then, as on any fault,
    the rest comes from `whole`, which decodes the array at once.
    """
    array = list[shape]  # type: ignore[valid-type]
    decoder, done = msgspec.json.Decoder(array, strict=False), 0
    for chunk in array_chunks(blocks):
        try:
            records = decoder.decode(chunk)
        except FAULTS:
            yield whole()[done:]
            return
        done += len(records)
        yield records


def blocks_in(text: bytes | msgspec.Raw) -> Iterator[bytes]:
    view = memoryview(text)
    return (bytes(view[at : at + CHUNK_BYTES]) for at in range(0, len(view), CHUNK_BYTES))


def array_chunks(blocks: Iterable[bytes]) -> Iterator[bytearray]:
    rest = bytearray()
    for block in blocks:
        rest += block if rest else block.removeprefix(codecs.BOM_UTF8)
        if cut := BETWEEN_RECORDS.search(rest, len(rest) - min(len(block), 4096)):
            chunk, rest = rest, bytearray(b"[") + rest[cut.end() - 1 :]
            chunk[cut.start() + 1 :] = b"]"
            yield chunk
    yield rest


def decode_lines(path: Path, shape: type[Shape]) -> Iterator[list[Shape]]:
    """JSON Lines: one record a line."""
    decoder, rest, done = msgspec.json.Decoder(shape, strict=False), bytearray(), 0
    for block in chain(blocks_of(path, CHUNK_BYTES), [b"\n"]):
        rest += block if rest or done else block.removeprefix(codecs.BOM_UTF8)
        if b"\n" not in block:
            continue
        chunk, _, rest = rest.rpartition(b"\n")
        try:
            yield decoder.decode_lines(chunk)
        except FAULTS:
            lines = [
                (number, line)
                for number, line in enumerate(chunk.split(b"\n"), done)
                if line.strip()
            ]
            yield [
                convert(parse(path, line, n), shape, f"{path}, line {n + 1}") for n, line in lines
            ]
        done += chunk.count(b"\n") + 1


def float_rows(rows: Sequence[Sequence[float]], length: int) -> Floats:
    """Rows of `length` numbers each, as an array that may be read-only and in another byte order.

    MessagePack moves floats three times as fast as iterating does. It lays a row out as a header,
    and then a tag and eight bytes for each float. Rows that come out otherwise go through NumPy.
    """
    header = 1 if length < 16 else 3 if length < 1 << 16 else 5
    numbers = np.dtype([("tag", "u1"), ("value", ">f8")])
    row = np.dtype([("header", "u1", (header,)), ("numbers", numbers, (length,))])
    with suppress(TypeError, OverflowError):
        packed = msgspec.msgpack.encode(rows)
        if (start := len(packed) - len(rows) * row.itemsize) > 0:
            laid_out = np.frombuffer(packed, row, offset=start)["numbers"]
            if (laid_out["tag"] == _FLOAT_TAG).all():
                return laid_out["value"]
    return np.array(rows, np.float64).reshape(len(rows), length)


def box_columns(boxes: list[tuple[float, float, float, float]]) -> Floats:
    """Boxes as an array of 4 x N."""
    return np.array(float_rows(boxes, 4).T, np.float64, order="C")
