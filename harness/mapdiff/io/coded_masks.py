"""The masks of a COCO file, in far less memory than Python's records and numbers take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from mapdiff.data.arrays import Ints, offsets
from mapdiff.data.geometry.run_lengths import PackedCodes
from mapdiff.io.annotations import RunLengths, end_to_end
from mapdiff.io.parsing.json_files import float_rows

if TYPE_CHECKING:
    from mapdiff.data.geometry.masks import Survey


@dataclass(frozen=True, eq=False)
class CodedMasks:
    """Stands in for a list of RunLengths."""

    codes: PackedCodes
    size: Ints  # by row: width and height
    surveyed: "Survey | None" = None  # without it, the codes have not been checked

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
    same_size = [(size, len(list(run))) for size, run in groupby([mask.size for mask in masks])]
    sizes, counts = zip(*same_size, strict=True)
    return CodedMasks(PackedCodes.of(codes), np.repeat(np.array(sizes)[:, ::-1], counts, axis=0))


def _with_polygon_arrays(masks: Sequence[Any]) -> list[Any]:
    polygons = [polygon for mask in masks if isinstance(mask, list) for polygon in mask]
    bounds = offsets(np.fromiter(map(len, polygons), np.int64)).tolist()
    numbers = float_rows([list(chain.from_iterable(polygons))], bounds[-1])[0].astype(np.float64)
    arrays = (numbers[start:stop] for start, stop in pairwise(bounds))
    return [[next(arrays) for _ in mask] if isinstance(mask, list) else mask for mask in masks]


def checked_early(shapes: Any) -> Any:
    """Check masks in the process that has just read them, where that keeps every core busy.

    Raises:
        BadCode: A code is malformed.
    """
    if not isinstance(shapes, CodedMasks) or not shapes.size.all():
        return shapes
    from mapdiff.data.geometry.masks import survey

    return replace(shapes, surveyed=survey(shapes.codes, shapes.size, workers=1))


def shapes_end_to_end(parts: Sequence[Any]) -> Any:
    """Several runs of shapes as one. Masks stay packed if all are."""
    parts = [part for part in parts if len(part)]
    if set(map(type, parts)) != {CodedMasks}:
        return end_to_end(parts)
    codes = PackedCodes.end_to_end([part.codes for part in parts])
    masks = CodedMasks(codes, np.concatenate([part.size for part in parts]))
    surveys = [part.surveyed for part in parts]
    if not all(surveys):
        return masks
    columns = map(np.concatenate, zip(*surveys, strict=True))
    return replace(masks, surveyed=surveys[0]._make(columns))
