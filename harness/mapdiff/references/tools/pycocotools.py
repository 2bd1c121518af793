"""pycocotools, used as its own example uses it."""

from importlib import import_module
from typing import Any

import numpy as np

from mapdiff.references.tools import TEN, TWELVE, Answer, Json, defined, iou_type


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    truth = import_module("pycocotools.coco").COCO()
    truth.dataset = dataset
    truth.createIndex()
    return summarise(import_module("pycocotools.cocoeval").COCOeval, truth, dataset, results)


def summarise(evaluator: Any, truth: Any, dataset: Json, results: list[Json]) -> Answer:
    """The steps that its rewrites share."""
    run = evaluator(truth, truth.loadRes(results), kind := iou_type(dataset))
    if sigmas := dataset.get("info", {}).get("sigmas"):
        run.params.kpt_oks_sigmas = np.array(sigmas)
    run.evaluate()
    run.accumulate()
    run.summarize()
    names = TEN if kind == "keypoints" else TWELVE
    return Answer({name: defined(value) for name, value in zip(names, run.stats, strict=False)})
