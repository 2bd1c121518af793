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
    return files_in(folder, ".json", ".jsonl", ".xml", ".csv", ".parquet", ".gz", ".yaml")


def claims(source: Source) -> bool:
    return len(shards_in(source.path)) > 1 or len(data_files_in(source.path)) == 1


def read(source: Source) -> Annotations:
    if len(paths := shards_in(source.path)) > 1:
        shards = [read_source(replace(source, path=p)) for p in track(paths, "Reading shards")]
        return replace(concatenate(shards), source=str(source.path))
    return read_source(replace(source, path=data_files_in(source.path)[0]))
