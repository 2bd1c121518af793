"""COCO's JSON files: a data set, a list of results, or results as JSON Lines."""

from functools import partial

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import coco_shapes
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import blocks_of, read_bytes
from mapdiff.progress import track


def claims(source: Source) -> bool:
    """JSON with some of COCO's own keys, so that a damaged COCO file gets COCO's errors."""
    if source.is_json_lines:
        return _has_records(source) and {"image_id", "category_id", "score"} <= source.keys
    if source.opening.startswith(b"["):
        is_table = source.has_key("xmin", "x1", "left")
        return not source.keys or (source.has_key("image_id", "category_id") and not is_table)
    return source.has_key("images", "annotations", "categories", "info", "licenses", "category_id")


def read(source: Source) -> Annotations:
    path, held = source.path, coco_shapes.geometries_in(source.opening)
    array = None
    if source.opening.startswith(b"["):
        decode = json_files.decode_in_chunks
        array = json_files.array_chunks(blocks_of(path, json_files.CHUNK_BYTES))
    elif (
        _has_records(source)
        and source.has_key("score")
        and not source.has_key("annotations", "images")
    ):
        decode = json_files.decode_lines
    else:
        text = read_bytes(path)
        whole = partial(json_files.decode_content, path, text)
        return coco_shapes.dataset_from(whole, str(path), source.geometry, held, text)
    chunks = path.stat().st_size // json_files.CHUNK_BYTES + 1
    return coco_shapes.results_from(
        lambda record: track(decode(path, record), "Reading detections", chunks),
        str(path),
        source.geometry,
        held,
        array,
    )


def _has_records(source: Source) -> bool:
    return source.has_key("bbox") or bool(coco_shapes.geometries_in(source.opening))
