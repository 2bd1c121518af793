"""The time that each stage of a model's run took."""

from mapdiff.integrations.models.predict import STAGES, Prediction
from mapdiff.render.document import Cell, Table


def speed_table(prediction: Prediction) -> Table:
    images, seconds = len(prediction.truth.images), prediction.seconds
    rows: list[list[Cell]] = [
        [stage, seconds[stage], 1000 * seconds[stage] / images] for stage in STAGES
    ]
    rate = images / max(sum(seconds.values()), 1e-9)
    title = f"{rate:,.1f} images a second, over {images:,} images"
    return Table(["stage", "seconds", "ms an image"], rows, title)
