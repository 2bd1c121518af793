"""One image's network output as scored boxes."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError, counted
from mapdiff.integrations.models.placement import Size
from mapdiff.io.options import PathName
from mapdiff.io.parsing.files import read_text

# heads    YOLOv3's raw grids, one for each scale
# yolov5   N rows of centre, size, objectness and class probabilities
# yolov8   N columns of centre, size and class probabilities
# final    N rows of corners, score and class, which need no NMS
# rt-detr  N rows of centre and size as fractions, then score and class or class probabilities
Layout = Literal["heads", "yolov5", "yolov8", "final", "rt-detr"]
WITHOUT_NMS: tuple[Layout, ...] = ("final", "rt-detr")

MIN_SCORE = 0.001
_COARSEST_STRIDE = 32
_MOST_FINAL_ROWS = 1000
_LARGEST_EXPONENT = 20  # a box that is wider still would be clipped to the image anyway


class Candidates(NamedTuple):
    """Scored boxes, one row each. `boxes` holds corners in the pixels of the network's input."""

    boxes: Floats
    scores: Floats
    classes: Ints

    def take(self, rows: Any) -> "Candidates":
        """Return the candidates at these rows, given as indices or as a mask."""
        return Candidates(self.boxes[rows], self.scores[rows], self.classes[rows])


def read_anchors(path: PathName) -> Floats:
    """Read Darknet's anchors.

    Args:
        path: A file with `w,h, w,h, ...`, smallest first, alone or as the `anchors=` line of a .cfg.

    Returns:
        A row of width and height for each anchor.

    Raises:
        InputError: The file does not hold pairs of positive numbers.
    """
    text = read_text(Path(path))
    line = re.search(r"(?im)^\s*anchors\s*=(.*)", text)
    words = re.findall(r"[^\s,;()[\]]+", line[1] if line else text)
    are_sizes = all(re.fullmatch(r"\d{1,6}(\.\d*)?", word) and float(word) for word in words)
    if not words or len(words) % 2 or not are_sizes:
        message = f"{path} must hold pairs of a width and a height, as in 10,13, 16,30."
        raise InputError("anchors", message)
    return np.array(words, float).reshape(-1, 2)


def decode(
    outputs: Sequence[Floats],
    classes: int,
    anchors: Floats | None = None,
    input_size: Size | None = None,
    min_score: float = MIN_SCORE,
    softmax: bool = False,
    multi_label: bool = True,
    layout: Layout | None = None,
) -> Candidates:
    """Turn one image's network output into scored boxes, before NMS.

    Args:
        outputs: Raw YOLOv3 heads in any order, or one array that the network has decoded itself.
            None of them has a batch axis.
        classes: How many classes the model has.
        anchors: For raw heads, the widths and heights in input pixels, smallest first.
        input_size: The network's width and height. For raw heads it is by default 32 times the
            coarsest grid. "rt-detr" needs it.
        min_score: Lower scores are dropped.
        softmax: Raw class scores go through a softmax, not through sigmoids.
        multi_label: A box is listed for every class that passes, not only for its best.
        layout: "heads", "yolov5", "yolov8", "final" or "rt-detr". By default the shape decides,
            which it cannot for "rt-detr".

    Returns:
        Corners in the input's pixels, scores and class indices.

    Raises:
        InputError: The shapes do not fit the classes and anchors, or the output has NaN in it.

    Example:
        >>> yolov8 = np.array([[20.0], [10.0], [8.0], [4.0], [0.0], [0.9]])
        >>> decode([yolov8], classes=2).boxes.tolist()
        [[16.0, 8.0, 24.0, 12.0]]
    """
    layout = layout or layout_of(outputs, classes)
    if layout == "heads":
        heads = _arranged(outputs, anchors, classes)
        groups = np.split(np.reshape(np.asarray(anchors), (-1, 2)), len(heads))[::-1]
        size = input_size or input_size_of(outputs, anchors, classes)
        parts = [
            decode_head(head, group, size, min_score, softmax, multi_label)
            for head, group in zip(heads, groups, strict=True)
        ]
        return Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    output = _without_nan(outputs[0])
    if layout == "final":
        return _final_rows(output, classes, min_score)
    if layout == "rt-detr":
        return _rt_detr_rows(output, classes, input_size, min_score)
    rows = output.T if layout == "yolov8" else output
    scores = rows[:, 4:] if layout == "yolov8" else rows[:, 5:] * rows[:, 4:5]
    return _candidates(rows, scores, min_score, multi_label)


def layout_of(outputs: Sequence[Floats], classes: int) -> Layout:
    """Tell the layout from the shapes, for a model that does not declare it."""
    output = outputs[0]
    if output.ndim != 2:
        return "heads"
    rows, columns = output.shape
    # A one-class YOLOv5 has six columns too, and its class probability may be exactly 1.
    is_one_class_yolov5 = classes == 1 and columns == 6 and (output[:, 5] == 1).all()
    if _ends_in_class(output) and rows <= _MOST_FINAL_ROWS and not is_one_class_yolov5:
        return "final"
    if rows == 4 + classes:
        return "yolov8"
    if columns == 5 + classes:
        return "yolov5"
    raise InputError(
        "head-shape",
        f"The output has the shape {rows} x {columns}. For {counted(classes, 'class')} it should"
        f" be N x {5 + classes} (YOLOv5) or {4 + classes} x N (YOLOv8)."
        " Give the model's classes with --class-names.",
    )


def input_size_of(outputs: Sequence[Floats], anchors: Floats | None, classes: int) -> Size:
    """The input size that raw heads imply."""
    rows, columns = _arranged(outputs, anchors, classes)[0].shape[:2]
    return _COARSEST_STRIDE * columns, _COARSEST_STRIDE * rows


