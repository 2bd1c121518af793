"""One box in its surroundings, on its image if that is at hand and otherwise on a blank canvas."""

import io
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image
from PIL import ImageDraw

from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.io.parsing.image_files import open_image
from mapdiff.render.figures import SKY, YELLOW

if TYPE_CHECKING:
    from mapdiff.analysis.errors.examples import Example

WIDTH, HEIGHT = 400, 300
CANVAS, OUTSIDE = "#5c6470", "#30343b"


def photo_at(path: Path | None) -> Any:
    with suppress(InputError):
        return path and open_image(path)
    return None


def picture_of(data: Dataset, example: "Example", path: Path | None) -> bytes:
    """A JPEG. Objects are blue and detections yellow; those of other classes are thin."""
    photo, box = photo_at(path), np.array(example.box).reshape(2, 2)
    size = data.images.size[:, example.image]
    size = (
        size if np.isfinite(size).all() else np.array(photo.size if photo else box.max(axis=0) * 2)
    )
    scale = 1 / max(
        min(
            (np.ptp(box, axis=0) * 2.2 / (WIDTH, HEIGHT)).max(),
            (size / (WIDTH, HEIGHT)).max() * 1.05,
        ),
        0.12,
    )
    half = np.array([WIDTH, HEIGHT]) / scale / 2
    origin = (
        np.clip(box.mean(axis=0), np.minimum(half, size / 2), np.maximum(size - half, size / 2))
        - half
    )

    def place(corners: Floats) -> list[float]:
        ends = np.sort((np.reshape(corners, (2, 2)) - origin) * scale, axis=0)
        return ends.clip(-20, 2 * WIDTH).ravel().tolist()

    canvas = PIL.Image.new("RGB", (WIDTH, HEIGHT), OUTSIDE)
    ImageDraw.Draw(canvas).rectangle(place(np.array([0, 0, *size])), CANVAS)
    if photo:
        view = (
            (np.array([origin, origin + 2 * half]) * photo.size / np.maximum(size, 1))
            .ravel()
            .tolist()
        )
        canvas = photo.transform(
            canvas.size,
            PIL.Image.Transform.EXTENT,
            view,
            PIL.Image.Resampling.BILINEAR,
            fillcolor=OUTSIDE,
        )
    pen, images = ImageDraw.Draw(canvas), range(example.image, example.image + 1)
    objects, found = (
        data.objects[data.objects.span(images)],
        data.detections[data.detections.span(images)],
    )
    found = found[np.argsort(-found.score)[: len(objects) + 2]]
    for rows, colour in ((objects, SKY), (found, YELLOW)):
        for row, (corners, label) in enumerate(zip(rows.boxes.xyxy(), rows.label, strict=True)):
            width = 2 if label == example.label else 1
            if not rows.shapes:
                pen.rectangle(place(corners), outline=colour, width=width)
                continue
            radius = width * (2 if data.geometry == "keypoints" else max(0.5, scale / 4))
            for x, y in ((rows.shapes.marks(row) - origin) * scale).tolist():
                pen.ellipse([x - radius, y - radius, x + radius, y + radius], colour)
    frame = 5 if data.geometry == "box" else 1  # around a shape, it only points
    outer = [x + d for x, d in zip(place(box), (-2, -2, 2, 2), strict=True)]
    pen.rectangle(outer, outline="black", width=frame + 4 if frame > 1 else 0)
    pen.rectangle(place(box), outline=SKY if example.score is None else YELLOW, width=frame)
    content = io.BytesIO()
    canvas.save(content, "JPEG", quality=82, subsampling=0)
    return content.getvalue()
