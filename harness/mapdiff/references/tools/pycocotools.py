"""pycocotools, used as its own example uses it."""

import json
from importlib import import_module
from pathlib import Path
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
    kind, info = iou_type(dataset), dataset.get("info", {})
    params = info.get("params", {})
    if params.get("without_boxes"):
        results = _without_boxes(results)
    run = evaluator(truth, truth.loadRes(results), kind)
    if sigmas := params.get("sigmas") or info.get("sigmas"):
        run.params.kpt_oks_sigmas = np.array(sigmas)
    _set_params(run.params, params)
    run.evaluate()
    run.accumulate()
    run.summarize()
    names = KEYPOINT_METRICS if kind == "keypoints" else BOX_METRICS
    if "max_dets" in params:
        names = [*names[:6], *(f"AR{count}" for count in params["max_dets"]), *names[9:]]
    answer = Answer({name: defined(value) for name, value in zip(names, run.stats, strict=False)})
    if 100 not in params.get("max_dets", [100]):
        precision = run.eval["precision"][..., 0, -1]
        counted = precision[precision >= 0]
        answer.metrics["AP"] = float(counted.mean()) if counted.size else None
        answer.notes.append("It prints no AP for this cap, so that is the mean of its precisions.")
    return answer


def _without_boxes(results: list[Json] | str) -> list[Json]:
    """Detectron2 and MMDetection delete the boxes of masks, so that a mask's size is its own area."""
    records = json.loads(Path(results).read_bytes()) if isinstance(results, str) else results
    return [{key: value for key, value in each.items() if key != "bbox"} for each in records]


def _set_params(target: Any, params: Json) -> None:
    if "use_cats" in params:
        target.useCats = int(params["use_cats"])
    if "max_dets" in params:
        target.maxDets = params["max_dets"]
    if "sizes" in params:
        small, large = (side**2 for side in params["sizes"])
        changed = {"small": [0, small], "medium": [small, large], "large": [large, 1e10]}
        ranges = dict(zip(target.areaRngLbl, target.areaRng, strict=True))
        target.areaRng = [changed.get(label, own) for label, own in ranges.items()]
