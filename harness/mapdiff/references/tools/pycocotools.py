"""pycocotools, used as its own example uses it."""

from importlib import import_module
from typing import Any

import numpy as np

from mapdiff.references.tools import BOX_METRICS, KEYPOINT_METRICS, Answer, Json, defined, iou_type


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    truth = import_module("pycocotools.coco").COCO()
    truth.dataset = dataset
    truth.createIndex()
    return summarise(import_module("pycocotools.cocoeval").COCOeval, truth, dataset, results)


def evaluate_files(labels: str, detections: str, info: Json) -> Answer:
    truth = import_module("pycocotools.coco").COCO(labels)
    evaluator = import_module("pycocotools.cocoeval").COCOeval
    return summarise(evaluator, truth, {"info": info}, detections)


def summarise(evaluator: Any, truth: Any, dataset: Json, results: list[Json] | str) -> Answer:
    """Run the steps that pycocotools and its rewrites share. `results` may be a file's path."""
    kind = iou_type(dataset)
    run = evaluator(truth, truth.loadRes(results), kind)
    if sigmas := dataset.get("info", {}).get("sigmas"):
        run.params.kpt_oks_sigmas = np.array(sigmas)
    run.evaluate()
    run.accumulate()
    run.summarize()
    names = KEYPOINT_METRICS if kind == "keypoints" else BOX_METRICS
    return Answer({name: defined(value) for name, value in zip(names, run.stats, strict=False)})
