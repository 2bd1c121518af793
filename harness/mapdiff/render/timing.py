"""The time that each stage of a model's run took."""

from typing import Any

from mapdiff.integrations.models.predict import STAGES, Prediction
from mapdiff.render.document import Table


def speed_table(prediction: Prediction) -> Table:
    images, total = len(prediction.truth.images), prediction.seconds.total()
    rows: Any = [
        [stage, float(prediction.seconds[stage]), 1000 * prediction.seconds[stage] / max(images, 1)]
        for stage in STAGES
    ]
    return Table(
        ["stage", "seconds", "ms an image"],
        rows,
        f"{images / max(total, 1e-9):,.1f} images a second, over {images:,} images",
    )
