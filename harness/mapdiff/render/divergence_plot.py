"""A scene's boxes, beside the curves that two evaluators make of them."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from mapdiff.divergence.observation import threshold_of
from mapdiff.divergence.scene import SIDE, Detection, Object, Scene
from mapdiff.evaluation import Evaluation
from mapdiff.loading import load
from mapdiff.metrics.backends import find_backend
from mapdiff.metrics.curves import Curves
from mapdiff.protocols.protocol import Protocol
from mapdiff.render.curve_plots import draw_area
from mapdiff.render.figures import BLUE, GREEN, ORANGE, RED, Plot, as_text, new_plot
from mapdiff.render.scenes import remarks

if TYPE_CHECKING:
    from mapdiff.divergence.divergence import Divergence

_MOST_IMAGES = 2
_MOST_LABELS = 8


def plot_divergence(case: "Divergence", names: tuple[str, str] | None = None) -> Plot:
    if not case.scene or not case.gap:
        figure, (axes,) = new_plot(6, 1)
        axes.text(0.5, 0.5, "No scene was found on which they disagree.", ha="center")
        axes.axis("off")
        return figure
    images = sorted({row.image for row in case.scene.objects + case.scene.detections})
    shown = images[:_MOST_IMAGES]
    figure, panels = new_plot(4 + 3.4 * len(shown), 3.5, len(shown) + 1)
    for axes, image in zip(panels, shown, strict=False):
        _draw_boxes(axes, case.scene, image)
        axes.set_title(
            f"image {image} of {len(images)}" if len(images) > 1 else "the scene", loc="left"
        )
    _draw_curves(panels[-1], case, names or (case.a.name, case.b.name))
    return figure


def _draw_boxes(axes: Axes, scene: Scene, image: int) -> None:
    several = len({row.label for row in scene.objects + scene.detections}) > 1
    for rows, colour, is_object in ((scene.objects, GREEN, True), (scene.detections, RED, False)):
        stacks: dict[tuple[float, ...], list[Object | Detection]] = defaultdict(list)
        for row in rows:
            if row.image == image:
                stacks[row.box].append(row)
        levels: Counter[float] = Counter()  # captions on one line are stacked
        for (x, y, width, height), stack in stacks.items():
            face, line = ((colour, 0.16), "-") if is_object else ("none", "--")
            axes.add_patch(Rectangle((x, y), width, height, fc=face, ec=colour, ls=line, lw=1.6))
            if len(stacks) <= _MOST_LABELS:
                step = 3 + 11 * (levels[y] % 3)
                levels[y] += 1
                axes.annotate(
                    _caption(stack, several),
                    (min(x, x + width), min(y, y + height) if is_object else max(y, y + height)),
                    (0, step if is_object else -step),
                    textcoords="offset points",
                    va="bottom" if is_object else "top",
                    color=colour,
                    fontsize=9,
                    in_layout=False,
                )
    boxes = np.array([row.box for row in scene.objects + scene.detections], float)
    corners = np.vstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    (x, y), half = (corners.min(0) + corners.max(0)) / 2, 0.72 * np.ptp(corners, axis=0).max()
    axes.set(xlim=(x - half, x + half), ylim=(y + half, y - half), aspect="equal")
    if corners[:, 0].max() > SIDE:
        axes.axvline(SIDE, color="black", linewidth=1)
        axes.text(SIDE, y - half * 0.85, " image edge", fontsize=9, in_layout=False)
    axes.tick_params(labelsize=8)


def _caption(stack: list[Object | Detection], with_class: bool) -> str:
    if len(stack) >= 4:
        return f"{len(stack)}×"
    words = []
    for row in stack:
        word = f"{row.score:.5g}" if isinstance(row, Detection) else remarks(row) or "object"
        words.append(f"{word} (class {row.label})" if with_class else word)
    return ", ".join(words)


def _curves(evaluation: Evaluation, protocol: Protocol) -> Curves:
    curves = evaluation.curves(protocol)
    return curves.with_tp_first if protocol.score_tie == "tp-first" else curves


def _draw_curves(axes: Axes, case: "Divergence", names: tuple[str, str]) -> None:
    """Draw both curves, for the class and the threshold at which the sides are farthest apart."""
    assert case.scene and case.gap
    evaluation = Evaluation(load(*case.scene.to_coco(), as_is=True))
    classes = len(evaluation.data.classes)
    protocols = [side.protocol and replace(side.protocol, extras=()) for side in (case.a, case.b)]
    known = [protocol for protocol in protocols if protocol]
    thresholds = sorted(set.intersection(*(set(p.iou) for p in known))) if known else []
    thresholds = [t for t in thresholds if threshold_of(case.gap.metric) in (None, t)]
    places = [(threshold, label) for threshold in thresholds for label in range(classes)]
    curves = {p: _curves(evaluation, p) for p in known}
    index = {p: [p.iou.index(t) * classes + label for t, label in places] for p in known}
    ap = [find_backend(p.backend)(curves[p], p.tail)[index[p]] for p in known]
    has_objects = np.any([curves[p].objects[index[p]] > 0 for p in known], axis=0)
    place = int(np.argmax(np.abs(ap[0] - ap[-1]) + has_objects)) if places else None

    for protocol, name, value, colour in zip(
        protocols, names, (case.gap.a, case.gap.b), (BLUE, ORANGE), strict=True
    ):
        shown = "undefined" if value is None else f"{value:.4f}"
        label = f"{as_text(name, 30)}: {case.gap.metric} {shown}"
        if protocol and place is not None:
            curve = curves[protocol].in_full(index[protocol][place])
            draw_area(axes, curve, protocol, colour, label, dashed=colour == ORANGE)
            if curve.objects and len(curve.hit):
                axes.plot(
                    curve.recall,
                    curve.precision,
                    "o" if colour == BLUE else "x",
                    color=colour,
                    clip_on=False,
                )
        else:
            axes.plot([], [], " ", label=f"{label} (curve unknown)")
    if place is not None:
        threshold, class_index = places[place]
        which = f", class {class_index + 1}" if classes > 1 else ""
        axes.set_title(f"at IoU {threshold}{which}", loc="left")
    axes.figure.legend(loc="outside lower right", frameon=False, fontsize=9)
