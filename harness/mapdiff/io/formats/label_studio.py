"""Label Studio's JSON export: tasks with annotations and predictions, in percent of the image."""

from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from mapdiff.data.messages import InputError, counted
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.builder import Builder, around, turned
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files


class Value(Struct):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = None
    points: list[tuple[float, float]] | None = None
    rectanglelabels: list[str] | None = None
    polygonlabels: list[str] | None = None
    labels: list[str] | None = None


class Region(Struct):
    type: str = ""
    id: str | int | None = None
    value: Value | None = None
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


class Annotation(Struct):
    result: list[Region] = []
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    score: float | None = None


class Task(Struct):
    data: dict[str, Any]
    annotations: list[Annotation] = []
    predictions: list[Annotation | int] = []  # an export may give only their ids


def claims(source: Source) -> bool:
    return source.opening.startswith(b"[") and source.has_key("annotations", "predictions", "data")


def read(source: Source) -> Annotations:
    tasks = json_files.decode(source.path, list[Task])
    return read_tasks(tasks, str(source.path), source.is_detections)


def read_tasks(tasks: list[Task], source: str, detections: bool) -> Annotations:
    """Of a task's annotations, the one marked as ground truth counts, or else the last."""
    builder, several, unlabelled = Builder(source), 0, 0
    for index, task in enumerate(tasks):
        own = task.predictions if detections else task.annotations
        versions = [a for a in own if isinstance(a, Annotation) and not a.was_cancelled]
        several += len(versions) > 1
        unlabelled += not versions
        if versions:
            chosen = max(reversed(versions), key=lambda version: bool(version.ground_truth))
            add_task(builder, image_name(task, index), chosen, f"{source}, task {index + 1}")
    kind = "prediction" if detections else "annotation"
    if tasks and unlabelled == len(tasks):
        raise InputError("format", f"No task of {source} has {kind}s.")
    annotations = builder.build(lists_images=True)
    if several:
        rule = "the one marked as ground truth counts, or else the last"
        annotations = annotations.with_finding(
            "several-annotations", f"On {counted(several, 'task')} with several {kind}s, {rule}."
        )
    if unlabelled and not detections:
        annotations = annotations.with_finding(
            "unlabelled-images", f"Left out: {counted(unlabelled, 'task')} with no annotation."
        )
    return annotations


def image_name(task: Task, index: int) -> str:
    texts = (
        value for value in [task.data.get("image"), *task.data.values()] if isinstance(value, str)
    )
    address = unquote(next(texts, f"task {index + 1}"))
    return address.partition("?d=")[2] or address.partition("?")[0]


def add_task(builder: Builder, name: str, annotation: Annotation, place: str) -> None:
    sized = next((region for region in annotation.result if region.original_width), Region())
    builder.image(name, sized.original_width, sized.original_height)
    across, down = (sized.original_width or 0) / 100, (sized.original_height or 0) / 100
    # A shape and its label can be two entries with one id.
    labelled = {r.id for r in annotation.result if r.type == "labels"}
    for number, region in enumerate(annotation.result, 1):
        value = region.value or Value()
        names = value.rectanglelabels or value.polygonlabels or value.labels
        if not names or not (
            value.points or None not in (value.x, value.y, value.width, value.height)
        ):
            builder.skipped += {
                region.type: int(region.id not in labelled or region.type == "labels")
            }  # type: ignore[arg-type]
            continue
        if not across or not down:
            raise InputError(
                "malformed", f"{place}, region {number}: the image's size is not given."
            )
        x, y = (value.x or 0) * across, (value.y or 0) * down
        box = [x, y, x + (value.width or 0) * across, y + (value.height or 0) * down]
        corners = turned(box, value.rotation or 0, (x, y))
        if value.points:
            corners = around((px * across, py * down) for px, py in value.points)
        score = annotation.score if region.score is None else region.score
        for label in names:
            builder.box(label, corners, f"{place}, region {number}", score=score)
