"""Each class's precision and recall under each backend, as SVG paths."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends import find_backend
from mapdiff.protocols import Named, resolve_all
from mapdiff.render.colours import colour_of
from mapdiff.render.curve_plots import outline
from mapdiff.render.page.templates import figures

if TYPE_CHECKING:
    from mapdiff.analysis.report import ModelReport

_SIDE = 160
PANEL_SIZE = _SIDE + 40, _SIDE + 62


class _Backend(NamedTuple):
    protocol: str
    name: str
    colour: str


class ClassPaths(NamedTuple):
    """The path of a class's points, and the area and the AP in each panel."""

    points: str
    areas: list[str]
    values: list[str]


class ClassCurves:
    """A panel for each way of integrating among the geometry's default presets."""

    def __init__(self, model: "ModelReport") -> None:
        presets: dict[tuple[str, str], Named] = {}
        for named in resolve_all(None, model.data.geometry):
            presets.setdefault((named.protocol.backend, named.protocol.tail), named)
        self._backends = [
            _Backend(
                named.name,
                f"{backend}, {tail}" if backend == "trapezoid" else backend,
                colour_of(named.name),
            )
            for (backend, tail), named in presets.items()
        ]
        values = [find_backend(backend)(model.scored.curves, tail) for backend, tail in presets]
        self.by_label: dict[int, ClassPaths] = {}
        for label in np.flatnonzero(model.scored.curves.objects).tolist():
            curve = model.scored.curves.in_full(label)
            self.by_label[label] = ClassPaths(
                _path("M%d %dh0", curve.recall, curve.precision, step=2),
                [_area(*outline(curve, named.protocol)) for named in presets.values()],
                [f"{by_class[label]:.3f}" for by_class in values],
            )

    def empty_panels(self) -> list[str]:
        return [figures().panel(backend, _SIDE) for backend in self._backends]

    def file(self, label: int, name: str) -> str:
        paths = self.by_label[label]
        return str(figures().class_curves(name, self._backends, _SIDE, PANEL_SIZE, paths))


def _path(command: str, recall: Floats, precision: Floats, step: int) -> str:
    """A command for each point, rounded to `step` pixels, unless it falls on the one before."""
    points = np.rint(np.column_stack([recall, 1 - precision]) * (_SIDE / step)).astype(int) * step
    points = points[np.diff(points, axis=0, prepend=-1).any(axis=1)]
    return command * len(points) % tuple(points.ravel().tolist())


def _area(recall: Floats, precision: Floats) -> str:
    level = np.rint(precision * _SIDE)
    is_corner = np.ones(len(level), bool)
    is_corner[1:-1] = (level[1:-1] != level[:-2]) | (level[1:-1] != level[2:])
    return f"M0 {_SIDE}{_path('L%d %d', recall[is_corner], precision[is_corner], step=1)}Z"
