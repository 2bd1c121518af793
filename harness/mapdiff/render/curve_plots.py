"""A precision/recall curve, with the area that a backend takes under it."""

from typing import TYPE_CHECKING

import numpy as np

from mapdiff.data.arrays import Floats, Ints
from mapdiff.metrics.backends import coco101, coco101_f32, cuts1000, voc11
from mapdiff.metrics.backends.slots import slots_of
from mapdiff.metrics.curves import Curve
from mapdiff.protocols.protocol import Protocol

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVELS = {
    "coco101": coco101.LEVELS,
    "coco101-f32": coco101_f32.LEVELS,
    "coco101-all-f32": coco101_f32.LEVELS,
    "voc11": voc11.LEVELS,
    "voc11-decimal": np.arange(11) / 10,
}
_SLOTS_USED = {"slots40": slice(1, None), "slots11": slice(None, None, 4)}


def outline(curve: Curve, protocol: Protocol) -> tuple[Floats, Floats]:
    """The corners of the shape whose area is the AP. Samples on a grid share the width equally."""
    backend = protocol.backend
    if not curve.hit.any():
        return np.array([0.0, 1.0]), np.zeros(2)
    if backend in _SLOTS_USED:
        heights = slots_of(curve)[_SLOTS_USED[backend]]
        return _staircase(np.arange(1, len(heights) + 1) / len(heights), heights, 0, 1)
    last = curve.recall[-1]
    end = {"drop": last, "short": last + 0.01, "ramp": 1.0}[protocol.tail]
    if backend == "raw-trapezoid":
        return np.r_[curve.recall[0], curve.recall, end], np.r_[0, curve.precision, 0]

    points = _last_at_each_cut(curve.score) if backend == "cuts1000" else curve.hit
    recall, heights = curve.recall[points], curve.precision[points]
    if backend not in ("raw", "sklearn"):
        heights = np.maximum.accumulate(heights[::-1])[::-1]
    if backend == "sklearn":
        recall, end = recall / last, 1.0
    if (levels := _LEVELS.get(backend)) is not None:
        recall = np.searchsorted(levels, recall, "right") / len(levels)
        end = max(end, recall[-1]) if protocol.tail != "drop" else recall[-1]
    return _staircase(recall, heights, curve.precision[-1], end)


def _staircase(
    right_edges: Floats, heights: Floats, tail_height: float, end: float
) -> tuple[Floats, Floats]:
    """Steps from recall 0, and then a line from `tail_height` down to 0 at `end`."""
    xs = np.repeat(np.append(0, right_edges), 2)[1:]
    return np.append(xs, end), np.append(np.repeat(heights, 2), [tail_height, 0])


def _last_at_each_cut(scores: Floats) -> Ints:
    """The points that WIDER FACE's cuts keep, with the cuts spread over this curve's own scores."""
    scaled = (scores - scores.min()) / (np.ptp(scores) or 1)
    kept = np.searchsorted(-scaled, -cuts1000.CUTS, "right")
    return np.unique(kept[kept > 0]) - 1


def draw_area(
    axes: "Axes", curve: Curve, protocol: Protocol, colour: str, label: str, dashed: bool = False
) -> None:
    xs, ys = outline(curve, protocol)
    axes.fill_between(xs, ys, color=colour, alpha=0.14, linewidth=0)
    axes.plot(xs, ys, "--" if dashed else "-", color=colour, label=label, linewidth=1.8)
    axes.set(xlim=(0, 1.02), ylim=(-0.02, 1.05), xlabel="recall", ylabel="precision")
