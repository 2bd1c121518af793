"""A folder that only wraps files in another format: one file, or shards of one table."""

from dataclasses import replace
from pathlib import Path

from mapdiff.io.annotations import Annotations, concatenate
from mapdiff.io.formats import Source, read_source
from mapdiff.io.parsing.files import files_in
from mapdiff.progress import track


def shards_in(folder: Path) -> list[Path]:
    return files_in(folder, ".parquet", ".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")


def data_files_in(folder: Path) -> list[Path]:
    return files_in(folder, ".json", ".jsonl", ".xml", ".csv", ".parquet", ".gz", ".yaml", ".odgt")


def claims(source: Source) -> bool:
    return len(shards_in(source.path)) > 1 or len(_meant_files(source)) == 1


def read(source: Source) -> Annotations:
    if len(paths := shards_in(source.path)) > 1:
        shards = [read_source(replace(source, path=p)) for p in track(paths, "Reading shards")]
        return replace(concatenate(shards), source=str(source.path))
    return read_source(replace(source, path=_meant_files(source)[0]))


def _meant_files(source: Source) -> list[Path]:
    """The files of a folder that may be the side that is asked for."""
    paths = data_files_in(source.path)
    names = {path.name.lower() for path in paths}
    if "args.yaml" in names:  # a run of Ultralytics, whose other files are settings and logs
        return [path for path in paths if path.name.lower() == "predictions.json"]
    return paths
