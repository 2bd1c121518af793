"""torchmetrics' MeanAveragePrecision, with its default backend, on float64 tensors."""

from importlib import import_module
from typing import Any

from mapdiff.references.tools import BOX_METRICS, Answer, Json, by_image, defined

_KEYS = "map map_50 map_75 map_small map_medium map_large mar_1 mar_10 mar_100 mar_small mar_medium mar_large"


def evaluate(dataset: Json, results: list[Json]) -> Answer:
    import torch

    def tensors(records: list[Json], **keys: str) -> dict[str, Any]:
        def column(key: str) -> Any:
            whole = key in ("category_id", "iscrowd")
            return torch.tensor(
                [r[key] for r in records], dtype=torch.int64 if whole else torch.float64
            )

        columns = {name: column(key) for name, key in keys.items()}
        return {"boxes": column("bbox").view(-1, 4), "labels": column("category_id"), **columns}

    metric = import_module("torchmetrics.detection").MeanAveragePrecision(box_format="xywh")
    metric.update(
        [tensors(records, scores="score") for records in by_image(dataset, results)],
        [
            tensors(r, iscrowd="iscrowd", area="area")
            for r in by_image(dataset, dataset["annotations"])
        ],
    )
    values = metric.compute()
    return Answer(
        {name: defined(values[key]) for name, key in zip(BOX_METRICS, _KEYS.split(), strict=True)}
    )
