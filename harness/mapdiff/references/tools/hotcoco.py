"""hotcoco, a rewrite of pycocotools in Rust."""

from importlib import import_module

from mapdiff.references.tools import Answer, Json
from mapdiff.references.tools.pycocotools import summarise


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    tool = import_module("hotcoco")
    return summarise(tool.COCOeval, tool.COCO(dataset), dataset, results)
