"""pycocotools, used as its own example uses it."""

from importlib import import_module
from typing import Any

from mapdiff.references.tools import TWELVE, Answer, Json, defined


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    truth = import_module("pycocotools.coco").COCO()
    truth.dataset = dataset
    truth.createIndex()
    return summarise(import_module("pycocotools.cocoeval").COCOeval, truth, results)


def summarise(evaluator: Any, truth: Any, results: list[Json]) -> Answer:
    """The steps that its rewrites share."""
    run = evaluator(truth, truth.loadRes(results), "bbox")
    run.evaluate()
    run.accumulate()
    run.summarize()
    return Answer({name: defined(value) for name, value in zip(TWELVE, run.stats, strict=False)})
