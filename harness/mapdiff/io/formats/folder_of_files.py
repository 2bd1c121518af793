"""A folder that only wraps files in another format: one file, or shards of one table."""

import re
from dataclasses import replace
from pathlib import Path

from mapdiff.io.annotations import Annotations, concatenate
from mapdiff.io.formats import Source, read_source
from mapdiff.io.formats.label_folders import SPLIT_NAME
from mapdiff.io.metadata.splits import sole_split
from mapdiff.io.parsing.files import files_in
from mapdiff.progress import track


def shards_in(folder: Path) -> list[Path]:
    return files_in(folder, ".parquet", ".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")


def data_files_in(folder: Path) -> list[Path]:
    return files_in(folder, ".json", ".jsonl", ".xml", ".csv", ".parquet", ".gz", ".yaml", ".odgt")


def claims(source: Source) -> bool:
    return len(shards_in(source.path)) > 1 or len(_meant_files(source)) == 1


def read(source: Source) -> Annotations:
    if len(paths := shards_in(source.path)) <= 1:
        return read_source(replace(source, path=_meant_files(source)[0]))
    if not source.is_detections and len(splits := _by_split(paths)) > 1:
        unsplit = replace(source, options=replace(source.options, split=None))
        parts = {name: _read_shards(own, unsplit) for name, own in splits.items()}
        images = {name: part.images for name, part in parts.items()}
        if split := sole_split(images, source.path, source.options, source.detections):
            return replace(parts[split], split=split)
    return _read_shards(paths, source)


def _by_split(paths: list[Path]) -> dict[str, list[Path]]:
    """The shards of each split, if all are named as in test-00000-of-00002.parquet."""
    splits: dict[str, list[Path]] = {}
    for path in paths:
        if not SPLIT_NAME.match(path.name):
            return {}
        splits.setdefault(re.split(r"[-.]|_\d", path.name)[0], []).append(path)
    return splits


def _read_shards(paths: list[Path], source: Source) -> Annotations:
    parts = [replace(source, path=path) for path in paths]
    if all(part.kind == "parquet" for part in parts):
        from mapdiff.io.formats import hugging_face

        if all(map(hugging_face.claims, parts)):
            return hugging_face.read_shards(paths, source)
    shards = [read_source(part) for part in track(parts, "Reading shards")]
    return replace(concatenate(shards), source=str(source.path))


def _meant_files(source: Source) -> list[Path]:
    """The files of a folder that may be the side that is asked for."""
    paths = data_files_in(source.path)
    names = {path.name.lower() for path in paths}
    if "args.yaml" in names:  # a run of Ultralytics, whose other files are settings and logs
        return [path for path in paths if path.name.lower() == "predictions.json"]
    return paths
