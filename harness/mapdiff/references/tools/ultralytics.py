"""Ultralytics' own matching and AP, with no model.

The steps around them (the cap, duplicate labels, clipping) belong to its data loader and its
suppression, which need images and a network. So they are redone here, in plain loops.
"""

import inspect
import math
import os
import sys
from collections import Counter
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from traceback import walk_stack
from typing import Any, NamedTuple
from unittest.mock import MagicMock, patch

import numpy as np
from packaging.version import Version

from mapdiff.references.tools import Answer, Json, by_image, corners
from mapdiff.references.tools.ultralytics_shapes import overlaps


class _Scene(NamedTuple):
    """One image, as tensors."""

    detections: Any  # rows of x1, y1, x2, y2, score, class
    truth: Any  # rows of class, x1, y1, x2, y2
    overlaps: Any  # of their masks, keypoints or rotated boxes; None for plain boxes


# Old releases import these on the way to their metrics, for plots, logs and telemetry.
_UNUSED_PACKAGES = {
    *"IPython cpuinfo git hub_sdk hydra omegaconf pkg_resources scipy seaborn".split(),
    *"sentry_sdk tensorboard thop tqdm".split(),
}


class _UnusedPackages:
    """An import finder of last resort, so that such a release needs no packages of its own."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        asker = next(
            frame
            for frame, _ in walk_stack(sys._getframe(1))
            if "importlib" not in frame.f_code.co_filename
        )
        is_asked_by_tool = asker.f_globals["__name__"].partition(".")[0] == "ultralytics"
        if is_asked_by_tool and name.partition(".")[0] in _UNUSED_PACKAGES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> Any:
        return MagicMock(__path__=[], __spec__=spec, parse_version=Version)

    def exec_module(self, module: Any) -> None:
        pass


def set_up() -> None:
    if not hasattr(np, "trapz"):
        np.trapz = np.trapezoid  # type: ignore[attr-defined]  # the name that old releases call
    os.environ["HOME"] = os.environ["USERPROFILE"] = os.getcwd()  # they rewrite settings there
    sys.meta_path.append(_UnusedPackages())


def _released_before(release: str) -> bool:
    return Version(import_module("ultralytics").__version__) < Version(release)


def _module(new: str, old: str) -> Any:
    """Import one of its modules, which 8.0 moved out of `ultralytics.yolo`."""
    return import_module(f"ultralytics.{new if find_spec('ultralytics.engine') else old}")


def _validation() -> Any:
    return _module("models.yolo.detect.val", "yolo.v8.detect.val")


@cache
def _validator() -> Any:
    kind = _validation().DetectionValidator
    if not _released_before("8.1"):
        return kind(save_dir=Path.cwd(), args={"plots": False})
    # The first releases want a model's whole configuration. Matching reads only the thresholds.
    bare = kind.__new__(kind)
    bare.iouv = import_module("torch").linspace(0.5, 0.95, 10)
    return bare


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    scenes, scores = _scenes_of(dataset, results)
    notes = []
    if len(set(scores)) < len(scores):
        notes.append("Its sort is unstable, so it was handed tied scores already in order.")
    answer = Answer(_metrics_of(scenes, _untied(scores)), notes)
    if _released_before("8.4.176"):
        answer.with_ties_settled = _metrics_of(scenes, _untied(scores), settle_ties=True)
    return answer


def _scenes_of(dataset: Json, results: list[Json]) -> tuple[list[_Scene], list[float]]:
    import torch

    clips, by_outline = _released_before("8.3.168"), not _released_before("8.4.165")
    ordinary = [record for record in dataset["annotations"] if not record["iscrowd"]]
    labels = [_without_duplicates(records, by_outline) for records in by_image(dataset, ordinary)]
    cap = 300 if _released_before("8.4.135") else max([300, *map(len, labels)])

    def box(record: Json, image: Json) -> list[float]:
        if not clips:
            return corners(record)
        limits = [image.get("width", math.inf), image.get("height", math.inf)] * 2
        return [min(max(x, 0), limit) for x, limit in zip(corners(record), limits, strict=True)]

    scenes, scores, info = [], [], dataset.get("info", {})
    images = sorted(dataset["images"], key=lambda image: image["id"])
    for image, truth, detections in zip(images, labels, by_image(dataset, results), strict=True):
        best = sorted(detections, key=lambda record: -record["score"])[:cap]
        scores += [record["score"] for record in best]
        detection_rows = [[*box(r, image), r["score"], r["category_id"]] for r in best]
        truth_rows = [[r["category_id"], *box(r, image)] for r in truth]
        scenes.append(
            _Scene(
                torch.tensor(detection_rows).float().view(-1, 6),
                torch.tensor(truth_rows).float().view(-1, 5),
                overlaps(info, image, truth, best)
                if truth and best and "geometry" in info
                else None,
            )
        )
    return scenes, scores


def _without_duplicates(records: list[Json], by_outline: bool) -> list[Json]:
    def key(record: Json) -> tuple[float, ...]:
        x, y, width, height = record["bbox"]
        label = np.array([x + width / 2, y + height / 2, width, height], np.float32).tolist()
        outline = record.get("mapdiff_outline", 0) if by_outline else 0
        return record["category_id"], *label, outline

    first = {key(record): record for record in reversed(records)}
    return records if len(first) == len(records) else [first[k] for k in sorted(first)]


def _untied(scores: list[float]) -> list[float]:
    """The same scores, with the earlier of two equal ones raised by the least possible step."""
    raised, floor = list(scores), -math.inf
    for index in sorted(range(len(scores)), key=lambda index: (scores[index], -index)):
        raised[index] = floor = max(scores[index], math.nextafter(floor, math.inf))
    return raised


def _true_positives(detections: Any, truth: Any, iou: Any = None) -> Any:
    """`_process_batch` has had three signatures. With `iou`, it matches on that and not on the boxes."""
    if iou is not None:
        with patch.object(_validation(), "box_iou", lambda *_: iou):
            return _true_positives(detections, truth)
    process = _validator()._process_batch
    parameters = list(inspect.signature(process).parameters)
    if not len(detections) or not len(truth):
        return np.zeros((len(detections), 10), bool)
    if parameters[0] == "preds":
        predictions = {
            "bboxes": detections[:, :4],
            "conf": detections[:, 4],
            "cls": detections[:, 5],
        }
        return process(predictions, {"bboxes": truth[:, 1:], "cls": truth[:, 0]})["tp"]
    arguments = (truth,) if len(parameters) == 2 else (truth[:, 1:], truth[:, 0])
    return process(detections, *arguments).numpy()


def _true_positives_with_ties_settled(detections: Any, truth: Any, iou: Any) -> Any:
    """Of a detection's equally good objects, all but the last are hidden from the matcher."""
    iou = _validation().box_iou(truth[:, 1:], detections[:, :4]) if iou is None else iou
    iou = iou * (truth[:, :1] == detections[:, 5])
    values = iou.numpy()
    for column in values.T:
        column[np.flatnonzero(column == column.max(initial=0))[:-1]] = 0
    return _true_positives(detections, truth, iou)


def _metrics_of(scenes: list[_Scene], scores: list[float], settle_ties: bool = False) -> Json:
    classes = Counter(label for scene in scenes for label in scene.truth[:, 0].tolist())
    if not classes:
        return dict.fromkeys(["AP", "AP50", "AP75", "P", "R"])
    match = _true_positives_with_ties_settled if settle_ties else _true_positives
    _, _, precision, recall, _, ap, *_ = _module(
        "utils.metrics", "yolo.utils.metrics"
    ).ap_per_class(
        np.concatenate([match(*scene) for scene in scenes]),
        np.array(scores),
        np.concatenate([scene.detections[:, 5].numpy() for scene in scenes]),
        np.array(list(classes.elements())),
        names={},
    )
    values = {"AP": ap, "AP50": ap[:, 0], "AP75": ap[:, 5], "P": precision, "R": recall}
    return {name: float(by_class.mean()) for name, by_class in values.items()}
