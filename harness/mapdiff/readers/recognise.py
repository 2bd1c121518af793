"""Which reader a source needs, judged by what it holds."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from mapdiff.core.messages import InputError
from mapdiff.progress import track
from mapdiff.readers import coco, coco_results, json_files, text_folders, voc, voc_results
from mapdiff.readers.files import files_in, folder_named, reading
from mapdiff.readers.options import Options
from mapdiff.readers.sheet import Sheet

FORMATS = "COCO JSON, YOLO label folders, one text file an image, and VOC XML with comp4_det_* result files"
Results = list[coco_results.Detection]


def read(source: Any, role: str, options: Options, found: Sheet | None = None) -> Sheet:
    """`found` is the detections, which tell the labels' reader what split is meant."""
    if not isinstance(source, str | PathLike):
        sheet = read_value(source, f"<{role}>")
    elif Path(source).is_dir():
        sheet = read_folder(Path(source), role, options, found)
    else:
        sheet = read_file(Path(source))
    sheet.check_numbers()
    return sheet


def read_value(value: Any, source: str) -> Sheet:
    if isinstance(value, Mapping):
        return coco.read_dataset(json_files.from_python(value, coco.CocoDataset, source), source)
    if isinstance(value, list | tuple):
        return coco_results.read_results([json_files.from_python(value, Results, source)], source)
    raise InputError("format", f"A {type(value).__name__} cannot be read as {source}.")


def read_file(path: Path) -> Sheet:
    with reading(path), path.open("rb") as file:
        opening = file.read(1 << 16).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
    if files := voc_results.result_files([path]):
        return voc_results.read_results(files, str(path))
    if opening == b"[":
        chunks = json_files.decode_in_chunks(path, Results)
        total = path.stat().st_size // json_files.CHUNK_BYTES + 1
        return coco_results.read_results(track(chunks, "Reading detections", total), str(path))
    if opening == b"{":
        return coco.read_dataset(json_files.decode(path, coco.CocoDataset), str(path))
    if opening == b"<":
        return voc.read_annotations([path], str(path))
    if not opening:
        raise InputError("empty", f"{path} is empty.")
    raise InputError("format", f"{path} is in no format that mapdiff reads: {FORMATS}.")


def read_folder(folder: Path, role: str, options: Options, found: Sheet | None) -> Sheet:
    if files := voc_results.result_files(files_in(folder, ".txt")):
        return voc_results.read_results(files, str(folder))
    for annotations in (folder, folder_named(folder, "annotations")):
        if annotations and files_in(annotations, ".xml"):
            return voc.read_folder(annotations, options, found)
    if text_folders.label_folders(folder):
        if role == "detections":
            return text_folders.read_detections(folder)
        return text_folders.read_data_set(folder, options, found)
    hint = "".join(f" Did you mean {path}?" for path in files_in(folder, ".json")[:1])
    raise InputError("format", f"{folder} holds nothing that mapdiff reads: {FORMATS}.{hint}")
