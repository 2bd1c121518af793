"""AP backends: pure functions from precision/recall points to a number, one a file."""

import math
import re
from collections.abc import Callable
from functools import cache
from numbers import Real

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError
from mapdiff.metrics.backends import (
    allpoints,
    coco101,
    coco101_f32,
    cuts1000,
    raw,
    raw_trapezoid,
    sklearn,
    slots,
    trapezoid,
    voc11,
)
from mapdiff.metrics.curves import Curve, Curves

Backend = Callable[[Curves, str], Floats]  # from curves and the protocol's tail to each curve's AP

_ENTRY_POINTS = "mapdiff.backends"


def _curve_by_curve(name: str, function: Callable[[Curve], float]) -> Backend:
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


# The backends of general evaluators, which `compare --backends` puts side by side.
COMMON: dict[str, Backend] = {
    "trapezoid": trapezoid.average_precision,
    "coco101": coco101.average_precision,
    "voc11": voc11.average_precision,
    "allpoints": allpoints.average_precision,
    "coco101-f32": coco101_f32.average_precision,
    "raw": raw.average_precision,
    "sklearn": _curve_by_curve("sklearn", sklearn.average_precision),
}
BUILT_IN: dict[str, Backend] = COMMON | {
    "coco101-all-f32": coco101_f32.with_float32_recall,
    "voc11-decimal": voc11.on_decimal_levels,
    "raw-trapezoid": raw_trapezoid.average_precision,
    "cuts1000": cuts1000.average_precision,
    "slots40": _curve_by_curve("slots40", slots.r40),
    "slots11": _curve_by_curve("slots11", slots.r11),
}
registered: dict[str, Backend] = {}


def register_backend(name: str, function: Callable[[Curve], float]) -> None:
    """Make a way of computing AP available to protocols as `backend=name`.

    Args:
        name: Lower-case letters, digits, `-` and `_`. It cannot be a built-in backend's.
        function: From one `Curve` to a number. It is called for each class and threshold that has
            both objects and detections.

    Raises:
        InputError: The name cannot be used.

    Example:
        >>> register_backend("recall", lambda curve: curve.recall[-1])
        >>> metrics = evaluate(load(*demo_files()), "coco,backend=recall").metrics
        >>> round(metrics["AP"], 4), round(metrics["AR100"], 4)
        (0.5932, 0.5932)
    """
    if name in BUILT_IN or not re.fullmatch(r"[a-z0-9_-]+", name):
        rule = "lower-case letters, digits, - and _, and must not be a built-in one's"
        raise InputError("backend", f"A backend's name takes {rule}: {name!r}.")
    registered[name] = _curve_by_curve(name, function)


def backend_names(built_in: dict[str, Backend] = COMMON) -> list[str]:
    """Those built-in backends, and all that users have added."""
    from importlib.metadata import entry_points

    installed = sorted(entry_points(group=_ENTRY_POINTS).names)
    return list(dict.fromkeys([*built_in, *registered, *installed]))


def find_backend(name: str) -> Backend:
    return BUILT_IN.get(name) or registered.get(name) or _installed_backend(name)


@cache
def _installed_backend(name: str) -> Backend:
    from importlib.metadata import entry_points

    for entry in entry_points(group=_ENTRY_POINTS):
        if entry.name.lower() == name.lower():
            return _curve_by_curve(name, entry.load())
    known = ", ".join(backend_names(BUILT_IN))
    raise InputError("protocol", f"There is no backend {name!r}. The backends are {known}.")
