"""MMDetection's `preds` folder, from `DetInferencer`: a JSON file an image, named after it."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec import Struct

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, RunLengths
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats import columns
from mapdiff.io.formats.source import Source
from mapdiff.io.geometries import note_unscored
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import read_many


class _Prediction(Struct, gc=False):
    labels: list[int]
    scores: list[float]
    bboxes: list[tuple[float, float, float, float]]
    masks: list[RunLengths] | None = None


def claims(source: Source) -> bool:
    if source.kind == "folder":
        folder = _folder_of(source)
        return folder.holds_json_files(claims, at_least=1 if folder.path.name == "preds" else 2)
    return source.opening.startswith(b"{") and {"labels", "scores", "bboxes"} <= source.keys


def read(source: Source) -> Annotations:
    paths = _folder_of(source).files(".json")
    predictions = list(map(_prediction_in, paths, read_many(paths)))
    images = columns.images_of_files(paths)
    image = columns.image_of_rows(p.labels for p in predictions)
    classes, label = columns.classes_of(chain.from_iterable(p.labels for p in predictions))
    detections = Annotations(
        str(source.path),
        images,
        classes,
        image,
        label,
        json_files.box_columns(list(chain.from_iterable(p.bboxes for p in predictions))),
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("xyxy"),
        score=np.fromiter(chain.from_iterable(p.scores for p in predictions), np.float64),
        class_numbers="positions",
        lists_classes=False,
    )
    masks = [mask for p in predictions for mask in p.masks or ()]
    if not masks or len(masks) != len(image):
        return detections
    if source.geometry == "mask":
        return replace(detections, geometry="mask", shapes=masks)
    return detections if source.geometry else note_unscored(detections, ["mask"])


def _prediction_in(path: Path, content: bytes) -> _Prediction:
    prediction = json_files.decode_content(path, content, _Prediction)
    lengths = {len(prediction.labels), len(prediction.scores), len(prediction.bboxes)}
    if prediction.masks:
        lengths.add(len(prediction.masks))
    if len(lengths) > 1:
        raise InputError("malformed", f"{path}: its lists differ in length.")
    return prediction


def _folder_of(source: Source) -> Source:
    """The output folder holds `preds` beside `vis`."""
    inner = source.path / "preds"
    return replace(source, path=inner) if inner.is_dir() else source
