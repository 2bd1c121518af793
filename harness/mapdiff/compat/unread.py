"""A COCO file or a list of results, read straight into columns and never into dictionaries."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mapdiff.compat.plain_results import read_plain_results
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import coco_shapes
from mapdiff.io.parsing import json_files
from mapdiff.io.python_values import read_coco_results

_OPENING_BYTES = 1 << 16


class _Record(msgspec.Struct):
    id: Any


class _Lists(msgspec.Struct):
    images: list[_Record] = []
    categories: list[_Record] = []


class Unread:
    """What a COCO object holds until one of its dictionaries is used.

    A file's content is kept, since callers often delete or overwrite the file at once.
    """

    def __init__(self, source: Path | list[Any]) -> None:
        self._path = source if isinstance(source, Path) else Path("results")
        self._content = source.read_bytes() if isinstance(source, Path) else source
        self._by_geometry: dict[Geometry, Annotations | None] = {}

    def value(self) -> Any:
        """The dict or the list that pycocotools would start from."""
        return json.loads(self._content) if isinstance(self._content, bytes) else self._content

    def columns(self, geometry: Geometry) -> Annotations | None:
        """The rows, or None if only pycocotools' own dictionaries can tell what it would do."""
        if geometry not in self._by_geometry:
            try:
                side = self._read(geometry)
                if side is not None:
                    side.check_numbers()
            except (InputError, *json_files.FAULTS):
                side = None
            self._by_geometry[geometry] = side
        return self._by_geometry[geometry]

    def _read(self, geometry: Geometry) -> Annotations | None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_by_geometry": {}}  # columns hold closures, and can be read again


class UnreadLabels(Unread):
    """A COCO data set."""

    @cached_property
    def _lists(self) -> _Lists:
        assert isinstance(self._content, bytes)
        return json_files.decode_content(self._path, self._content, _Lists)

    def image_ids(self) -> list[Any]:
        """In the file's order."""
        return list(dict.fromkeys(record.id for record in self._lists.images))

    def category_ids(self) -> list[Any]:
        """In the file's order."""
        return [record.id for record in self._lists.categories]

    def _read(self, geometry: Geometry) -> Annotations | None:
        assert isinstance(self._content, bytes)
        decode = partial(json_files.decode_content, self._path, self._content)
        side = coco_shapes.dataset_from(decode, str(self._path), geometry, [], self._content)
        is_declared = side.lists_images and side.lists_classes and not side.findings
        has_shared_ids = (side.columns["last_with_id"] != np.arange(len(side.image))).any()
        return side if is_declared and _has_whole_ids(side) and not has_shared_ids else None


class UnreadResults(Unread):
    """The argument of `loadRes`, and the COCO object that it was called on."""

    def __init__(self, source: Path | list[Any], ground_truth: Any) -> None:
        super().__init__(source)
        self.ground_truth = ground_truth

    @cached_property
    def held(self) -> list[Geometry]:
        """What the first results hold. The first of these gives every result its area."""
        if isinstance(self._content, bytes):
            return coco_shapes.geometries_in(self._content[:_OPENING_BYTES])
        first = self._content[0] if self._content else None
        return coco_shapes.geometries_of(first) if isinstance(first, dict) else []

    def _read(self, geometry: Geometry) -> Annotations | None:
        if geometry not in self.held or self.held[0] not in ("box", geometry):
            return None
        if isinstance(self._content, bytes):
            decode: Callable[[Any], Iterable[Any]] = partial(_in_chunks, self._content)
            # Ultralytics' file names say who saved the file, which the shortcut would lose.
            if geometry == "box" and b'"file_name"' not in self._content[:_OPENING_BYTES]:
                return read_plain_results(decode, str(self._path))
            text = _text_chunks(self._content)
            side = coco_shapes.results_from(decode, str(self._path), geometry, self.held, text)
        else:
            side = read_coco_results(self._content, str(self._path), geometry)
        return side if _has_whole_ids(side) and side.has_boxes == ("box" in self.held) else None


def _in_chunks(content: bytes, record: Any) -> Iterable[Any]:
    return map(msgspec.json.Decoder(list[record]).decode, _text_chunks(content))


def _text_chunks(content: bytes) -> Iterable[bytearray]:
    return json_files.array_chunks(json_files.blocks_in(content))


def _has_whole_ids(side: Annotations) -> bool:
    """mapdiff takes "7" and 7 for one id, and pycocotools does not."""
    ids = [image.id for image in side.images] + [category.id for category in side.classes]
    return all(type(key) is int for key in ids)
