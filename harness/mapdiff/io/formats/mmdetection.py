"""MMDetection's `preds` folder, from `DetInferencer`: a JSON file an image, named after it."""

from dataclasses import replace
from itertools import chain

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
        return _folder_of(source).holds_json_files(claims)
    return source.opening.startswith(b"{") and {"labels", "scores", "bboxes"} <= source.keys


def read(source: Source) -> Annotations:
    paths = _folder_of(source).files(".json")
    predictions = []
    for path, content in zip(paths, read_many(paths), strict=True):
        own = json_files.decode_content(path, content, _Prediction)
        if (
            len(
                {
                    len(part)
                    for part in (own.labels, own.scores, own.bboxes, own.masks or own.labels)
                }
            )
            > 1
        ):
            raise InputError("malformed", f"{path}: labels, scores and bboxes differ in length.")
        predictions.append(own)
    images = columns.images_of_files(paths)
    image = columns.image_of_rows(own.labels for own in predictions)
    classes, label = columns.classes_of(chain.from_iterable(own.labels for own in predictions))
    detections = Annotations(
        str(source.path),
        images,
        classes,
        image,
        label,
        json_files.box_columns(list(chain.from_iterable(own.bboxes for own in predictions))),
        columns.place_on_image(str(source.path), images, image),
        BoxFormat("xyxy"),
        score=np.fromiter(chain.from_iterable(own.scores for own in predictions), np.float64),
        class_numbers="positions",
        lists_classes=False,
    )
    masks = [mask for own in predictions for mask in own.masks or ()]
    if not masks or len(masks) != len(image):
        return detections
    if source.geometry == "mask":
        return replace(detections, geometry="mask", shapes=masks)
    return detections if source.geometry else note_unscored(detections, ["mask"])


def _folder_of(source: Source) -> Source:
    """The output folder holds `preds` beside `vis`."""
    inner = source.path / "preds"
    return replace(source, path=inner) if inner.is_dir() else source
