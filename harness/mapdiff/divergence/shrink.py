"""Making a scene as plain as it can be while something stays true of it.

Hypothesis shrinks the choices that built a scene. This works on the boxes themselves, so it also
serves scenes that came from elsewhere, and ends on round coordinates.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mapdiff.divergence.scene import Detection, Object, Scene, moved

_MOST_TIDIED = 24  # boxes; in a larger scene they are too many to read one by one anyway


def shrink(
    scene: Scene,
    holds: Callable[[Scene], bool],
    seconds: float,
    clock: Callable[[], float] = time.monotonic,
) -> Scene:
    """Take simpler scenes for as long as `holds` is true of one and there is time."""
    deadline = clock() + seconds
    tried = {scene}
    while True:
        for candidate in _simpler(scene):
            if clock() > deadline:
                return scene
            if candidate not in tried:
                tried.add(candidate)
                if _adds_nothing(candidate, scene) and holds(candidate):
                    scene = candidate
                    break
        else:
            return scene


def _adds_nothing(candidate: Scene, scene: Scene) -> bool:
    """Rounding must not bring in ties or duplicates, which would blur what the scene shows."""

    def repeats(of: Scene) -> int:
        return len(of.objects) - len({(item.box, item.image, item.label) for item in of.objects})

    return candidate.features <= scene.features and repeats(candidate) <= repeats(scene)


def _simpler(scene: Scene) -> Iterator[Scene]:
    """Yield scenes that are one step simpler: first with boxes removed, then with plainer values."""
    for name in ("objects", "detections"):
        rows = getattr(scene, name)
        length = len(rows)
        while length:
            starts = range(0, len(rows), length)
            for start in starts if len(starts) <= _MOST_TIDIED else (starts[0], starts[-1]):
                yield replace(scene, **{name: rows[:start] + rows[start + length :]})
            length //= 2
    yield from (replace(scene, federated=False), replace(scene, partial=False))
    yield replace(scene, unused_classes=0)
    if len(scene) > _MOST_TIDIED:
        return
    for item in scene.objects:
        for detection in scene.detections:
            objects = tuple(other for other in scene.objects if other is not item)
            detections = tuple(other for other in scene.detections if other is not detection)
            yield replace(scene, objects=objects, detections=detections)
    yield from _together(scene)
    for name in ("objects", "detections"):
        rows = getattr(scene, name)
        for index, row in enumerate(rows):
            for plainer in _plainer_rows(row):
                changed: Any = (*rows[:index], plainer, *rows[index + 1 :])
                yield replace(scene, **{name: changed})


def _together(scene: Scene) -> Iterator[Scene]:
    """Changes that only keep a match if they are made to every box."""

    def each(change: Callable[[Any], Any]) -> Scene:
        objects = tuple(map(change, scene.objects))
        detections = tuple(map(change, scene.detections))
        return replace(scene, objects=objects, detections=detections)

    rows: list[Object | Detection] = [*scene.objects, *scene.detections]
    for name in ("image", "label"):
        used = sorted({getattr(row, name) for row in rows})
        yield each(lambda row: row._replace(**{name: 1}))  # noqa: B023
        yield each(lambda row: row._replace(**{name: used.index(getattr(row, name)) + 1}))  # noqa: B023
    x, y = (min((row.box[axis] for row in rows), default=0) for axis in (0, 1))
    for left, up in ((x, y), (0, y), (x, 0)):
        yield each(lambda row: row._replace(box=moved(row.box, -left, -up)))  # noqa: B023


def _plainer_rows(row: Object | Detection) -> Iterator[Any]:
    for name, default in row._field_defaults.items():
        if name != "score":
            yield row._replace(**{name: default})
    for digits in (-1, 0, 1, 2):
        rounded = tuple(round(value, digits) for value in row.box)
        yield row._replace(box=tuple(int(v) if digits < 1 else v for v in rounded))  # type: ignore[arg-type]
    if isinstance(row, Detection) and row.score != round(row.score, 1):
        yield from (
            row._replace(score=score) for score in (0.9, 0.8, 0.7, 0.6, round(row.score, 2))
        )
