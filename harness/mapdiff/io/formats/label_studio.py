"""Label Studio's JSON export: tasks with annotations and predictions, in percent of the image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, field

from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import Annotations
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.builder import Builder, around, around_ellipse, around_rotated
from mapdiff.io.formats.source import Source

_Size = tuple[float, float]


class _Value(Struct):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = field(name="radiusX", default=None)
    radius_y: float | None = field(name="radiusY", default=None)
    rotation: float | None = None
    points: list[tuple[float, float]] | None = None
    rectanglelabels: list[str] | None = None
    polygonlabels: list[str] | None = None
    ellipselabels: list[str] | None = None
    labels: list[str] | None = None
    score: float | None = None


class _Region(Struct):
    type: str = ""
    id: str | int | None = None
    value: _Value | None = None
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


class _Version(Struct):
    """One annotator's or one model's regions on a task."""

    result: list[_Region] = []
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    score: float | None = None


class _Task(Struct):
    data: dict[str, Any]
    annotations: list[_Version] = []
    predictions: list[_Version | int] = []  # an export may give only their ids

    def versions(self, is_detections: bool) -> list[_Version]:
        versions = self.predictions if is_detections else self.annotations
        return [v for v in versions if isinstance(v, _Version) and not v.was_cancelled]

    def size(self) -> _Size | None:
        """Models often leave the image's size out, so any version of the task may give it."""
        for version in (*self.versions(False), *self.versions(True)):
            for region in version.result:
                if region.original_width and region.original_height:
                    return region.original_width, region.original_height
        return None


def claims(source: Source) -> bool:
    if source.has_key("category_id", "coordinates"):
        return False
    has_versions = source.has_key("annotations", "predictions")
    return source.opening.startswith(b"[") and has_versions and source.has_key("data", "result")


def read(source: Source) -> Annotations:
    """Of a task's annotations, the one marked as ground truth counts, or else the last."""
    tasks, is_detections = source.records(_Task), source.is_detections
    kind = "prediction" if is_detections else "annotation"
    used = {n: task for n, task in enumerate(tasks, 1) if task.versions(is_detections)}
    if tasks and not used:
        raise InputError("format", f"No task of {source.path} has {kind}s.")
    chosen = {
        number: max(reversed(task.versions(is_detections)), key=lambda v: bool(v.ground_truth))
        for number, task in used.items()
    }
    # Where a size is missing, all boxes stay fractions, and the other side may supply the sizes.
    in_pixels = all(used[number].size() for number in chosen if chosen[number].result)
    builder = Builder(str(source.path), needs_scores=is_detections)
    for number, task in used.items():
        size = task.size()
        fields = {key: value for key, value in task.data.items() if key != "image"}
        width, height = size or (None, None)
        builder.image(_image_name(task, number), width, height, fields)
        _add_regions(builder, chosen[number], size, in_pixels, f"{source.path}, task {number}")

    annotations = builder.build(lists_images=True)
    if not in_pixels:
        annotations = replace(annotations, box_format=BoxFormat("xyxy", "fractions"))
    if several := sum(len(task.versions(is_detections)) > 1 for task in tasks):
        rule = "the one marked as ground truth counts, or else the last"
        message = f"On {counted(several, 'task')} with several {kind}s, {rule}."
        annotations = annotations.with_finding("several-annotations", message)
    if len(used) < len(tasks) and not is_detections:
        message = f"Left out: {counted(len(tasks) - len(used), 'task')} with no annotation."
        annotations = annotations.with_finding("unlabelled-images", message)
    return annotations


def _image_name(task: _Task, number: int) -> str:
    texts = (v for v in [task.data.get("image"), *task.data.values()] if isinstance(v, str))
    address = unquote(next(texts, f"task {number}"))
    return address.partition("?d=")[2] or address.partition("?")[0]


def _add_regions(
    builder: Builder, version: _Version, size: _Size | None, in_pixels: bool, task_place: str
) -> None:
    # A shape and its label can be two entries with one id.
    labelled = {region.id for region in version.result if region.type == "labels"}
    for number, region in enumerate(version.result, 1):
        value, place = region.value or _Value(), f"{task_place}, region {number}"
        names = value.rectanglelabels or value.polygonlabels or value.ellipselabels or value.labels
        corners = _corners_of(value, size or (1, 1))
        if not names or corners is None:
            if region.id not in labelled or region.type == "labels":
                builder.skipped[region.type] += 1
            continue
        if size is None and value.rotation:
            raise InputError("malformed", f"{place}: it is rotated, and the image has no size.")
        if size and not in_pixels:
            corners = [corner / side for corner, side in zip(corners, size * 2, strict=True)]
        scores = (s for s in (region.score, value.score, version.score) if s is not None)
        score = next(scores, None)
        for name in names:
            builder.box(name, corners, place, score=score, attributes={"id": region.id})


def _corners_of(value: _Value, size: _Size) -> Sequence[float] | None:
    across, down = size[0] / 100, size[1] / 100
    if value.points:
        return around((x * across, y * down) for x, y in value.points)
    if value.x is None or value.y is None:
        return None
    x, y, degrees = value.x * across, value.y * down, value.rotation or 0
    if value.radius_x is not None and value.radius_y is not None:
        # The editor saves an ellipse's centre, though its documentation says the top left corner.
        return around_ellipse((x, y), (value.radius_x * across, value.radius_y * down), degrees)
    if value.width is None or value.height is None:
        return None
    return around_rotated(
        [x, y, x + value.width * across, y + value.height * down], degrees, (x, y)
    )
