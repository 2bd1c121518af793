"""Which reader a source needs, judged by what it holds."""

import re
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io import json_files
from mapdiff.io.files import files_in, folder_named, is_folder, opening_of, plain_name
from mapdiff.io.formats import coco_shapes
from mapdiff.io.geometries import stated_geometry
from mapdiff.io.options import Options
from mapdiff.io.sheet import Sheet, concatenate
from mapdiff.progress import track

# Readers other than COCO's are imported on first use, which a short run notices.
FORMATS = "COCO, YOLO, VOC, DOTA, CVAT, LabelMe, Label Studio, text files of boxes, CSV and Parquet"
LABELME = re.compile(rb'"(shapes|imagePath|imageData)"\s*:')
OTHER_KINDS = {
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF": "a picture",
    rb"PK\x03\x04": "a zip archive, a workbook or a model. Unpack or export it first",
    rb"\x80[\x02-\x05]": "a pickle, which mapdiff never opens. Load it in Python and pass the values",
    rb"\x93NUMPY": "a NumPy file. Load it in Python and pass the array",
    rb"%PDF": "a PDF document",
}


def read(source: Any, detections: bool, options: Options, found: Sheet | None = None) -> Sheet:
    """`found` is the detections, which tell the labels' reader what split is meant."""
    if not isinstance(source, str | PathLike):
        from mapdiff.io.python_values import read_value

        sheet = read_value(
            source,
            "<detections>" if detections else "<ground truth>",
            detections,
            stated_geometry(options),
        )
    else:
        reader = read_folder if is_folder(Path(source)) else read_file
        sheet = reader(Path(source), detections, options, found)
    sheet.check_numbers()
    return sheet


def read_file(path: Path, detections: bool, options: Options, found: Sheet | None) -> Sheet:
    opening = opening_of(path)
    for magic, kind in OTHER_KINDS.items():
        if re.match(magic, opening):
            raise InputError("format", f"{path} is {kind}.")
    text = opening.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not text:
        raise InputError("empty", f"{path} is empty.")
    if re.match(rb'\[\s*([\[{\]]|$)|\{\s*(["}]|$)', text) and plain_name(
        path
    ).suffix.lower() not in (".yaml", ".yml"):
        return read_json(path, text, detections, stated_geometry(options))

    from mapdiff.io import data_files, tables, xml_files
    from mapdiff.io.formats import box_table, cvat, dota, voc, voc_results

    if opening.startswith(b"PAR1"):
        return box_table.read_table(tables.read_parquet(path), detections)
    if text.startswith(b"<"):
        root = xml_files.parse_xml(path)
        return (
            cvat.read_annotations(root, str(path))
            if root.tag == "annotations"
            else voc.read_annotations([path], str(path))
        )
    if dota.FILE_NAME.fullmatch(path.name):
        return dota.read_results([path], str(path))
    if files := voc_results.result_files([path]):
        return voc_results.read_results(files, str(path))
    if re.search(rb'(?im)^[{"\']*(names|train|val)["\']?\s*:', text):
        return data_files.read_yaml_set(path, options, found)
    if re.search(rb"(?im)^\s*(train|valid)\s*=", text):
        return data_files.read_darknet_set(path, options, found)
    if plain_name(path).suffix.lower().startswith(".json"):
        return read_json(path, text, detections, stated_geometry(options))
    if table := tables.read_csv(path, box_table.NEEDED):
        return box_table.read_table(table, detections)
    hint = f"A table needs a header such as {box_table.EXAMPLE}; for one file an image, give the folder."
    raise InputError("format", f"{path} is in no format that mapdiff reads ({FORMATS}). {hint}")


def read_json(path: Path, text: bytes, detections: bool, geometry: Geometry | None) -> Sheet:
    def has(key: bytes) -> bool:
        return re.search(rb'"%b"\s*:' % key, text) is not None

    is_array, held = text.startswith(b"["), coco_shapes.geometries_in(text)
    if (
        is_array
        and not (held or has(b"bbox"))
        and (has(b"annotations") or has(b"predictions") or has(b"data"))
    ):
        from mapdiff.io.formats.label_studio import Task, read_tasks

        return read_tasks(json_files.decode(path, list[Task]), str(path), detections)
    if not is_array and LABELME.search(text):
        from mapdiff.io.formats.labelme import read_files

        return read_files([path], str(path))
    if not is_array and (
        not text.startswith(b"{")
        or has(b"annotations")
        or has(b"images")
        or not (held or has(b"bbox"))
        or not has(b"score")
    ):
        return coco_shapes.dataset_from(partial(json_files.decode, path), str(path), geometry, held)
    decode = json_files.decode_in_chunks if is_array else json_files.decode_lines
    total = path.stat().st_size // json_files.CHUNK_BYTES + 1
    return coco_shapes.results_from(
        lambda record: track(decode(path, record), "Reading detections", total),
        str(path),
        geometry,
        held,
    )


def shards_in(folder: Path) -> list[Path]:
    return files_in(folder, ".parquet", ".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")


def read_folder(folder: Path, detections: bool, options: Options, found: Sheet | None) -> Sheet:
    from mapdiff.io import data_files, text_folders
    from mapdiff.io.formats import dota, labelme, voc, voc_results

    if paths := [path for path in files_in(folder, ".txt") if dota.FILE_NAME.fullmatch(path.name)]:
        return dota.read_results(paths, str(folder))
    if files := voc_results.result_files(files_in(folder, ".txt")):
        return voc_results.read_results(files, str(folder))
    if not detections and (data := files_in(folder, ".data")):
        return data_files.read_darknet_set(data[0], options, found)
    for place in filter(None, (folder, folder_named(folder, "annotations"))):
        if (paths := files_in(place, ".xml")) and b"<annotations" not in opening_of(paths[0]):
            return voc.read_folder(place, options, found)
    documents = files_in(folder, ".json")
    if documents and LABELME.search(opening_of(documents[0])):
        return labelme.read_files(documents, str(folder))
    if text_folders.label_folders(folder):
        if detections:
            return text_folders.read_detections(folder, options)
        return text_folders.read_data_set(folder, options, found)
    if len(paths := shards_in(folder)) > 1:
        shards = [
            read_file(path, detections, options, found) for path in track(paths, "Reading shards")
        ]
        return replace(concatenate(shards), source=str(folder))
    paths = files_in(folder, ".json", ".jsonl", ".xml", ".csv", ".parquet", ".gz", ".yaml")
    if len(paths) == 1:
        return read_file(paths[0], detections, options, found)
    hint = "".join(f" Give one file, such as {path}." for path in paths[:1])
    raise InputError(
        "format", f"{folder} is no folder of labels that mapdiff reads ({FORMATS}).{hint}"
    )
