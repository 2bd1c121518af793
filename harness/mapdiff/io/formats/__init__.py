"""The registry of formats.

A format is a module with two functions of a `Source`: `claims` says whether the source is in that
format, and `read` returns its `Annotations`. A format reports what the source says and what its
specification leaves open. It decides nothing by looking at how well boxes fit.

The formats of one text file an image differ only in their rows, so `text_folders` stands for them.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.source import Kind, Source

__all__ = ["FORMATS", "Format", "Source", "formats_claiming", "read_source"]


class _Entry(NamedTuple):
    """When a format is worth importing and asking, which a short run on COCO's files notices."""

    kinds: tuple[Kind, ...]
    keys: tuple[str, ...] = ()  # a JSON file must have one of these


# No file is claimed by two of these. Of a folder that holds several, the first listed is read.
FORMATS = {
    "data_files": _Entry(("text", "folder")),
    "dota": _Entry(("text", "folder")),
    "voc_results": _Entry(("text", "folder")),
    "voc": _Entry(("xml", "folder")),
    "cvat": _Entry(("xml",)),
    "widerface": _Entry(("mat", "folder")),
    "widerface_list": _Entry(("text",)),
    "widerface_results": _Entry(("folder",)),
    "labelme": _Entry(("json", "folder"), ("shapes", "imagePath", "imageData")),
    "label_studio": _Entry(("json",), ("data", "result")),
    "createml": _Entry(("json", "folder"), ("coordinates", "image", "imagefilename")),
    "crowdhuman": _Entry(("json",), ("gtboxes", "dtboxes")),
    "scalabel": _Entry(("json", "folder"), ("labels", "box2d")),
    "darknet": _Entry(("json",), ("frame_id",)),
    "mmdetection": _Entry(("json", "folder"), ("bboxes",)),
    "hugging_face": _Entry(("json", "parquet"), ("objects",)),
    "kaggle": _Entry(("text",)),
    "box_table": _Entry(("text",)),
    "retinanet": _Entry(("text",)),
    "keras_yolo": _Entry(("text", "folder")),
    "kaist": _Entry(("text",)),
    "mot": _Entry(("text", "folder")),
}
# These have no mark of their own, so they are asked in turn about what is left.
_GENERAL_FORMATS = {
    "coco_json": _Entry(("json",)),
    "box_table": _Entry(("json", "parquet")),
    "text_folders": _Entry(("folder",)),
    "folder_of_files": _Entry(("folder",)),
}


class Format(Protocol):
    def claims(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Annotations: ...


def formats_claiming(source: Source, among: Mapping[str, _Entry] = FORMATS) -> Iterator[Format]:
    """The formats that take a source for their own."""
    for name, (kinds, keys) in among.items():
        if source.kind not in kinds:
            continue
        if source.kind == "json" and keys and not source.has_key(*keys):
            continue
        module = cast(Format, import_module(f"{__name__}.{name}"))
        if module.claims(source):
            yield module


def read_source(source: Source) -> Annotations:
    """Reads a file or folder in the format that claims it."""
    for formats in (FORMATS, _GENERAL_FORMATS):
        if claimant := next(formats_claiming(source, formats), None):
            return claimant.read(source)

    from mapdiff.io.formats.unrecognised import unknown_source

    raise unknown_source(source)
