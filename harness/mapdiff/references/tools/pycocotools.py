"""pycocotools, used as its own example uses it."""

from importlib import metadata
from typing import Any

from mapdiff.references.tools import Answer, Json, defined

TWELVE = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()


def version() -> str:
    import pycocotools.cocoeval  # noqa: F401

    return metadata.version("pycocotools")


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth: Any = COCO()
    truth.dataset = dataset
    truth.createIndex()
    return summarise(COCOeval(truth, truth.loadRes(results), "bbox"))


def summarise(run: Any) -> Answer:
    run.evaluate()
    run.accumulate()
    run.summarize()
    return Answer({name: defined(value) for name, value in zip(TWELVE, run.stats, strict=False)})
