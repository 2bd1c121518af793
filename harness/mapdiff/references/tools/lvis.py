"""The LVIS API. An image that lists no negative classes is taken as checked for all."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np

from mapdiff.references.tools import Answer, Json, defined, iou_type


def set_up() -> None:
    np.float = float  # type: ignore[attr-defined]  # an alias that it uses and NumPy dropped


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    lvis = import_module("lvis")
    has_bands = all(
        category.get("frequency") in ("r", "c", "f") for category in dataset["categories"]
    )
    if not has_bands:
        for category in dataset["categories"]:
            category["frequency"] = "f"
    for image in dataset["images"]:
        image.setdefault("neg_category_ids", [category["id"] for category in dataset["categories"]])
        image.setdefault("not_exhaustive_category_ids", [])
    dataset["annotations"] = [record for record in dataset["annotations"] if not record["iscrowd"]]
    Path("gt.json").write_text(json.dumps(dataset))
    Path("dt.json").write_text(json.dumps(results))
    run = lvis.LVISEval("gt.json", "dt.json", iou_type(dataset))
    run.run()
    names = {
        key: key.replace("@", "") if key == "AR@300" else key.partition("@")[0]
        for key in run.results
    }
    wanted = [key for key in names if has_bands or key not in ("APr", "APc", "APf")]
    return Answer({names[key]: defined(run.results[key]) for key in wanted})
