"""The compressed masks of a results file, in far less memory than a record for each takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from mapdiff.data.arrays import Ints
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


def packed_if_coded(masks: Sequence[Any]) -> CodedMasks | Sequence[Any]:
    """The masks packed, unless some are polygons, plain counts or missing."""
    if set(map(type, masks)) != {RunLengths}:
        return masks
    codes = [mask.counts for mask in masks]
    if set(map(type, codes)) != {str}:
        return masks
    sides = np.fromiter(chain.from_iterable([mask.size for mask in masks]), np.int64)
    return CodedMasks(PackedCodes.of(codes), sides.reshape(-1, 2)[:, ::-1])


def shapes_end_to_end(parts: Sequence[Any]) -> Any:
    """Several runs of shapes as one. Masks stay packed if all are."""
    parts = [part for part in parts if len(part)]
    if set(map(type, parts)) != {CodedMasks}:
        return end_to_end(parts)
    codes = PackedCodes.end_to_end([part.codes for part in parts])
    return CodedMasks(codes, np.concatenate([part.size for part in parts]))
