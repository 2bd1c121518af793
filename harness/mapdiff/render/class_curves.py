"""Each class's points under each backend, as SVG. It is written directly: there may be thousands."""

from collections.abc import Iterator
from html import escape

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends import find_backend
from mapdiff.metrics.curves import Curve, Curves
from mapdiff.protocols import resolve_all
from mapdiff.render.curve_plots import outline
from mapdiff.render.document import printable
from mapdiff.render.figures import colour_of

SIDE, LEFT, TOP = 160, 30, 38
WIDTH, HEIGHT = LEFT + SIDE + 14, TOP + SIDE + 34
STYLE = 'font-family="system-ui,sans-serif" font-size="11"'
AXES = (
    f'<path d="M0 0V{SIDE}H{SIDE}" fill="none" stroke="#555"/><g text-anchor="end" fill="#555">'
    f'<text x="-5" y="4">1</text><text x="-5" y="{SIDE + 13}">0</text><text x="{SIDE + 3}" y="{SIDE + 13}">1</text></g>'
    f'<g text-anchor="middle" fill="#555"><text x="{SIDE // 2}" y="{SIDE + 16}">recall</text>'
    f'<text transform="translate(-9 {SIDE // 2})rotate(-90)">precision</text></g>'
)


def coordinates(recall: Floats, precision: Floats, step: float) -> list[str]:
    """Without points that fall on the one before."""
    x, y = (np.rint(np.asarray(values) * SIDE / step) * step for values in (recall, 1 - precision))
    moved = np.append(True, (np.diff(x) != 0) | (np.diff(y) != 0))[: len(x)]
    return [f"{a:g} {b:g}" for a, b in zip(x[moved].tolist(), y[moved].tolist(), strict=True)]


def corners(recall: Floats, precision: Floats) -> str:
    level = np.rint(precision * SIDE * 2)
    inside = np.append(
        np.append(False, (level[1:-1] == level[:-2]) & (level[1:-1] == level[2:])), False
    )
    return "L".join(coordinates(recall[~inside], precision[~inside], 0.5))


class ClassCurves:
    """A panel for the backend and the tail of each default preset, in that preset's colour."""

    def __init__(self, curves: Curves) -> None:
        self.curves, self.presets = curves, resolve_all(None)
        self.values = [
            find_backend(p.protocol.backend)(curves, p.protocol.tail) for p in self.presets
        ]

    def shapes(self, label: int) -> tuple[str, list[str], list[str]]:
        """The path of the points, and each panel's area and value."""
        curve: Curve = self.curves.in_full(label)
        points = "".join(f"M{point}h0" for point in coordinates(curve.recall, curve.precision, 2))
        areas = [
            f"M0 {SIDE}L{corners(*outline(curve, preset.protocol))}Z" for preset in self.presets
        ]
        return points, areas, [f"{values[label]:.3f}" for values in self.values]

    def panels(self, points: str, areas: list[str], values: list[str]) -> Iterator[str]:
        for preset, area, value in zip(self.presets, areas, values, strict=True):
            rules, colour = preset.protocol, colour_of(preset.name)
            name = rules.backend + f", {rules.tail}" * (rules.backend == "trapezoid")
            yield (
                f'<g transform="translate({LEFT} {TOP})" {STYLE}>{AXES}'
                f'<text y="-24" font-weight="600">{name}: <tspan class="value">{value}</tspan></text>'
                f'<text y="-10" fill="#555">as in {preset.name}</text>'
                f'<path class="area" d="{area}" fill="{colour}" fill-opacity=".3" stroke="{colour}"/>'
                f'<path class="points" d="{points}" stroke="#222" stroke-width="2.6" stroke-linecap="round"/></g>'
            )

    def file(self, name: str, shapes: tuple[str, list[str], list[str]]) -> str:
        panels = [
            f'<g transform="translate({i * WIDTH} 26)">{p}</g>'
            for i, p in enumerate(self.panels(*shapes))
        ]
        size = (
            f'width="{len(panels) * WIDTH}" height="{HEIGHT + 26}" style="background:#fff" {STYLE}'
        )
        title = f'<text x="{LEFT}" y="18" font-size="15">{escape(printable(name))}</text>'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{title}{"".join(panels)}</svg>\n'
