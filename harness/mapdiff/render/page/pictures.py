"""One mistake as a JPEG file: on its image if that is at hand, and otherwise on a blank canvas."""

import io
from typing import NamedTuple

import numpy as np
import PIL.Image
from PIL import ImageDraw

from mapdiff.analysis.errors.scored import NONE, Scored
from mapdiff.analysis.report.examples import Example
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import BoxRows
from mapdiff.render.colours import SKY, YELLOW
from mapdiff.render.page.photos import Photos, canvas_sizes

_WIDTH, _HEIGHT = 400, 300
_FRAME = np.array([_WIDTH, _HEIGHT])
_CANVAS, _OUTSIDE = "#5c6470", "#30343b"
_MOST_ZOOM = 14  # times the whole image


class _View(NamedTuple):
    """The point of the image at the picture's top left, and the picture's pixels in one of its."""

    origin: Floats
    scale: float

    def place(self, points: Floats) -> Floats:
        return np.clip((np.reshape(points, (-1, 2)) - self.origin) * self.scale, -20, 2 * _WIDTH)

    def rectangle(self, corners: Floats) -> list[float]:
        return np.sort(self.place(corners), axis=0).ravel().tolist()


def picture_of(scored: Scored, example: Example, photos: Photos, threshold: float) -> bytes:
    """Labels are blue and detections yellow. The one in question is heavy, under its partner."""
    objects, detections = (scored.objects, SKY), (scored.detections, YELLOW)
    (rows, colour), (partners, partner_colour) = (
        (detections, objects) if example.is_detection else (objects, detections)
    )
    image = int(rows.image[example.row])
    photo, box = photos.open(image), _corners(rows, example.row)
    size = canvas_sizes(scored.data)[:, image]
    if not np.isfinite(size).all():
        size = np.array(photo.size) if photo else 2 * box.max(axis=0)
    if example.partner != NONE:
        box = np.vstack([box, _corners(partners, example.partner)])
    view = _view_around(box, size)
    canvas = _background(photo, size, view)

    pen = ImageDraw.Draw(canvas)
    for side, side_colour in (objects, detections):
        span = side.span(range(image, image + 1))
        shown = np.arange(span.start, span.stop)
        if side is scored.detections:
            shown = shown[scored.detections.score[shown] >= threshold]
        for row in shown.tolist():
            _draw(pen, view, side, row, side_colour, 1)
    _draw(pen, view, rows, example.row, "black", 7)
    _draw(pen, view, rows, example.row, colour, 5)
    if example.partner != NONE:
        _draw(pen, view, partners, example.partner, partner_colour, 2)
    content = io.BytesIO()
    canvas.save(content, "JPEG", quality=82, subsampling=0)
    return content.getvalue()


def _corners(rows: BoxRows, row: int) -> Floats:
    return rows.boxes[row : row + 1].xyxy().reshape(2, 2)


def _view_around(points: Floats, size: Floats) -> _View:
    """About twice the points' extent, within the image as far as that fits."""
    needed, whole = (2.2 * np.ptp(points, axis=0) / _FRAME).max(), 1.05 * (size / _FRAME).max()
    scale = 1 / max(min(needed, whole), whole / _MOST_ZOOM, 1e-9)
    half, middle = _FRAME / scale / 2, (points.min(axis=0) + points.max(axis=0)) / 2
    centre = np.clip(middle, np.minimum(half, size / 2), np.maximum(size - half, size / 2))
    return _View(centre - half, float(scale))


def _background(photo: PIL.Image.Image | None, size: Floats, view: _View) -> PIL.Image.Image:
    if photo is None:
        canvas = PIL.Image.new("RGB", (_WIDTH, _HEIGHT), _OUTSIDE)
        ImageDraw.Draw(canvas).rectangle(view.rectangle(np.array([0, 0, *size])), _CANVAS)
        return canvas
    ends = np.array([view.origin, view.origin + _FRAME / view.scale])
    extent = (ends * photo.size / np.maximum(size, 1e-9)).ravel().tolist()
    return photo.transform(
        (_WIDTH, _HEIGHT),
        PIL.Image.Transform.EXTENT,
        extent,
        PIL.Image.Resampling.BILINEAR,
        fillcolor=_OUTSIDE,
    )


def _draw(
    pen: ImageDraw.ImageDraw, view: _View, rows: BoxRows, row: int, colour: str, width: int
) -> None:
    if rows.shapes is None:
        left, top, right, bottom = view.rectangle(_corners(rows, row))
        out = width // 2  # Pillow draws a rectangle's outline inwards
        pen.rectangle([left - out, top - out, right + out, bottom + out], None, colour, width)
        return
    points = view.place(rows.shapes.marks(row))
    radius = width / 2 + (1.5 if len(points) < 200 else 0)  # keypoints are few, outlines are dense
    for x, y in np.unique(points.round(), axis=0).tolist():
        pen.ellipse([x - radius, y - radius, x + radius, y + radius], colour)
