"""The registry of formats.

A format is a module with two functions of a `Source`: `claims` says whether the source is in that
format, and `read` returns its `Annotations`. A format reports what the source says and what its
specification leaves open. It decides nothing by looking at how well boxes fit.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.source import Kind, Source

__all__ = ["FORMATS", "Format", "Source", "formats_claiming", "read_source"]

# Each module with the kinds of source that it reads, in the order in which they are asked.
# A module is imported only when it is asked, which a short run on COCO's files notices.
FORMATS: dict[str, tuple[Kind, ...]] = {
    "coco_json": ("json",),
    "label_studio": ("json",),
    "dota": ("text", "folder"),
    "voc_results": ("text", "folder"),
    "data_files": ("text", "folder"),
    "cvat": ("xml",),
    "voc": ("xml", "folder"),
    "labelme": ("json", "folder"),
    "text_folders": ("folder",),
    "box_table": ("text", "parquet"),
    "folder_of_files": ("folder",),
}
_NAMES = "COCO, YOLO, VOC, DOTA, CVAT, LabelMe, Label Studio, text files of boxes, CSV and Parquet"


class Format(Protocol):
    def claims(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Annotations: ...


def formats_claiming(source: Source) -> Iterator[Format]:
    for name, kinds in FORMATS.items():
        if source.kind in kinds:
            module = cast(Format, import_module(f"{__name__}.{name}"))
            if module.claims(source):
                yield module


def read_source(source: Source) -> Annotations:
    """Reads a file or folder in the first format that claims it."""
    if claimant := next(formats_claiming(source), None):
        return claimant.read(source)
    raise _unrecognised(source)


def _unrecognised(source: Source) -> InputError:
    from mapdiff.io.formats import box_table, folder_of_files
    from mapdiff.io.parsing import json_files
    from mapdiff.io.parsing.files import plain_name

    path = source.path
    if source.kind == "folder":
        message = f"{path} is no folder of labels that mapdiff reads ({_NAMES})."
        if files := folder_of_files.data_files_in(path):
            message += f" Give one file, such as {files[0]}."
        return InputError("format", message)
    if plain_name(path).suffix.lower().startswith(".json"):
        json_files.decode(path, dict)  # raises with the place of the fault
    hint = f"A table needs a header such as {box_table.EXAMPLE}; for one file an image, give the folder."
    return InputError("format", f"{path} is in no format that mapdiff reads ({_NAMES}). {hint}")
