"""COCO's JSON files: a data set, a list of results, or results as JSON Lines."""

from functools import partial

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import coco_shapes
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import read_bytes
from mapdiff.progress import track


def claims(source: Source) -> bool:
    """Any JSON but LabelMe's and Label Studio's, so that a damaged COCO file gets COCO's errors."""
    if not source.opening.startswith(b"["):
        return not source.has_key("shapes", "imagePath", "imageData")
    return _has_records(source) or not source.has_key("annotations", "predictions", "data")


def read(source: Source) -> Annotations:
    path, held = source.path, coco_shapes.geometries_in(source.opening)
    if source.opening.startswith(b"["):
        decode = json_files.decode_in_chunks
    elif (
        _has_records(source)
        and source.has_key("score")
        and not source.has_key("annotations", "images")
    ):
        decode = json_files.decode_lines
    else:
        whole = partial(json_files.decode_content, path, read_bytes(path))
        return coco_shapes.dataset_from(whole, str(path), source.geometry, held)
    chunks = path.stat().st_size // json_files.CHUNK_BYTES + 1
    return coco_shapes.results_from(
        lambda record: track(decode(path, record), "Reading detections", chunks),
        str(path),
        source.geometry,
        held,
    )


def _has_records(source: Source) -> bool:
    return source.has_key("bbox") or bool(coco_shapes.geometries_in(source.opening))