def decode_head(
    head: Floats,
    anchors: Floats,
    input_size: Size,
    min_score: float = MIN_SCORE,
    softmax: bool = False,
    multi_label: bool = True,
) -> Candidates:
    """Decode one scale of YOLOv3.

    Args:
        head: Logits of the shape (rows, columns, anchors, 5 + classes).
        anchors: This scale's widths and heights, in input pixels.
        input_size: The network's width and height.
        min_score: Lower scores are dropped.
        softmax: Class scores go through a softmax, not through sigmoids.
        multi_label: A box is listed for every class that passes, not only for its best.

    Returns:
        Corners in the input's pixels, scores and class indices.

    Raises:
        InputError: The head has NaN in it.
    """
    # A score is at most the objectness, so most cells are ruled out before any sigmoid is taken.
    least_logit = math.log(min_score / (1 - min_score)) - 1e-3 if 0 < min_score < 1 else -np.inf
    y, x, anchor = np.nonzero(~(head[..., 4] < least_logit))
    cells = _without_nan(head[y, x, anchor])
    probabilities = _softmax(cells[:, 5:]) if softmax else _sigmoid(cells[:, 5:])

    raw, stride = cells[:, :4].astype(float), np.divide(input_size, head.shape[1::-1])
    centre = (_sigmoid(raw[:, :2]) + np.stack([x, y], axis=1)) * stride
    size = np.exp(np.minimum(raw[:, 2:], _LARGEST_EXPONENT)) * np.asarray(anchors)[anchor]
    scores = probabilities * _sigmoid(cells[:, 4:5])
    return _candidates(np.hstack([centre, size]), scores, min_score, multi_label)


def _sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _corners(centre_and_size: Floats) -> Floats:
    centre, size = centre_and_size[:, :2].astype(float), centre_and_size[:, 2:4].astype(float)
    return np.hstack([centre - size / 2, centre + size / 2])


def _without_nan(values: Floats) -> Floats:
    if np.isnan(values).any():
        raise InputError("not-finite", "The network's output has NaN in it.")
    return values.astype(np.float32) if values.dtype.itemsize < 4 else values


def _candidates(boxes: Floats, scores: Floats, min_score: float, multi_label: bool) -> Candidates:
    """Keep what passes, given rows that start with a centre and a size, and a score by class."""
    if multi_label:
        row, label = np.divmod(np.flatnonzero(scores >= min_score), scores.shape[1])
    else:
        row = np.flatnonzero(scores.max(axis=1) >= min_score)
        label = scores[row].argmax(axis=1)
    return Candidates(_corners(boxes[row, :4]), scores[row, label].astype(float), label)


def _ends_in_class(output: Floats) -> bool:
    return output.shape[1] == 6 and not (output[:, 5] % 1).any()


def _final_rows(output: Floats, classes: int, min_score: float) -> Candidates:
    if not _ends_in_class(output):
        rows, columns = output.shape
        message = f"The output, of shape {rows} x {columns}, is not rows of box, score and class."
        raise InputError("head-shape", message)
    # Exports fill their unused rows with zeros, or with the class -1.
    used = output.any(axis=1) & (output[:, 5] >= 0)
    final = output[used & (output[:, 4] >= min_score)].astype(float)
    if (highest := final[:, 5].max(initial=0)) >= classes:
        raise InputError(
            "head-shape",
            f"The model gives the class {highest:.0f}, and is taken to have only {classes}."
            " Give its classes with --class-names.",
        )
    return Candidates(final[:, :4], final[:, 4], final[:, 5].astype(int))


def _rt_detr_rows(
    output: Floats, classes: int, input_size: Size | None, min_score: float
) -> Candidates:
    if not input_size:
        raise InputError("usage", "RT-DETR's boxes are fractions of the input. Give its size.")
    if output.shape[1] == 4 + classes and not _ends_in_class(output):
        # Older releases leave it to their validator to take each query's best class.
        candidates = _candidates(output, output[:, 4:], min_score, multi_label=False)
    else:
        candidates = _final_rows(output, classes, min_score)
        candidates = candidates._replace(boxes=_corners(candidates.boxes))
    return candidates._replace(boxes=candidates.boxes * np.tile(input_size, 2))


def _arranged(heads: Sequence[Floats], anchors: Floats | None, classes: int) -> list[Floats]:
    """Return the heads coarsest first, each as (rows, columns, anchors, 5 + classes)."""
    if anchors is None:
        raise InputError("anchors", "Raw heads mean nothing without their anchors. Give --anchors.")
    count, depth = np.size(anchors) // 2, 5 + classes
    each, left_over = divmod(count, len(heads))
    shapes = [head.shape for head in heads]
    arranged = None
    if all(shape[2:] in ((each * depth,), (each, depth)) for shape in shapes):
        arranged = [head.reshape(*head.shape[:2], each, depth) for head in heads]
    elif all(shape[:-2] == (each * depth,) for shape in shapes):
        arranged = [h.reshape(each, depth, *h.shape[1:]).transpose(2, 3, 0, 1) for h in heads]
    elif all(len(shape) == 4 and (shape[0], shape[3]) == (each, depth) for shape in shapes):
        arranged = [head.transpose(1, 2, 0, 3) for head in heads]
    if arranged and not left_over:
        return sorted(arranged, key=lambda head: head.size)
    listed = ", ".join(" x ".join(map(str, shape)) for shape in shapes)
    raise InputError(
        "head-shape",
        f"The heads have the shapes {listed}. With {counted(count, 'anchor')} over"
        f" {counted(len(heads), 'head')} and {counted(classes, 'class')}, each should be"
        f" H x W x {each * depth}, that is {each} x (5 + {classes})."
        " Check --anchors, and give the model's classes with --class-names.",
    )
