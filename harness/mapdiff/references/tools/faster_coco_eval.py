"""faster-coco-eval, a rewrite of pycocotools in C++."""

from importlib import import_module

from mapdiff.references.tools import Answer, Json
from mapdiff.references.tools.pycocotools import summarise


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    tool = import_module("faster_coco_eval")
    return summarise(tool.COCOeval_faster, tool.COCO(dataset), dataset, results)
