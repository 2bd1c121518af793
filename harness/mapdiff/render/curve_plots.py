"""A precision/recall curve, with the area that a backend takes under it."""

from typing import TYPE_CHECKING

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends import coco101, voc11
from mapdiff.metrics.curves import Curve
from mapdiff.protocols.protocol import Protocol

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVELS = {"coco101": coco101.LEVELS, "coco101-f32": coco101.LEVELS, "voc11": voc11.LEVELS}


def outline(curve: Curve, protocol: Protocol) -> tuple[Floats, Floats]:
    """The corners of the shape whose area is the AP. A grid's samples share the width equally."""
    recall, heights = curve.recall[curve.hit], curve.precision[curve.hit]
    if not len(recall):
        return np.array([0.0, 1.0]), np.zeros(2)
    if protocol.backend not in ("raw", "sklearn"):
        heights = np.maximum.accumulate(heights[::-1])[::-1]
    end = {"drop": recall[-1], "short": recall[-1] + 0.01, "ramp": 1.0}[protocol.tail]
    if protocol.backend == "sklearn":
        recall, end = recall / recall[-1], 1.0
    if (levels := _LEVELS.get(protocol.backend)) is not None:
        recall = np.searchsorted(levels, recall, "right") / len(levels)
        end = max(end, recall[-1]) if protocol.tail != "drop" else recall[-1]
    xs = np.repeat(np.append(0, recall), 2)[1:]
    return np.append(xs, end), np.append(np.repeat(heights, 2), [curve.precision[-1], 0])


def draw_area(
    axes: "Axes", curve: Curve, protocol: Protocol, colour: str, label: str, dashed: bool = False
) -> None:
    xs, ys = outline(curve, protocol)
    axes.fill_between(xs, ys, color=colour, alpha=0.14, linewidth=0)
    axes.plot(xs, ys, "--" if dashed else "-", color=colour, label=label, linewidth=1.8)
    axes.set(xlim=(0, 1.02), ylim=(-0.02, 1.05), xlabel="recall", ylabel="precision")
