"""Settling the layout of boxes, and the score's column, in formats whose tools write several.

The numbers themselves rule layouts out. Among those that remain, the one under which the boxes
clearly fit the other side's is taken. That cannot tell two sides that are misread alike.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, could_be_corners
from mapdiff.io.box_format import LAYOUTS
from mapdiff.io.evidence import confident_sample
from mapdiff.io.joining.assemble import assemble, images_of, in_pixels

_CLEAR_LEAD = 0.05  # in mean IoU
_ROWS_TO_DOUBT_A_HEADING = 20


class _Trial(NamedTuple):
    labels: Annotations
    detections: Annotations
    iou: Floats  # of each sampled detection with its best object

    @property
    def fit(self) -> float:
        return float(self.iou.mean()) if len(self.iou) else 0.0

    @property
    def is_uniform(self) -> bool:
        return self.labels.box_format.layout == self.detections.box_format.layout


def settle_layouts(
    labels: Annotations, detections: Annotations, image_of: Ints
) -> tuple[Annotations, Annotations]:
    """Both sides, each with one layout.

    Raises:
        InputError: Several readings remain, and they give different overlaps.
    """
    sizes = np.append(images_of(labels).size, [[np.inf], [np.inf]], axis=1)
    label_versions = _versions(labels, sizes[:, labels.image], is_labels=True)
    detection_sizes = sizes[:, np.append(np.maximum(image_of, -1), -1)[detections.image]]
    by_score_column = [
        _versions(rows, detection_sizes, is_labels=False)
        for rows in filter(None, (detections, detections.other_score_column))
    ]
    if len(label_versions) == sum(map(len, by_score_column)) == 1:
        return label_versions[0], by_score_column[0][0]

    trials = [t for own in by_score_column for t in _trials(label_versions, own, image_of)]
    remaining = _not_ruled_out(trials)
    if detections.saved_by_yolo and max(trial.fit for trial in remaining) < 0.3:
        # Rows that are valid as YOLO's stay so, unless another reading really fits.
        remaining = _not_ruled_out([t for t in trials if t.detections.saved_by_yolo])
    first = remaining[0]
    if _doubt_is_harmless(remaining):
        return first.labels, first.detections
    raise _ask(remaining)


def _versions(side: Annotations, size: Floats, is_labels: bool) -> list[Annotations]:
    """The side under each layout that its own numbers allow."""
    layouts = _possible_layouts(side, size, is_labels) if side.open_layouts else []
    return [
        replace(side, box_format=side.box_format._replace(layout=layout), other_score_column=None)
        for layout in layouts or [side.box_format.layout]
    ]


def _possible_layouts(side: Annotations, size: Floats, is_labels: bool) -> list[str]:
    numbers, units = side.numbers, side.box_format.units
    if not numbers.size:
        return []
    if "xyxy" in side.open_layouts and _must_be_corners(numbers):
        return ["xyxy"]
    if side.open_layouts == ("xywh",):  # a table's `bbox`, under which people also write corners
        return ["xywh", "xyxy"] if _is_beyond_chance(*np.split(numbers, 2)) else ["xywh"]
    if units in ("fractions", "unsized"):
        size = np.ones_like(size)
    near, sides = numbers[:2], numbers[2:]
    corners_overrun = (near + sides > 1.05 * size).any(axis=0).mean()
    centres_overrun = ((near < 0.4 * sides) | (near + 0.4 * sides > size)).any(axis=0).mean()
    if "xyxy" not in side.open_layouts and units == "pixels":
        # The headings x, y, w and h mean a corner, unless only centres keep the labels inside.
        doubtful = is_labels and corners_overrun > 0.05 and centres_overrun <= 0.01
        doubtful = doubtful or _is_beyond_chance(0.45 * sides, near)
        return list(side.open_layouts if doubtful else side.open_layouts[:1])
    possible = {
        "xyxy": could_be_corners(numbers, 0.9),
        "xywh": not (is_labels and corners_overrun > 0.05 and centres_overrun <= 0.01),
        "cxcywh": centres_overrun <= 0.05,
    }
    return [layout for layout in side.open_layouts if possible.get(layout, True)]


def _is_beyond_chance(low: Floats, high: Floats) -> bool:
    """Whether one pair of numbers exceeds another so steadily that a heading is in doubt."""
    if low.shape[1] < _ROWS_TO_DOUBT_A_HEADING or (high < low).any(axis=0).mean() > 0.02:
        return False
    return _must_be_corners(np.vstack([low, high]))


def _must_be_corners(numbers: Floats) -> bool:
    """Whether the last two numbers exceed the first two far more often than sizes would by chance.

    The sizes of large objects also exceed their corners, but then they exceed any row's corner.
    """
    count = numbers.shape[1]
    failures = np.count_nonzero((numbers[2:] < numbers[:2]).any(axis=0))
    share_above = [
        1 - np.searchsorted(np.sort(far), near) / count
        for near, far in zip(numbers[:2], numbers[2:], strict=True)
    ]
    by_chance = float(np.sum(1 - share_above[0] * share_above[1]))
    if not failures:
        return by_chance >= min(7, 0.2 * count)
    return bool(failures <= min(0.02 * count, by_chance / 20))


def _trials(
    label_versions: list[Annotations], versions: list[Annotations], image_of: Ints
) -> list[_Trial]:
    sample = confident_sample(assemble(label_versions[0], versions[0], image_of))
    images, objects, sampled = sample.data.images, sample.data.objects, sample.data.detections
    trials = []
    for labels in label_versions:
        ours = in_pixels(labels, objects.image, images, objects.position)
        for detections in versions:
            theirs = in_pixels(detections, sampled.image, images, sampled.position)
            iou = sample.with_boxes(ours, theirs).best_iou if len(sample) else np.zeros(0)
            trials.append(_Trial(labels, detections, iou))
    return trials


def _not_ruled_out(trials: list[_Trial]) -> list[_Trial]:
    best = max(trial.fit for trial in trials)
    close = [trial for trial in trials if trial.fit > best - _CLEAR_LEAD]
    both_open = trials[0].labels.open_layouts and trials[0].detections.open_layouts
    uniform = [trial for trial in close if trial.is_uniform]
    if not (both_open and uniform):
        return close
    # Two sides that are misread alike fit as well as two that are read right, or better.
    columns = {trial.detections.score_column for trial in uniform}
    return [t for t in trials if t.is_uniform and t.detections.score_column in columns]


def _doubt_is_harmless(trials: list[_Trial]) -> bool:
    """Whether no reading finds anything, or corners give the very overlaps that the others do."""
    first, *others = trials
    if all(trial.iou.max(initial=0) < 0.1 for trial in trials):
        return True
    are_corners = first.is_uniform and first.labels.box_format.layout == "xyxy"
    return all(are_corners and np.array_equal(first.iou, other.iou) for other in others)


def _ask(trials: list[_Trial]) -> InputError:
    labels_vary = len({trial.labels.box_format for trial in trials}) > 1
    layouts_vary = len({trial.detections.box_format.layout for trial in trials}) > 1
    columns_vary = len({trial.detections.score_column for trial in trials}) > 1
    choices = []
    layouts: dict[str, None] = {}
    for labels, detections, _ in trials:
        words = []
        if layouts_vary or columns_vary:
            words += ["--boxes", detections.box_format.layout]
            layouts[detections.box_format.layout] = None
        if labels.open_layouts:
            words += ["--gt-boxes", labels.box_format.layout]
        if labels_vary:
            layouts[labels.box_format.layout] = None
        if columns_vary:
            words += ["--score-column", str(detections.score_column)]
        choices.append(words)
    sources = [trials[0].labels.source] if labels_vary else []
    if layouts_vary or columns_vary:
        sources.append(trials[0].detections.source)
    either = " or ".join(f"{layout} ({LAYOUTS[layout]})" for layout in layouts)
    if columns_vary:
        either += ", with the score first or last"
    flag = "--boxes" if layouts_vary or columns_vary else "--gt-boxes"
    message = f"The boxes of {' and '.join(sources)} may be {either}. Say which with {flag}."
    return InputError("box-spelling", message, choices=choices)
