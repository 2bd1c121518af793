"""The masks of a COCO file, in far less memory than Python's records and numbers take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from mapdiff.data.arrays import Ints, offsets
from mapdiff.data.geometry.run_lengths import PackedCodes
from mapdiff.io.annotations import RunLengths, end_to_end


@dataclass(frozen=True, eq=False)
class CodedMasks:
    """Stands in for a list of RunLengths. The codes have not been checked."""

    codes: PackedCodes
    size: Ints  # by row: width and height

    def __len__(self) -> int:
        return len(self.size)

    def __iter__(self) -> Iterator[RunLengths]:
        for code, (width, height) in zip(self.codes, self.size.tolist(), strict=True):
            yield RunLengths((height, width), code)


def packed(masks: Sequence[Any]) -> CodedMasks | Sequence[Any]:
    """The masks as CodedMasks if all are compressed, or else with each polygon as an array."""
    if set(map(type, masks)) != {RunLengths}:
        return _with_polygon_arrays(masks)
    codes = [mask.counts for mask in masks]
    if set(map(type, codes)) != {str}:
        return masks
    sides = np.fromiter(chain.from_iterable([mask.size for mask in masks]), np.int64)
    return CodedMasks(PackedCodes.of(codes), sides.reshape(-1, 2)[:, ::-1])


def _with_polygon_arrays(masks: Sequence[Any]) -> list[Any]:
    polygons = [polygon for mask in masks if isinstance(mask, list) for polygon in mask]
    bounds = offsets(np.fromiter(map(len, polygons), np.int64)).tolist()
    numbers = np.fromiter(chain.from_iterable(polygons), np.float64, bounds[-1])
    arrays = (numbers[start:stop] for start, stop in pairwise(bounds))
    return [[next(arrays) for _ in mask] if isinstance(mask, list) else mask for mask in masks]


def shapes_end_to_end(parts: Sequence[Any]) -> Any:
    """Several runs of shapes as one. Masks stay packed if all are."""
    parts = [part for part in parts if len(part)]
    if set(map(type, parts)) != {CodedMasks}:
        return end_to_end(parts)
    codes = PackedCodes.end_to_end([part.codes for part in parts])
    return CodedMasks(codes, np.concatenate([part.size for part in parts]))
