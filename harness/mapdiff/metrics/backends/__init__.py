"""AP backends: pure functions from precision/recall points to a number, one a file."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.backends import allpoints, coco101, coco101_f32, raw, sklearn, trapezoid, voc11
from mapdiff.metrics.curves import Curve, Curves
from mapdiff.metrics.metrics import Backend, ByClass, class_metrics, mean_over_classes
from mapdiff.metrics.names import headline
from mapdiff.protocols.protocol import Protocol

ENTRY_POINTS = "mapdiff.backends"


def curve_by_curve(name: str, function: Callable[[Curve], float]) -> Backend:
    """A backend that calls `function` on each curve that has objects and detections."""

    def backend(curves: Curves, tail: str) -> Floats:
        values = np.zeros(len(curves.objects))
        for index in np.flatnonzero(curves.objects * curves.ranked).tolist():
            value = function(curves.in_full(index))
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError("backend", f"The backend {name} returned {value!r}, not a number.")
            values[index] = value
        return values

    return backend


BUILT_IN: dict[str, Backend] = {
    "trapezoid": trapezoid.average_precision,
    "coco101": coco101.average_precision,
    "voc11": voc11.average_precision,
    "allpoints": allpoints.average_precision,
    "coco101-f32": coco101_f32.average_precision,
    "raw": raw.average_precision,
    "sklearn": curve_by_curve("sklearn", sklearn.average_precision),
}
registered: dict[str, Backend] = {}


def register_backend(name: str, function: Callable[[Curve], float]) -> None:
    """Make `function` available to protocols as `backend=name`."""
    if name in BUILT_IN or not re.fullmatch(r"[a-z0-9_-]+", name):
        rule = "lower-case letters, digits, - and _, and must not be a built-in one's"
        raise InputError("backend", f"A backend's name takes {rule}: {name!r}.")
    registered[name] = curve_by_curve(name, function)


def backend_names() -> list[str]:
    from importlib.metadata import entry_points

    installed = sorted(entry_points(group=ENTRY_POINTS).names)
    return list(dict.fromkeys([*BUILT_IN, *registered, *installed]))


def find_backend(name: str) -> Backend:
    if backend := BUILT_IN.get(name) or registered.get(name):
        return backend
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        if entry.name.lower() == name.lower():
            return curve_by_curve(name, entry.load())
    known = ", ".join(backend_names())
    raise InputError("protocol", f"There is no backend {name!r}. The backends are {known}.")


def by_class(evaluation: Evaluation, protocol: Protocol) -> ByClass:
    """Every metric of the protocol, with its own backend."""
    return class_metrics(evaluation, protocol, find_backend(protocol.backend))


def headline_value(evaluation: Evaluation, protocol: Protocol) -> float | None:
    return mean_over_classes(by_class(evaluation, replace(protocol, extras=()))[headline(protocol)])
