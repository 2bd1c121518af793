"""A large file of COCO results, decoded in parts by other processes: threads would wait for the GIL."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import GenericAlias
from typing import Any

import msgspec

from mapdiff.data.limits import FILE_BYTES
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.forking import forked, may_fork
from mapdiff.io.annotations import Annotations, concatenate
from mapdiff.io.formats import coco_results, coco_shapes
from mapdiff.io.parsing.files import opening_of
from mapdiff.io.parsing.json_files import BETWEEN_RECORDS, CHUNK_BYTES, FAULTS, array_chunks
from mapdiff.parallel import available_workers

LEAST_BYTES = 2 << 20  # for each process


def spans_of(path: Path, busy: int) -> list[range]:
    """Each from a record's opening brace to just before the next span's comma. Empty if it is not worth it.

    The first is shorter by `busy` bytes, which stand for the other work that its process has.
    """
    size, cuts = path.stat().st_size, [(0, 0)]
    count = min(available_workers(), size // LEAST_BYTES)
    if count < 2 or size > FILE_BYTES or not re.match(rb"\s*\[\s*\{", opening_of(path)):
        return []
    with path.open("rb") as file:
        share = min((size + busy) // count, (size - CHUNK_BYTES) // (count - 1))
        for start in range(size - share * (count - 1), size, share):
            file.seek(start)
            if cut := BETWEEN_RECORDS.search(file.read(CHUNK_BYTES)):
                cuts.append((start + cut.start() + 1, start + cut.end() - 1))
    return [range(one[1], other[0]) for one, other in pairwise([*cuts, (size, size)])]


def read_span(path: Path, span: range, geometry: Geometry | None) -> Annotations:
    def blocks() -> Iterator[bytes]:
        with path.open("rb") as file:
            file.seek(span.start)
            yield b"[" * (span.start > 0)
            yield from (file.read(min(CHUNK_BYTES, span.stop - at)) for at in span[::CHUNK_BYTES])
            yield b"]" * bool(file.read(1))

    def decode(record: Any) -> Iterator[Any]:
        return map(
            msgspec.json.Decoder(GenericAlias(list, record), strict=False).decode,
            array_chunks(blocks()),
        )

    annotations = coco_shapes.results_from(
        decode, str(path), geometry, coco_shapes.geometries_in(opening_of(path))
    )
    return replace(annotations, place=str)  # a lambda cannot be pickled


def read_results(
    path: Path, geometry: Geometry | None, meanwhile: Callable[[], None], busy: int
) -> Annotations | None:
    """None if the file is not for this reader, or has a fault. The ordinary reader then tells which."""
    with suppress(OSError, InputError, *FAULTS), ExitStack() as stack:
        if not (may_fork() and path.is_file() and (spans := spans_of(path, busy))):
            return None
        own, *others = (partial(read_span, path, span, geometry) for span in spans)
        waits = [stack.enter_context(forked(task)) for task in others]
        meanwhile()
        parts = [own(), *(wait() for wait in waits)]
        if all(parts) and len({(part.geometry, part.has_boxes) for part in parts}) == 1:
            annotations = replace(concatenate(parts), place=coco_results.place_in(str(path)))
            annotations.check_numbers()
            return annotations
    return None
