"""A large file of COCO results, decoded in parts by other processes: threads would wait for the GIL."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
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
from mapdiff.forking import may_fork, run_in_processes
from mapdiff.io.annotations import Annotations, concatenate
from mapdiff.io.coded_masks import checked_early, shapes_end_to_end
from mapdiff.io.formats import coco_results, coco_shapes
from mapdiff.io.parsing.files import opening_of
from mapdiff.io.parsing.json_files import BETWEEN_RECORDS, CHUNK_BYTES, FAULTS, array_chunks
from mapdiff.parallel import available_workers

LEAST_BYTES = 2 << 20  # in a span
_SPANS_PER_WORKER = 16  # enough that all finish at about the same time


def _spans_of(path: Path) -> list[range]:
    """Split the file between records into spans of bytes, or into none if that would not pay."""
    size, cuts, workers = path.stat().st_size, [(0, 0)], available_workers()
    count = min(workers * _SPANS_PER_WORKER, size // LEAST_BYTES)
    if (
        min(workers, count) < 2
        or size > FILE_BYTES
        or not re.match(rb"\s*\[\s*\{", opening_of(path))
    ):
        return []
    with path.open("rb") as file:
        for start in (size * index // count for index in range(1, count)):
            file.seek(start)
            if cut := BETWEEN_RECORDS.search(file.read(CHUNK_BYTES)):
                cuts.append((start + cut.start() + 1, start + cut.end() - 1))
    return [range(one[1], other[0]) for one, other in pairwise([*cuts, (size, size)])]


def _read_span(
    path: Path, span: range, geometry: Geometry | None, held: list[Geometry]
) -> Annotations:
    def blocks() -> Iterator[bytes]:
        with path.open("rb") as file:
            file.seek(span.start)
            if span.start:
                yield b"["
            yield from (file.read(min(CHUNK_BYTES, span.stop - at)) for at in span[::CHUNK_BYTES])
            if file.read(1):
                yield b"]"

    def decode(record: Any) -> Iterator[Any]:
        return map(
            msgspec.json.Decoder(GenericAlias(list, record), strict=False).decode,
            array_chunks(blocks()),
        )

    annotations = coco_shapes.results_from(
        decode, str(path), geometry, held, array_chunks(blocks())
    )
    shapes = checked_early(annotations.shapes)
    return replace(annotations, shapes=shapes, place=str)  # a lambda cannot be pickled


def read_results(
    path: Path, geometry: Geometry | None, meanwhile: Callable[[], None]
) -> Annotations | None:
    """Read a large array of COCO results in parts, each as a small file's records are read.

    `meanwhile` is called once the other processes have started. The value is None if the file is
    not worth splitting, or if a part has any fault. Reading it whole then tells which.
    """
    with suppress(OSError, InputError, *FAULTS):
        if not (may_fork() and path.is_file() and (spans := _spans_of(path))):
            return None
        held = coco_shapes.geometries_in(opening_of(path))
        tasks: list[Callable[[], Any]] = [meanwhile]
        tasks += [partial(_read_span, path, span, geometry, held) for span in spans]
        _, *parts = run_in_processes(tasks)
        if len({(part.geometry, part.has_boxes, part.saved_by_yolo) for part in parts}) == 1:
            annotations = replace(
                concatenate([replace(part, shapes=()) for part in parts]),
                shapes=shapes_end_to_end([part.shapes for part in parts]),
                place=coco_results.place_in(str(path)),
            )
            annotations.check_numbers()
            return annotations
    return None
