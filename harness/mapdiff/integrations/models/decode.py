"""One image's network output as scored boxes."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.data.messages import InputError, counted
from mapdiff.integrations.models.placement import Size
from mapdiff.io.options import PathName
from mapdiff.io.parsing.files import read_text

MIN_SCORE = 0.001
LARGEST_EXPONENT = (
    20  # a box this many times e wider than its anchor is clipped to the image anyway
)


class Candidates(NamedTuple):
    boxes: Floats  # one row each, corners in the input's pixels
    scores: Floats
    classes: Ints

    def take(self, rows: Any) -> "Candidates":
        return Candidates(self.boxes[rows], self.scores[rows], self.classes[rows])


def read_anchors(path: PathName) -> Floats:
    """Darknet's `w,h, w,h, ...`, smallest first, alone in a file or as a line of a .cfg."""
    text = read_text(Path(path))
    line = re.search(r"(?im)^\s*anchors\s*=(.*)", text)
    words = re.findall(r"[^\s,;()[\]]+", line[1] if line else text)
    if (
        not words
        or len(words) % 2
        or not all(re.fullmatch(r"\d{1,6}(\.\d*)?", w) and float(w) for w in words)
    ):
        raise InputError(
            "anchors", f"{path} must hold pairs of a width and a height, as in 10,13, 16,30."
        )
    return np.array(words, float).reshape(-1, 2)


def sigmoid(x: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(x, -80)))


def scored(
    objectness: Floats, probabilities: Floats, min_score: float, multi_label: bool
) -> tuple[Ints, Floats, Ints]:
    """The row, the score and the class of each candidate that passes."""
    scores = probabilities * objectness[:, None]
    if multi_label:
        row, label = np.divmod(np.flatnonzero(scores >= min_score), scores.shape[1])
    else:
        row = np.flatnonzero(scores.max(axis=1) >= min_score)
        label = scores[row].argmax(axis=1)
    return row, scores[row, label].astype(float), label


def corners(centre: Floats, size: Floats) -> Floats:
    return np.hstack([centre - size / 2, centre + size / 2])


def decode_head(
    head: Floats,
    anchors: Floats,
    input_size: Size,
    min_score: float = MIN_SCORE,
    softmax: bool = False,
    multi_label: bool = True,
) -> Candidates:
    """One YOLOv3 scale, of shape (rows, columns, anchors, 5 + classes)."""
    # A score is at most the objectness, so most cells are ruled out before any sigmoid is taken.
    least = math.log(min_score / (1 - min_score)) - 1e-3 if 0 < min_score < 1 else -np.inf
    y, x, anchor = np.nonzero(~(head[..., 4] < least))
    cells = finite(head[y, x, anchor])
    logits = cells[:, 5:]
    if softmax:
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities = odds / odds.sum(axis=1, keepdims=True) if softmax else sigmoid(logits)
    row, scores, label = scored(sigmoid(cells[:, 4]), probabilities, min_score, multi_label)

    raw, stride = cells[row, :4].astype(float), np.divide(input_size, head.shape[1::-1])
    centre = (sigmoid(raw[:, :2]) + np.stack([x[row], y[row]], axis=1)) * stride
    size = np.exp(np.minimum(raw[:, 2:], LARGEST_EXPONENT)) * np.asarray(anchors)[anchor[row]]
    return Candidates(corners(centre, size), scores, label)


def finite(values: Floats) -> Floats:
    if np.isnan(values).any():
        raise InputError("not-finite", "The network's output has NaN in it.")
    return values.astype(np.float32) if values.dtype.itemsize < 4 else values


def by_anchor(heads: Sequence[Floats], anchors: int, classes: int) -> list[Floats]:
    """Coarsest first, each as (rows, columns, anchors, 5 + classes), wherever its channels were."""
    each, depth = anchors // len(heads), 5 + classes
    layouts = [
        (lambda s: s[2:] == (each * depth,), lambda h: h.reshape(*h.shape[:2], each, depth)),
        (
            lambda s: s[:-2] == (each * depth,),
            lambda h: h.reshape(each, depth, *h.shape[1:]).transpose(2, 3, 0, 1),
        ),
        (lambda s: s[2:] == (each, depth), lambda h: h),
        (lambda s: len(s) == 4 and s[::3] == (each, depth), lambda h: h.transpose(1, 2, 0, 3)),
    ]
    for fits, arrange in layouts if anchors == each * len(heads) else ():
        if all(fits(head.shape) for head in heads):  # type: ignore[no-untyped-call]
            return sorted(map(arrange, heads), key=lambda head: head.size)
    shapes = ", ".join(" x ".join(map(str, head.shape)) for head in heads)
    wanted = f"H x W x {each * depth}, that is {each} x (5 + {classes})"
    raise InputError(
        "head-shape",
        f"The heads have the shapes {shapes}. With {counted(anchors, 'anchor')} over"
        f" {counted(len(heads), 'head')} and {counted(classes, 'class')}, each should be {wanted}."
        " Check --anchors, and give the model's classes with --class-names.",
    )


def decode_rows(output: Floats, classes: int, min_score: float, multi_label: bool) -> Candidates:
    """Output that the network has decoded itself, with a row or a column for each box."""
    output = finite(output)
    if (
        output.shape[1] == 6 and len(output) <= 1000 and not (output[:, 5] % 1).any()
    ):  # no NMS needed
        final = output[(output[:, 4] >= min_score) & (output[:, 5] < classes)].astype(float)
        return Candidates(final[:, :4], final[:, 4], final[:, 5].astype(int))
    if len(output) == 4 + classes:  # YOLOv8
        rows, objectness = output.T, np.ones(output.shape[1], output.dtype)
    elif output.shape[1] == 5 + classes:  # YOLOv5
        rows, objectness = output, output[:, 4]
    else:
        raise InputError(
            "head-shape",
            f"The output has the shape {len(output)} x {output.shape[1]}. For {counted(classes, 'class')} it should be"
            f" N x {5 + classes} (YOLOv5) or {4 + classes} x N (YOLOv8). Give the model's classes with --class-names.",
        )
    row, scores, label = scored(objectness, rows[:, -classes:], min_score, multi_label)
    return Candidates(
        corners(rows[row, :2].astype(float), rows[row, 2:4].astype(float)), scores, label
    )


def decode(
    outputs: Sequence[Floats],
    classes: int,
    anchors: Floats | None = None,
    input_size: Size | None = None,
    min_score: float = MIN_SCORE,
    softmax: bool = False,
    multi_label: bool = True,
) -> Candidates:
    """Raw YOLOv3 heads in any order, or a YOLOv5 or YOLOv8 output. None has a batch axis.

    Anchors are in input pixels, smallest first. The input is by default 32 times the coarsest grid.
    """
    if outputs[0].ndim == 2:
        return decode_rows(outputs[0], classes, min_score, multi_label)
    heads = arranged(outputs, anchors, classes)
    groups = np.split(np.reshape(anchors, (-1, 2)), len(heads))[::-1]  # type: ignore[arg-type]
    size = input_size or input_size_of(heads)
    parts = [
        decode_head(h, own, size, min_score, softmax, multi_label)
        for h, own in zip(heads, groups, strict=True)
    ]
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def arranged(outputs: Sequence[Floats], anchors: Floats | None, classes: int) -> list[Floats]:
    if anchors is None:
        raise InputError("anchors", "Raw heads mean nothing without their anchors. Give --anchors.")
    return by_anchor(outputs, np.size(anchors) // 2, classes)


def input_size_of(heads: Sequence[Floats]) -> Size:
    return 32 * heads[0].shape[1], 32 * heads[0].shape[0]
